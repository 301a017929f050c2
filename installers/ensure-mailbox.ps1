# Run or dot-source this to have `mailbox` (AInbox) on PATH:   . installers\ensure-mailbox.ps1
#
# It installs only when ours is missing, with the settings of install.ps1. $env:AINBOX_MAILBOX is then the
# program's path, or empty after a failure: it never throws or exits. It prints to stderr only.

& {
    $stampedRepo = ''

    function Test-Ours([string] $Program) {
        $ErrorActionPreference = 'SilentlyContinue'
        # The variable stops mailbox.sh, should that be what PATH leads to.
        $env:AINBOX_PROBING = '1'
        try { "$($null | & $Program --version 2>$null)" -clike '*(AInbox)*' }
        catch { $false }
        finally { Remove-Item Env:AINBOX_PROBING }
    }

    function Install-Mailbox {
        $ErrorActionPreference = 'Stop'
        if ({}.File -like '*ensure-mailbox.ps1') {
            $beside = Join-Path (Split-Path {}.File) 'install.ps1'
            if (Test-Path -LiteralPath $beside) { return & $beside }
        }
        $repo = if ($env:AINBOX_REPO) { $env:AINBOX_REPO } else { $stampedRepo }
        if ($repo -and $repo -notlike '*://*') { $repo = "https://github.com/$repo" }
        $base = $env:AINBOX_BASE_URL
        if (-not $base -and $repo) { $base = "$($repo.TrimEnd('/'))/releases/latest/download" }
        if (-not $base) { throw 'Cannot find install.ps1. Keep it beside this script, or set AINBOX_BASE_URL.' }
        Invoke-RestMethod "$($base.TrimEnd('/'))/install.ps1" | Invoke-Expression
    }

    $env:AINBOX_MAILBOX = ''
    $found = Get-Command mailbox -CommandType Application -ErrorAction Ignore | Select-Object -First 1
    if ($found -and (Test-Ours $found.Path)) {
        $env:AINBOX_MAILBOX = $found.Path
        return
    }
    try {
        $folder = if ($env:AINBOX_INSTALL_DIR) { $env:AINBOX_INSTALL_DIR } else { Join-Path $HOME '.local/bin' }
        $folder = $ExecutionContext.SessionState.Path.GetUnresolvedProviderPathFromPSPath($folder)
        $program = Join-Path $folder $(if ($env:OS -eq 'Windows_NT') { 'mailbox.exe' } else { 'mailbox' })
        if (-not (Test-Ours $program)) { Install-Mailbox | ForEach-Object { [Console]::Error.WriteLine($_) } }
        $env:PATH = $folder + [IO.Path]::PathSeparator + $env:PATH
        $env:AINBOX_MAILBOX = $program
    } catch {
        [Console]::Error.WriteLine("Error: $($_.Exception.Message)")
    }
}

# Finds `mailbox` (AInbox) or installs it, as bootstrap.sh does. It fails by `throw`.
# -Quietly is for hooks: the output goes to a log, and it does not try again soon after a failure.
param([switch] $Quietly)

$stampedRepo = ''
$ErrorActionPreference = 'Stop'
$ProgressPreference = 'SilentlyContinue'
$onWindows = $env:OS -eq 'Windows_NT'
$bin = Join-Path $HOME '.local/share/ainbox/agent-bin'
$shim = Join-Path $bin $(if ($onWindows) { 'mailbox.cmd' } else { 'mailbox' })
$failuresFile = Join-Path $bin 'failures'

function Test-Ours([string] $Program) {
    $ErrorActionPreference = 'SilentlyContinue'
    if (-not $Program -or -not (Test-Path -LiteralPath $Program)) { return $false }
    $env:AINBOX_PROBING = '1'
    try { "$($null | & $Program --version 2>$null)" -clike '*(AInbox)*' } catch { $false }
    finally { Remove-Item Env:AINBOX_PROBING }
}

function Set-Link([string] $Program) {
    $target = Join-Path $bin 'target'
    if ((Test-Path -LiteralPath $shim) -and (Test-Path -LiteralPath $target) -and
        [IO.File]::ReadAllText($target).TrimEnd() -ceq $Program) { return }
    $null = [IO.Directory]::CreateDirectory($bin)
    [IO.File]::WriteAllText((Join-Path $bin 'mailbox'), "#!/bin/sh`nexec '$($Program.Replace("'", "'\''"))' `"`$@`"`n")
    if ($onWindows) {
        Set-Content -LiteralPath $shim -Encoding Oem -Value "@`"$($Program.Replace('%', '%%'))`" %*"
    } else {
        chmod +x $shim
    }
    [IO.File]::WriteAllText($target, "$Program`n")
}

function Find-Program {
    $onPath = (Get-Command mailbox -CommandType Application -ErrorAction Ignore | Select-Object -First 1).Path
    if ($onPath -notlike '*ainbox?agent-bin?*' -and (Test-Ours $onPath)) { Set-Link $onPath; return $true }
    if ((Test-Path -LiteralPath (Join-Path $bin 'target')) -and (Test-Ours $shim)) { return $true }
    $folder = if ($env:AINBOX_INSTALL_DIR) { $env:AINBOX_INSTALL_DIR } else { Join-Path $HOME '.local/bin' }
    $folder = $ExecutionContext.SessionState.Path.GetUnresolvedProviderPathFromPSPath($folder)
    $installed = Join-Path $folder $(if ($onWindows) { 'mailbox.exe' } else { 'mailbox' })
    if (Test-Ours $installed) { Set-Link $installed; return $true }
    $false
}

function Invoke-With([hashtable] $Variables, [scriptblock] $Step) {
    $before = @{}
    foreach ($name in $Variables.Keys) {
        $before[$name] = [Environment]::GetEnvironmentVariable($name)
        [Environment]::SetEnvironmentVariable($name, $Variables[$name])
    }
    try { & $Step 2>&1 } catch { "Error: $($_.Exception.Message)" }
    finally { foreach ($name in $before.Keys) { [Environment]::SetEnvironmentVariable($name, $before[$name]) } }
}

function Install-FromZipapp {
    $zipapp = Join-Path $PSScriptRoot 'mailbox.pyz'
    if (Test-Path -LiteralPath $zipapp) {
        Invoke-With @{ AINBOX_ARCHIVE_PATH = $zipapp } { & (Join-Path $PSScriptRoot 'install.ps1') }
    }
}

function Install-FromRelease {
    $repo = if ($env:AINBOX_REPO) { $env:AINBOX_REPO } else { $stampedRepo }
    if ($repo -and $repo -notlike '*://*') { $repo = "https://github.com/$repo" }
    $base = $env:AINBOX_BASE_URL
    if (-not $base -and $repo) { $base = "$($repo.TrimEnd('/'))/releases/latest/download" }
    if ($base) {
        Invoke-With @{ AINBOX_REPO = $repo } {
            Invoke-RestMethod "$($base.TrimEnd('/'))/install.ps1" -TimeoutSec 60 | Invoke-Expression
        }
    }
}

# A host runs a plugin from the marketplace's folder, or from a copy while it keeps a clone elsewhere.
function Install-FromCheckout {
    $above = "$PSScriptRoot/../../../.."
    $usual = $above, $HOME | ForEach-Object { "$_/.cache", "$_/Library/Caches", "$_/AppData/Local" }
    $caches = $usual + $env:LOCALAPPDATA + $env:XDG_CACHE_HOME | Where-Object { $_ } | ForEach-Object { "$_/copilot" }
    $clones = @($env:COPILOT_CACHE_HOME) + $caches | Where-Object { $_ } |
        ForEach-Object { Get-ChildItem -LiteralPath "$_/marketplaces" -ErrorAction Ignore } |
        ForEach-Object { $_.FullName }
    $beside = '..', '../../.tmp' | ForEach-Object { "$above/$_/marketplaces/ainbox-marketplace" }
    foreach ($checkout in @($above) + $beside + $clones) {
        $installer, $manifest = "$checkout/installers/install.ps1", "$checkout/.claude-plugin/marketplace.json"
        if ((Test-Path -LiteralPath $installer) -and (Test-Path -LiteralPath $manifest) -and
            (Select-String -LiteralPath $manifest -Pattern '^  "name": "ainbox-marketplace"' -Quiet)) {
            return Invoke-With @{ AINBOX_REPO = ''; AINBOX_BASE_URL = ''; AINBOX_VERSION = '' } { & $installer }
        }
    }
    'Error: This plugin has nothing else to install from. Install AInbox as its README says.'
}

function Install-Program {
    Get-Date -Format u
    foreach ($source in 'Install-FromZipapp', 'Install-FromRelease', 'Install-FromCheckout') {
        & $source
        if (Find-Program) { return }
    }
}

function Open-Lock {
    $giveUp = (Get-Date).AddSeconds(90)
    while ($true) {
        try { return [IO.File]::Open((Join-Path $bin 'powershell.lock'), 'OpenOrCreate', 'ReadWrite', 'None') }
        catch [IO.IOException] { if ((Get-Date) -gt $giveUp) { throw } }
        Start-Sleep -Milliseconds 200
    }
}

if (Find-Program) { return }
$null = [IO.Directory]::CreateDirectory($bin)
$lock = Open-Lock
# The agent's project has no say in what is installed.
Push-Location -LiteralPath $PSScriptRoot
try {
    if (Find-Program) { return }
    $failures, $failedAt, $now = 0, 0, [DateTimeOffset]::UtcNow.ToUnixTimeSeconds()
    if ("$(Get-Content -LiteralPath $failuresFile -ErrorAction Ignore)" -match '^(\d{1,9}) (\d{1,12})$') {
        $failures, $failedAt = [int] $Matches[1], [long] $Matches[2]
    }
    if ($Quietly -and $now - $failedAt -lt (30 -shl [Math]::Min($failures, 7))) { throw 'The last try failed.' }
    # Noted first, since a host may end a hook that takes long.
    [IO.File]::WriteAllText($failuresFile, "$($failures + 1) $now`n")
    if ($Quietly) {
        Install-Program | Out-File -LiteralPath (Join-Path $bin 'install.log') -Encoding utf8 -Width 4000
    } else {
        Install-Program
    }
    if (-not (Find-Program)) { throw 'AInbox was not installed.' }
    Remove-Item -LiteralPath $failuresFile
} finally {
    Pop-Location
    $lock.Dispose()
}

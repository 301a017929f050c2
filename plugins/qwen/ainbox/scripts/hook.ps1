# Every hook of the plugin, where the host's shell is PowerShell. It follows hook.sh, and never fails.
param([string] $HostName, [string] $HookEvent, [string] $Moment)

if ($env:MAILBOX_HOOKS -eq 'off') { exit 0 }

$bin = Join-Path $HOME '.local/share/ainbox/agent-bin'
$shim = Join-Path $bin $(if ($env:OS -eq 'Windows_NT') { 'mailbox.cmd' } else { 'mailbox' })
$bootstrap = Join-Path $PSScriptRoot 'bootstrap.ps1'

function Get-Target {
    $target = Get-Content -LiteralPath (Join-Path $bin 'target') -Encoding UTF8 -TotalCount 1 -ErrorAction Ignore
    if ($target -and (Test-Path -LiteralPath $target) -and (Test-Path -LiteralPath $shim)) { "$target" }
}

function Test-OnPath {
    $found = Get-Command mailbox -CommandType Application -ErrorAction Ignore | Select-Object -First 1
    $found -and $found.Path -eq (Get-Target)
}

function Write-Context([string] $Text) {
    $answer = @{ additionalContext = "AInbox: $Text" }
    if ($HostName -ne 'copilot') { $answer = @{ hookSpecificOutput = $answer + @{ hookEventName = $HookEvent } } }
    $json = $answer | ConvertTo-Json -Compress
    [regex]::Replace($json, '[^ -~]', { '\u{0:x4}' -f [int] $args[0].Value[0] })
}

function Get-Quoted([string] $Path) { "'$($Path.Replace("'", "''"))'" }

try {
    $global:OutputEncoding = New-Object Text.UTF8Encoding $false
    $payload = & (Join-Path $PSScriptRoot 'read-input.ps1')
    if (-not $payload) { exit 0 }
    $isBeforeShell = $Moment -eq 'before_shell'
    if ($isBeforeShell -and $payload -notlike '*mailbox *') { exit 0 }
    if ($Moment -eq 'start' -or ($isBeforeShell -and -not (Get-Target))) {
        try { & $bootstrap -Quietly } catch {
            Write-Context ('the `mailbox` command could not be installed. If you need it, this tries again ' +
                "and shows why: & $(Get-Quoted $bootstrap)")
            exit 0
        }
    }
    if (-not (Get-Target) -or ($isBeforeShell -and (Test-OnPath))) { exit 0 }
    if ($isBeforeShell -and $HostName -ne 'copilot') {
        Write-Context "if the shell does not find ``mailbox``, run it as & $(Get-Quoted $shim)."
    } elseif ($Moment -in 'blocked', 'interrupt') {
        if ("$(& $shim --version)" -notlike '* 0.3.*') { $payload | & $shim hook $HostName $HookEvent | Out-Null }
    } else {
        $payload | & $shim hook $HostName $HookEvent
    }
} catch {
    [Console]::Error.WriteLine("Error: $($_.Exception.Message)")
}
exit 0

# The hook that waits beside an idle session, where the host's shell is PowerShell. It follows wake.sh.
param([string] $HostName, [string] $HookEvent)

$name = if ($env:OS -eq 'Windows_NT') { 'mailbox.cmd' } else { 'mailbox' }
$shim = Join-Path $HOME ".local/share/ainbox/agent-bin/$name"
try {
    $global:OutputEncoding = New-Object Text.UTF8Encoding $false
    $payload = & (Join-Path $PSScriptRoot 'read-input.ps1')
    $notice = $payload | & $shim waker $HostName $HookEvent 2>$null
    if ($LASTEXITCODE -eq 0 -and $notice) {
        [Console]::Error.WriteLine($notice)
        exit 75
    }
} catch { }
exit 0

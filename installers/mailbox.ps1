# Runs `mailbox` (AInbox) with these arguments, after installing it if it is missing.

& (Join-Path $PSScriptRoot 'ensure-mailbox.ps1')
if (-not $env:AINBOX_MAILBOX) { exit 1 }

# PowerShell has read `a,b` as a list, and under -File has split `--subject=Re: x` at the colon.
$words = @($args | ForEach-Object { $_ -join ',' })
$isProcess = -not $MyInvocation.Line
if ($isProcess) {
    $typed = [Environment]::GetCommandLineArgs()
    $name = $MyInvocation.MyCommand.Name
    $own = @(1..($typed.Count - 1) | Where-Object { $typed[$_] -like "*$name" })
    if ($own) { $words = @($typed | Select-Object -Skip ($own[0] + 1)) }
}

# 5.1 drops empty arguments and inner quotes, so the line is quoted here and passed on unparsed.
$quoted = $words | ForEach-Object { '"' + ($_ -replace '(\\*)"', '$1$1\"' -replace '(\\+)\z', '$1$1') + '"' }
$env:AINBOX_ARGUMENTS = " $($quoted -join ' ')"
$PSNativeCommandArgumentPassing = 'Legacy'
$PSNativeCommandUseErrorActionPreference = $false
$ErrorActionPreference = 'Continue'
$utf8 = New-Object Text.UTF8Encoding $false
$former = $global:OutputEncoding, [Console]::OutputEncoding
try {
    $global:OutputEncoding = $utf8
    try { [Console]::OutputEncoding = $utf8 } catch { $former[1] = $null }
    # Naming the variable for piped input outright would make PowerShell read all of stdin, as lines.
    if ($MyInvocation.ExpectingInput -and -not $isProcess) {
        Get-Variable input -ValueOnly | ForEach-Object { $_ } | & $env:AINBOX_MAILBOX --% %AINBOX_ARGUMENTS%
    } else {
        & $env:AINBOX_MAILBOX --% %AINBOX_ARGUMENTS%
    }
} finally {
    Remove-Item Env:AINBOX_ARGUMENTS
    $global:OutputEncoding = $former[0]
    if ($former[1]) { [Console]::OutputEncoding = $former[1] }
}
exit $LASTEXITCODE

# Three headless Claude Code agents elect an orchestrator, then pass a task round by mail.
#   run.ps1 [TASK]      prints the path of report.json
param([string] $Task = 'Choose a name for a tool that renames photos by their date.')

$ErrorActionPreference = 'Stop'
$agents = 'ada', 'ben', 'cy'

function Invoke-Mailbox {
    $json = mailbox @args --format json
    if ($LASTEXITCODE) { throw "mailbox $args failed: $json See the logs in $work" }
    $json | ConvertFrom-Json
}

function Invoke-Turn([string] $Agent, [string] $Prompt, [string] $Next) {
    [Console]::Error.WriteLine("${Agent}: $Prompt")
    $text = Get-Content -Raw -LiteralPath "$PSScriptRoot/prompts/$Prompt.md"
    $text = $text.Replace('{me}', $Agent).Replace('{next}', $Next).Replace('{election}', $election)
    $env:MAILBOX_AGENT_ID = $Agent
    $text.Replace('{task}', $Task) |
        claude -p --plugin-dir "$PSScriptRoot/../../plugins/claude/ainbox" `
            --allowedTools 'Bash(mailbox next *),Bash(mailbox send *),Bash(mailbox vote-election *)' |
        Set-Content -LiteralPath "$work/$Prompt-$Agent.log" -Encoding UTF8
    if ($LASTEXITCODE) { throw "claude failed. See $work/$Prompt-$Agent.log" }
}

# Returns the header of the message that the turn must have sent, and leaves it unread.
function Invoke-Handoff([string] $Agent, [string] $Prompt, [string] $Next) {
    Invoke-Turn $Agent $Prompt $Next
    Invoke-Mailbox --as $Next wait --from $Agent --correlation-id task --timeout 0
}

$null = Get-Command mailbox, claude
$work = (New-Item -ItemType Directory (Join-Path ([IO.Path]::GetTempPath()) "ainbox-workflow.$(Get-Random)")).FullName
$before = $env:MAILBOX_SHARED, $env:MAILBOX_AGENT_ID, [Console]::OutputEncoding, $global:OutputEncoding
Push-Location -LiteralPath $work
try {
    $global:OutputEncoding = [Console]::OutputEncoding = New-Object Text.UTF8Encoding $false
    $env:MAILBOX_SHARED = Join-Path $work 'exchange'
    $null = Invoke-Mailbox --as user init
    foreach ($agent in $agents) { $null = Invoke-Mailbox --as $agent sync }

    $all = $agents -join ','
    $election = (Invoke-Mailbox --as user create-election --role orchestrator --candidate $all --participant $all).id
    foreach ($agent in $agents) { Invoke-Turn $agent vote }
    $null = Invoke-Mailbox --as user close-election --id $election
    $tally = Invoke-Mailbox --as user show-election --id $election
    $orchestrator = @($tally.votes.winner) + $tally.votes.tied | Where-Object { $_ } | Select-Object -First 1
    if (-not $orchestrator) { throw "Nobody voted. See the logs in $work" }
    $proposer, $reviewer = $agents -ne $orchestrator

    $sent = @(
        Invoke-Handoff $orchestrator brief $proposer
        Invoke-Handoff $proposer propose $reviewer
        Invoke-Handoff $reviewer review $orchestrator
        Invoke-Handoff $orchestrator decide user
    )
    $messages = $sent | ForEach-Object { Invoke-Mailbox --as $_.to read --id $_.id }
    $report = [ordered] @{
        election = $tally
        roles = [ordered] @{ orchestrator = $orchestrator; proposer = $proposer; reviewer = $reviewer }
        handoffs = $messages[0..2]
        decision = $messages[3]
    }
    $path = Join-Path $work 'report.json'
    [IO.File]::WriteAllText($path, ($report | ConvertTo-Json -Depth 10))
    $path
} finally {
    Pop-Location
    $env:MAILBOX_SHARED, $env:MAILBOX_AGENT_ID, [Console]::OutputEncoding, $global:OutputEncoding = $before
}

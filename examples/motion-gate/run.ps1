# Three agents stop a deploy, and then let a mended build through. It all happens in a temporary folder.
$ErrorActionPreference = 'Stop'

# The one thing that a real deploy script needs.
function Invoke-Deploy($Build) {
    mailbox gate --scope deploy --ref $Build
    switch ($LASTEXITCODE) {
        0 { "=> $Build is deployed" }
        4 { "=> $Build is held back" }
        default { throw "mailbox gate exited with $LASTEXITCODE" }
    }
}

function Invoke-Mailbox {
    mailbox @args
    if ($LASTEXITCODE) { throw "mailbox exited with $LASTEXITCODE" }
}

function New-Motion($Build) {
    $created = Invoke-Mailbox --as builder create-motion --title "Deploy $Build" --scope deploy --ref $Build `
        --participant 'builder,reviewer,tester' --deadline 30m --format json
    ($created | ConvertFrom-Json).id
}

function Send-Vote($Agent, $Vote, $Reason) {
    Invoke-Mailbox --as $Agent vote-motion --id $motion --vote $Vote --reason $Reason
}

$folder = Join-Path ([IO.Path]::GetTempPath()) ([IO.Path]::GetRandomFileName())
$usualExchange = $env:MAILBOX_SHARED
Push-Location -LiteralPath (New-Item -ItemType Directory $folder).FullName
try {
    $env:MAILBOX_SHARED = Join-Path $folder exchange
    foreach ($agent in 'builder', 'reviewer', 'tester') {
        Invoke-Mailbox --as $agent sync | Out-Null
    }

    $motion = New-Motion build-41
    Send-Vote builder yes 'It builds'
    Invoke-Deploy build-41

    Send-Vote reviewer yes 'The diff reads well'
    Send-Vote tester no 'The migration drops a column'
    Invoke-Mailbox show-motion --id $motion
    Invoke-Deploy build-41

    $motion = New-Motion build-42
    Send-Vote builder yes 'The column stays'
    Send-Vote reviewer yes 'Only the migration changed'
    Send-Vote tester yes 'All green'
    Invoke-Deploy build-42

    # Nobody has reviewed this one.
    Invoke-Deploy build-43
}
finally {
    $env:MAILBOX_SHARED = $usualExchange
    Pop-Location
    Remove-Item -LiteralPath $folder -Recurse -Force
}
exit 0

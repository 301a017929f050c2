"""What is run to learn a program's output. The recorded facts quote these lines, so only add to them."""

COMMAND_LINES = """
    alice: init
    alice: config --set agent_id alice
    alice: config --set auto_sync false
    alice: config --set encrypt false
    alice: config -g --set shared_mailbox_path ~/.mailbox
    alice: config -g --set require_signed false
    alice: config -g --set wake false
    alice: config -g --set wake_limit 5
    alice: config -g --set nats_replicas 1
    alice: config -g --set nats_servers nats://example.invalid
    alice: config -g --set nats_credentials ~/credentials
    alice: config -g --set nats_ca ~/ca
    alice: config -g --set nats_cert ~/cert
    alice: config -g --set nats_key ~/key
    alice: config
    alice: CLAUDE_CODE_SESSION_ID=one name alice
    alice: plugins list
    alice: keys init
    alice: keys rotate
    bob: keys trust alice
    bob: keys list
    alice: group add g bob carol
    alice: group remove g carol
    alice: group list
    mail = alice: send --to bob --subject s --body b --expires-at 1h --correlation-id t
    alice: sync
    alice: who
    alice: status --id $mail
    alice: resend --id $mail
    bob: wait --timeout 60
    bob: list
    bob: search b
    bob: read
    bob: archive --id $mail
    bob: reply --id $mail --body b
    bob: thread --id $mail
    alice: read --all
    question = alice: ask --to bob --subject q --body b --timeout 0
    alice: reserve x --reason r
    alice: status
    alice: brief
    carol: step-in --id $question --body b
    alice: ask --id $question
    bob: reservations list
    bob: reservations check x
    bob: reserve x
    alice: release
    poll = alice: create-poll --question q --option x,y --deadline 1h --participant alice,bob
    alice: vote-poll --id $poll --option x --reason r
    alice: close-poll --id $poll --reason r
    alice: wait-poll --id $poll
    alice: show-poll --id $poll
    alice: list-polls
    election = alice: create-election --role r --candidate x,y
    alice: vote-election --id $election --candidate x
    alice: close-election --id $election
    alice: wait-election --id $election
    alice: show-election --id $election
    alice: list-elections
    motion = alice: create-motion --title t --scope s --ref abc1234 --participant alice,bob
    alice: vote-motion --id $motion --vote yes
    bob: gate --scope s
    alice: wait-motion --id $motion --timeout 0
    alice: close-motion --id $motion --status accepted
    alice: wait-motion --id $motion
    alice: show-motion --id $motion
    alice: list-motions
    alice: gate --scope s --ref abc1234
    alice: channel status
    alice: channel disable
    alice: channel enable
    alice: channel set-poll-interval 500
    alice: channel set-auto-sync 0
    alice: channel enforce-allowlist on
    alice: channel set-allowlist add bob
    alice: channel show
    alice: channel reset
    alice: prune --older-than 2100-01-01
    alice: exchange move ./other
    alice: doctor
    alice: uninstall --dry-run
    alice: completion bash
    alice: help send
    alice: read --id none
    alice: list --no-such-flag
    alice: send --to bob --subject s --body b --expires-at never
    alice: --run r run-create --label l
    alice: --run r --as ann register --role teammate --lead alice
    task = alice: --run r assign --to ann --send-key a --ref f --allow f --body b
    alice: --run r packet --id $task
    alice: --run r --as ann accept --id $task
    alice: --run r --as ann checkpoint save --task $task --body b
    alice: --run r checkpoint list
    alice: --run r checkpoint show --task $task
    alice: --run r --as ann reply --to alice --reply-to $task --type question --send-key q --body b
    note = alice: --run r send --to ann --type message --send-key n --body b
    alice: --run r --as ann inbox
    alice: --run r --as ann wait --timeout 30
    token = alice: --run r --as ann claim --id $note --lease-seconds 3600
    alice: --run r --as ann renew --id $note --lease-token $token
    alice: --run r --as ann ack --id $note --lease-token $token
    alice: --run r --as ann wait --timeout 1
    alice: --run r status
    alice: --run r status --id $note
    alice: --run r handoff --task $task --to ben --send-key h
    alice: --run r tasks
    alice: --run r history
    alice: --run r status --id none
    alice: --run r inbox --limit 0
    alice: --run r send --to ann --type message --send-key n --body other
    alice: --run r run-close
"""

TOOL_CALLS = [
    ("wait", {"timeout": 60}),
    ("list_inbox", {}),
    ("brief", {}),
    ("mark_read", {"id": "$task"}),
    ("send", {"to": "bob", "subject": "s", "body": "b"}),
    ("reply", {"to": "bob", "subject": "s", "body": "b"}),
    ("who", {}),
    ("reservations", {"action": "reserve", "paths": ["x"]}),
    ("reservations", {"action": "list"}),
    ("reservations", {"action": "release"}),
    ("vote", {"kind": "poll", "id": "$poll", "choice": "x"}),
    ("ballots", {}),
    ("close_ballot", {"kind": "poll", "id": "$poll"}),
    ("create_ballot", {"kind": "motion", "topic": "t", "participants": ["bob"]}),
    ("run", {"args": ["--run", "r", "run-create", "--label", "l"]}),
]

# It gives alice's page a form for every action.
WEB_SCENE = """
    alice: who
    bob: send --now --to alice --subject s --body needle --correlation-id plan
    bob: ask --to alice --subject q --body b --timeout 0
    bob: create-poll --question q --option x,y --participant alice,bob
    bob: reserve x
    alice: --run r run-create --label l
    task = alice: --run r assign --to ann --send-key a --body b
    alice: --run r --as ann reply --to alice --reply-to $task --type question --send-key q --body b
"""

#!/bin/sh
# Three headless Claude Code agents elect an orchestrator, then pass a task round by mail.
#   run.sh [TASK]      prints the path of report.json
set -eu

task=${1:-Choose a name for a tool that renames photos by their date.}
here=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)

fail() {
    echo "Error: $1" >&2
    exit 1
}

# turn AGENT PROMPT [NEXT]
turn() {
    echo "$1: $2" >&2
    literal_task=$(printf %s "$task" | tr '\n' ' ' | sed 's/[\\&|]/\\&/g')
    sed -e "s|{me}|$1|; s|{next}|${3:-}|; s|{election}|$election|; s|{task}|$literal_task|" "$here/prompts/$2.md" |
        MAILBOX_AGENT_ID=$1 claude -p --plugin-dir "$here/../../plugins/claude/ainbox" \
            --allowedTools 'Bash(mailbox next *),Bash(mailbox send *),Bash(mailbox vote-election *)' \
            >"$work/$2-$1.log" 2>&1 || fail "claude failed. See $work/$2-$1.log"
}

# hand_off AGENT PROMPT NEXT: prints the id of the message that the turn must have sent.
hand_off() {
    turn "$@"
    sent=$(mailbox --as "$3" wait --from "$1" --correlation-id task --timeout 0 --format json) ||
        fail "$1 sent nothing to $3. See $work/$2-$1.log"
    printf '%s\n' "$sent" | first_in id
}

# first_in FIELD: its first string, from the JSON on stdin.
first_in() {
    sed -n "s/.*\"$1\":\[\{0,1\}\"\([^\"]*\)\".*/\1/p"
}

for program in mailbox claude; do
    command -v $program >/dev/null || fail "There is no $program on PATH. Install it first."
done
work=$(mktemp -d "${TMPDIR:-/tmp}/ainbox-workflow.XXXXXX")
cd "$work"
export MAILBOX_SHARED="$work/exchange" MAILBOX_AGENT_ID=user
mailbox init >/dev/null
for agent in ada ben cy; do mailbox --as $agent sync >/dev/null; done

election=$(mailbox create-election --role orchestrator --candidate ada,ben,cy --participant ada,ben,cy \
    --format json | first_in id)
for agent in ada ben cy; do turn $agent vote; done
mailbox close-election --id "$election" >/dev/null
tally=$(mailbox show-election --id "$election" --format json)
orchestrator=$(printf '%s\n' "$tally" | first_in winner)
orchestrator=${orchestrator:-$(printf '%s\n' "$tally" | first_in tied)}
case $orchestrator in
ada) proposer=ben reviewer=cy ;;
ben) proposer=ada reviewer=cy ;;
cy) proposer=ada reviewer=ben ;;
*) fail "Nobody voted. See the logs in $work" ;;
esac

brief=$(hand_off "$orchestrator" brief $proposer)
proposal=$(hand_off $proposer propose $reviewer)
review=$(hand_off $reviewer review "$orchestrator")
decision=$(hand_off "$orchestrator" decide user)

message() { mailbox --as "$1" read --id "$2" --format json; }
brief=$(message $proposer "$brief")
proposal=$(message $reviewer "$proposal")
review=$(message "$orchestrator" "$review")
decision=$(message user "$decision")
cat >report.json <<END
{
  "election": $tally,
  "roles": {"orchestrator": "$orchestrator", "proposer": "$proposer", "reviewer": "$reviewer"},
  "handoffs": [$brief, $proposal, $review],
  "decision": $decision
}
END
echo "$work/report.json"

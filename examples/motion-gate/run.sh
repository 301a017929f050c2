#!/bin/sh
# Three agents stop a deploy, and then let a mended build through. It all happens in a temporary folder.
set -eu

folder=$(mktemp -d)
trap 'cd / && rm -rf "$folder"' EXIT
cd "$folder"
export MAILBOX_SHARED="$folder/exchange"

# The one thing that a real deploy script needs.
deploy() {
    status=0
    mailbox gate --scope deploy --ref "$1" || status=$?
    case $status in
        0) echo "=> $1 is deployed" ;;
        4) echo "=> $1 is held back" ;;
        *) exit "$status" ;;
    esac
}

propose() {
    mailbox --as builder create-motion --title "Deploy $1" --scope deploy --ref "$1" \
        --participant builder,reviewer,tester --deadline 30m | sed -n 's/^Motion created: //p'
}

vote() {
    mailbox --as "$1" vote-motion --id "$motion" --vote "$2" --reason "$3"
}

for agent in builder reviewer tester; do
    mailbox --as "$agent" sync >/dev/null
done

motion=$(propose build-41)
vote builder yes "It builds"
deploy build-41

vote reviewer yes "The diff reads well"
vote tester no "The migration drops a column"
mailbox show-motion --id "$motion"
deploy build-41

motion=$(propose build-42)
vote builder yes "The column stays"
vote reviewer yes "Only the migration changed"
vote tester yes "All green"
deploy build-42

# Nobody has reviewed this one.
deploy build-43

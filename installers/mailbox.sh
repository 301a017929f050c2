#!/bin/sh
# Runs `mailbox` (AInbox) with these arguments, after installing it if it is missing.

[ -z "${AINBOX_PROBING:-}" ] || exit 1

script=$0
while [ -h "$script" ]; do
    target=$(readlink "$script")
    case $target in /*) script=$target ;; *) script=$(dirname "$script")/$target ;; esac
done
AINBOX_INSTALLERS=$(dirname "$script")
if [ ! -f "$AINBOX_INSTALLERS/ensure-mailbox.sh" ]; then
    echo "Error: There is no ensure-mailbox.sh in $AINBOX_INSTALLERS. Keep the two scripts together." >&2
    exit 1
fi
# shellcheck source-path=SCRIPTDIR source=ensure-mailbox.sh
. "$AINBOX_INSTALLERS/ensure-mailbox.sh"
[ -n "$AINBOX_MAILBOX" ] || exit 1
exec "$AINBOX_MAILBOX" "$@"

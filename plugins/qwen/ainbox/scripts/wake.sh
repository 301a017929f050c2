#!/bin/sh
# The hook that waits beside an idle session:   wake.sh HOST EVENT
# Status 75 means "wake it, with what is on stderr". No failure of sh or of the program can say that.

bin=$HOME/.local/share/ainbox/agent-bin
[ -x "$bin/mailbox" ] || exit 0
notice=$("$bin/mailbox" waker "$1" "$2" 2>/dev/null) && [ -n "$notice" ] || exit 0
printf '%s\n' "$notice" >&2
exit 75

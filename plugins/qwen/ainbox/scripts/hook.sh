#!/bin/sh
# Every hook of the plugin:   hook.sh HOST EVENT MOMENT
# It always exits 0, since to a host any other status may mean "block this tool".

case ${MAILBOX_HOOKS:-} in [Oo][Ff][Ff]) exit 0 ;; esac

host=$1 event=$2 moment=$3
bin=$HOME/.local/share/ainbox/agent-bin
bootstrap=${0%hook.sh}bootstrap.sh

is_linked() {
    [ -f "$bin/target" ] && IFS= read -r target <"$bin/target" && [ -x "$target" ] && [ -x "$bin/mailbox" ]
}

quoted() {
    printf "'%s'" "$(printf %s "$1" | sed "s/'/'\\\\''/g")"
}

tell() {
    text=$(printf %s "AInbox: $1" | tr -d '\000-\037' | sed 's/[\\"]/\\&/g')
    case $host in
    copilot) printf '{"additionalContext":"%s"}\n' "$text" ;;
    *) printf '{"hookSpecificOutput":{"hookEventName":"%s","additionalContext":"%s"}}\n' "$event" "$text" ;;
    esac
}

# Waits for so many seconds at most. The install goes on after that.
have_program() {
    sh "$bootstrap" --within "$1" </dev/null >/dev/null 2>&1
    case $? in
    0) return 0 ;;
    5) tell "the \`mailbox\` command is still being installed. Try it in a minute." ;;
    *) tell "the \`mailbox\` command could not be installed. If you need it, this tries again and shows why:\
 sh $(quoted "$bootstrap")" ;;
    esac
    return 1
}

is_on_path() {
    is_linked && [ "$(command -v mailbox)" = "$target" ]
}

start() {
    have_program 90 && is_linked && "$bin/mailbox" hook "$host" "$event"
    # After a failure too, so that a later install is found.
    if [ -n "${CLAUDE_ENV_FILE:-}" ] && ! is_on_path && ! grep -qsF /ainbox/agent-bin "$CLAUDE_ENV_FILE"; then
        printf '%s\n' "export PATH=$(quoted "$bin"):\"\$PATH\"" >>"$CLAUDE_ENV_FILE"
    fi
}

# A host may leave stdin open, so this stops where every brace outside a string is closed.
read_input() {
    input=
    while more=$(dd bs=65536 count=1 2>/dev/null; echo .) && [ "$more" != . ]; do
        input=$input${more%.}
        unclosed=$(printf %s "$input" | LC_ALL=C tr -d '\n' | LC_ALL=C sed -e 's/\\.//g' -e 's/"[^"]*"//g' \
            -e 's/[^{}"]//g' -e :pairs -e 's/{}//g' -e 't pairs')
        case $input in *\{*) [ -n "$unclosed" ] || return 0 ;; esac
    done
}

before_shell() {
    if is_linked; then
        # Only Copilot has no way to change the shell's PATH but to change each command.
        [ "$host" = copilot ] && ! is_on_path || return
    fi
    read_input
    case $input in
    *mailbox\ *) ;;
    *) is_linked || have_program 0 >/dev/null; return ;;
    esac
    if ! is_linked; then
        have_program 90 && is_linked || return
        if [ "$host" != copilot ]; then
            is_on_path || tell "if the shell does not find \`mailbox\`, run it as $(quoted "$bin/mailbox")."
            return
        fi
    fi
    printf %s "$input" | "$bin/mailbox" hook "$host" "$event"
}

# 0.3.0 does not know these events, and would record a failure. An answer could decide a permission.
report_only() {
    is_linked || return
    case $("$bin/mailbox" --version </dev/null) in *' 0.3.'*) return ;; esac
    "$bin/mailbox" hook "$host" "$event" >/dev/null
}

case $moment in
blocked | interrupt) report_only ;;
start) start ;;
before_shell) before_shell ;;
*) is_linked && "$bin/mailbox" hook "$host" "$event" ;;
esac
exit 0

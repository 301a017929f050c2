#!/bin/sh
# Finds `mailbox` (AInbox) or installs it, and links it into the folder that hooks put on an agent's PATH.
#
#   bootstrap.sh               try now, and show what happens
#   bootstrap.sh --within N    for hooks: silent, not again soon after a failure, and exit 5 after N seconds

stamped_repo=''
bin=$HOME/.local/share/ainbox/agent-bin
scripts=$(CDPATH='' cd -- "${0%bootstrap.sh}." && pwd) || exit 1

is_ours() {
    case $1 in /* | ?:*) ;; *) return 1 ;; esac
    [ -x "$1" ] || return 1
    case $(AINBOX_PROBING=1 "$1" --version </dev/null 2>/dev/null) in *'(AInbox)'*) ;; *) return 1 ;; esac
}

link_to() {
    mkdir -p "$bin" &&
        printf '#!/bin/sh\nexec %s "$@"\n' "'$(printf %s "$1" | sed "s/'/'\\\\''/g")'" >"$bin/.new$$" &&
        chmod +x "$bin/.new$$" && mv -f "$bin/.new$$" "$bin/mailbox" &&
        printf '%s\n' "$1" >"$bin/.new$$" && mv -f "$bin/.new$$" "$bin/target"
    return 0
}

find_program() {
    on_path=$(command -v mailbox)
    case $on_path in */ainbox/agent-bin/*) on_path='' ;; esac
    if is_ours "$on_path"; then
        link_to "$on_path"
    elif [ -f "$bin/target" ] && is_ours "$bin/mailbox"; then
        return 0
    else
        installed=${AINBOX_INSTALL_DIR:-$HOME/.local/bin}/mailbox
        case $installed in \~/*) installed=$HOME/${installed#??} ;; esac
        is_ours "$installed" && link_to "$installed"
    fi
}

from_zipapp() {
    [ -f "$scripts/mailbox.pyz" ] && AINBOX_ARCHIVE_PATH=$scripts/mailbox.pyz sh "$scripts/install.sh"
}

from_release() {
    repo=${AINBOX_REPO:-$stamped_repo}
    case $repo in '' | *://*) ;; *) repo=https://github.com/$repo ;; esac
    base=${AINBOX_BASE_URL:-${repo:+${repo%/}/releases/latest/download}}
    [ -n "$base" ] || return 1
    installer=$(curl --fail --silent --show-error --location --proto-redir '=https' --max-time 60 \
        --url "${base%/}/install.sh") && AINBOX_REPO=$repo sh -c "$installer"
}

# A host runs a plugin from the marketplace's folder, or from a copy while it keeps a clone elsewhere.
from_checkout() {
    above=$scripts/../../../..
    for checkout in "$above" "$above/../marketplaces/ainbox-marketplace" \
        "$above/../../.tmp/marketplaces/ainbox-marketplace" \
        "$above"/.cache/copilot/marketplaces/* "$above"/Library/Caches/copilot/marketplaces/* \
        "${COPILOT_CACHE_HOME:-${XDG_CACHE_HOME:-$HOME/.cache}/copilot}"/marketplaces/* \
        "$HOME/Library/Caches/copilot/marketplaces"/*; do
        if [ -f "$checkout/installers/install.sh" ] &&
            grep -qs '^  "name": "ainbox-marketplace"' "$checkout/.claude-plugin/marketplace.json"; then
            AINBOX_REPO='' AINBOX_BASE_URL='' AINBOX_VERSION='' sh "$checkout/installers/install.sh"
            return
        fi
    done
    echo "Error: This plugin has nothing else to install from. Install AInbox as its README says." >&2
    return 1
}

take_lock() {
    until (set -C && echo $$ >"$bin/install.lock") 2>/dev/null; do
        [ -w "$bin" ] || return 1
        holder=$(cat "$bin/install.lock" 2>/dev/null)
        if [ -n "$holder" ] && ! kill -0 "$holder" 2>/dev/null ||
            [ -n "$(find "$bin/install.lock" -mmin +15 2>/dev/null)" ]; then
            [ "$(cat "$bin/install.lock" 2>/dev/null)" != "$holder" ] || rm -f "$bin/install.lock"
        fi
        sleep 0.2 || sleep 1
    done
    trap 'rm -f "$bin/install.lock"' EXIT
    trap 'exit 130' HUP INT TERM
}

# The pause after a failure starts at a minute and doubles, to about an hour.
read_failures() {
    failures=0 failed_at=0
    [ ! -f "$bin/failures" ] || read -r failures failed_at <"$bin/failures"
    case $failures:$failed_at in *[!0-9:]* | :* | *:) failures=0 failed_at=0 ;; esac
    pause=$((30 << (failures > 7 ? 7 : failures)))
}

install() {
    date
    (from_zipapp || from_release || from_checkout) </dev/null
    if find_program; then
        rm -f "$bin/failures"
    else
        echo "$((failures + 1)) $(date +%s)" >"$bin/failures"
        return 1
    fi
}

# The agent's project has no say in what is installed.
cd / || exit 1
find_program && exit 0
mkdir -p "$bin" || exit 1
case ${1:-} in
--within)
    give_up=$(($(date +%s) + $2))
    nohup sh "$scripts/bootstrap.sh" --quietly </dev/null >/dev/null 2>&1 &
    worker=$!
    while kill -0 "$worker" 2>/dev/null; do
        [ "$(date +%s)" -lt "$give_up" ] || exit 5
        sleep 0.1 || sleep 1
    done
    wait "$worker" || exit 1
    ;;
*)
    take_lock || exit 1
    find_program && exit 0
    read_failures
    if [ "${1:-}" != --quietly ]; then
        install
    elif [ "$(($(date +%s) - failed_at))" -ge "$pause" ]; then
        install >"$bin/install.log" 2>&1
    else
        exit 1
    fi
    ;;
esac

#!/bin/sh
# Source this to have `mailbox` (AInbox) on PATH:   . installers/ensure-mailbox.sh
#
# It installs only when ours is missing, with the settings of install.sh. AINBOX_MAILBOX is then the
# program's path, or empty after a failure: the status is always 0, which `set -e` cannot trip over.
# It prints to stderr only, and leaves stdin alone.
#
# bash and zsh tell a sourced file where it is. In other shells, name its folder in AINBOX_INSTALLERS.

_ainbox_is_ours() {
    # The variable stops mailbox.sh, should that be what PATH leads to.
    case $(AINBOX_PROBING=1 "$1" --version </dev/null 2>/dev/null || :) in
    *'(AInbox)'*) return 0 ;;
    *) return 1 ;;
    esac
}

_ainbox_install() (
    stamped_repo=''
    # The caller may have set these in its shell only.
    export AINBOX_INSTALL_DIR AINBOX_ARCHIVE_PATH AINBOX_BASE_URL AINBOX_REPO AINBOX_VERSION AINBOX_PYTHON
    case $1 in ensure-mailbox.sh | */ensure-mailbox.sh) beside=${1%ensure-mailbox.sh}install.sh ;; *) beside='' ;; esac
    if [ -n "${AINBOX_INSTALLERS:-}" ]; then beside=$AINBOX_INSTALLERS/install.sh; fi
    if [ -f "$beside" ]; then exec sh "$beside"; fi

    repo=${AINBOX_REPO:-$stamped_repo}
    case $repo in '' | *://*) ;; *) repo=https://github.com/$repo ;; esac
    base=${AINBOX_BASE_URL:-${repo:+${repo%/}/releases/latest/download}}
    if [ -z "$base" ]; then
        echo "Error: Cannot find install.sh. Set AINBOX_INSTALLERS to its folder, or AINBOX_BASE_URL." >&2
        exit 1
    fi
    script=$(curl --fail --silent --show-error --location --url "${base%/}/install.sh") && sh -c "$script"
)

_ainbox_ensure() {
    AINBOX_MAILBOX=$(command -v mailbox || :)
    case $AINBOX_MAILBOX in /*) if _ainbox_is_ours "$AINBOX_MAILBOX"; then return 0; fi ;; esac

    AINBOX_MAILBOX=${AINBOX_INSTALL_DIR:-${HOME:-}/.local/bin}
    case $AINBOX_MAILBOX in
    /*) ;;
    ?:*) AINBOX_MAILBOX=$(cygpath -u "$AINBOX_MAILBOX") ;;
    \~/*) AINBOX_MAILBOX=${HOME:-}/${AINBOX_MAILBOX#??} ;;
    *) AINBOX_MAILBOX=$PWD/$AINBOX_MAILBOX ;;
    esac
    AINBOX_MAILBOX=${AINBOX_MAILBOX%/}/mailbox
    _ainbox_is_ours "$AINBOX_MAILBOX" || _ainbox_install "$1" </dev/null >&2 || return 1
    export PATH="${AINBOX_MAILBOX%/*}:$PATH"
}

# shellcheck disable=SC3028 # Other shells leave it unset.
_ainbox_ensure "${BASH_SOURCE:-$0}" || AINBOX_MAILBOX=''
unset -f _ainbox_is_ours _ainbox_install _ainbox_ensure

# Run as a program, it has no caller to protect, and reports a failure.
case ${ZSH_VERSION:+zsh}/$0 in zsh/*) ;; */ensure-mailbox.sh) [ -n "$AINBOX_MAILBOX" ] ;; esac

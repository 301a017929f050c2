#!/bin/sh
# Installs or upgrades `mailbox` (AInbox) for this user. It needs Python 3.10 or newer, and no root.
#
#   AINBOX_INSTALL_DIR   where `mailbox` goes (default: ~/.local/bin)
#   AINBOX_ARCHIVE_PATH  install this local mailbox.pyz
#   AINBOX_BASE_URL      download from this folder, which holds a release's files
#   AINBOX_REPO          download from the releases of this repository: OWNER/NAME on GitHub, or its URL
#   AINBOX_VERSION       the release's tag (default: the latest)
#   AINBOX_PYTHON        the interpreter to use (default: the first usable one)
#
# Run from a checkout with no source given, it builds and installs that checkout.

# Nothing runs until the closing brace has arrived, so a download that is cut off does nothing.
{
set -eu

stamped_repo=''

fail() {
    printf 'Error: %s\n' "$1" >&2
    exit 1
}

is_usable_python() {
    [ -f "$1" ] && [ -x "$1" ] || return 1
    # Without the developer tools, the python3 of macOS only opens a dialog that offers them.
    if [ "$1" = /usr/bin/python3 ] && [ -x /usr/bin/xcode-select ]; then
        /usr/bin/xcode-select -p >/dev/null 2>&1 || return 1
    fi
    probe='import sys, zlib; sys.stdout.write("usable" * (sys.version_info >= (3, 10)))'
    [ "$("$1" -IS -c "$probe" </dev/null 2>/dev/null)" = usable ]
}

python_on_path() {
    rest="${PATH:-}:"
    while [ -n "$rest" ]; do
        folder=${rest%%:*}
        rest=${rest#*:}
        # A relative entry would run whatever the current project holds.
        case $folder in /*) ;; *) continue ;; esac
        for candidate in "$folder/python3" "$folder"/python3.[1-9][0-9] "$folder/python"; do
            if is_usable_python "$candidate"; then
                printf '%s\n' "$candidate"
                return 0
            fi
        done
    done
    return 1
}

python_of_uv() {
    for uv in uv "${HOME:-}/.local/bin/uv"; do
        candidate=$("$uv" python find --system --no-project '>=3.10' </dev/null 2>/dev/null) || continue
        if is_usable_python "$candidate"; then
            printf '%s\n' "$candidate"
            return 0
        fi
    done
    return 1
}

find_python() {
    if [ -n "${AINBOX_PYTHON:-}" ]; then
        is_usable_python "$(command -v "$AINBOX_PYTHON")" ||
            fail "AINBOX_PYTHON is $AINBOX_PYTHON, which is not Python 3.10 or newer. Correct or unset it."
        command -v "$AINBOX_PYTHON"
    else
        python_on_path || python_of_uv ||
            fail "AInbox needs Python 3.10 or newer, and none was found. Get one with \`uv python install\`,\
 \`brew install python\` or \`sudo apt install python3\`, then try again."
    fi
}

download() {
    if command -v curl >/dev/null 2>&1; then
        case $1 in https:*) redirects='=https' ;; *) redirects='=http,https' ;; esac
        set -- "$1" curl --fail --silent --show-error --location --proto-redir "$redirects" --globoff \
            --connect-timeout 30 --speed-limit 1 --speed-time 60 --output "$2" --url "$1"
    else
        set -- "$1" "$python" -I -c '
import sys, urllib.request
try:
    with urllib.request.urlopen(sys.argv[1], timeout=60) as answer, open(sys.argv[2], "wb") as file:
        file.write(answer.read())
except Exception as error:
    sys.exit(str(error))' "$1" "$2"
    fi
    url=$1
    shift
    cause=$("$@" </dev/null 2>&1) ||
        fail "Cannot download $url: $cause. Check the address and the network; nothing was changed."
}

verify() {
    "$python" -I -c '
import hashlib, os, sys
archive, sums = sys.argv[1:]
actual = hashlib.sha256(open(archive, "rb").read()).hexdigest()
rows = [line.split() for line in open(sums, encoding="utf-8-sig", errors="replace")]
listed = [row[0].lower() for row in rows if len(row) == 2 and row[1].lstrip("*") == "mailbox.pyz"]
if not listed:
    sys.exit("Error: SHA256SUMS does not list mailbox.pyz. Check the address; nothing was changed.")
if actual not in listed:
    sys.exit(f"Error: mailbox.pyz ({os.path.getsize(archive)} bytes) does not match its checksum: it was "
             "cut off or altered. Download it again; nothing was changed.")' "$1" "$2" </dev/null
}

use_local_archive() {
    archive=$AINBOX_ARCHIVE_PATH
    case $archive in -*) archive=./$archive ;; esac
    [ -f "$archive" ] || fail "There is no file $archive. Check AINBOX_ARCHIVE_PATH."
    case $archive in mailbox.pyz | */mailbox.pyz)
        sums=${archive%mailbox.pyz}SHA256SUMS
        if [ -f "$sums" ]; then verify "$archive" "$sums"; fi
        ;;
    esac
    "$python" -I -c '
import sys, zipfile
try:
    archive = zipfile.ZipFile(sys.argv[1])
    sys.exit(bool(archive.testzip() or not archive.getinfo("site-packages/_ainbox_start.py")))
except Exception:
    sys.exit(1)' "$archive" </dev/null ||
        fail "$archive is damaged, or is not the zipapp of AInbox. Point AINBOX_ARCHIVE_PATH at mailbox.pyz."
}

download_from() {
    download "$1/SHA256SUMS" "$work/SHA256SUMS"
    download "$1/mailbox.pyz" "$archive"
    verify "$archive" "$work/SHA256SUMS"
}

download_release() {
    repo=${AINBOX_REPO:-$stamped_repo}
    [ -n "$repo" ] || fail "This copy of the installer names no repository. Set AINBOX_REPO,\
 AINBOX_BASE_URL or AINBOX_ARCHIVE_PATH, or run installers/install.sh in a checkout."
    case $repo in *://*) ;; *) repo=https://github.com/$repo ;; esac
    case ${AINBOX_VERSION:-latest} in
    latest) download_from "${repo%/}/releases/latest/download" ;;
    *) download_from "${repo%/}/releases/download/$AINBOX_VERSION" ;;
    esac
}

# A piped script has no place, and must not take the current folder for its checkout.
is_in_checkout() {
    case $0 in install.sh | */install.sh) ;; *) return 1 ;; esac
    checkout=${0%install.sh}..
    [ -f "$0" ] && [ -z "$stamped_repo" ] && [ -f "$checkout/installers/install.sh" ] &&
        [ -f "$checkout/scripts/build-release" ]
}

main() {
    case ${1:-} in
    '') ;;
    --find-python) find_python && return ;;
    *) fail "The installer takes no arguments. Its settings are variables, listed at the top of the script." ;;
    esac
    python=$(find_python)
    work=$(mktemp -d "${TMPDIR:-/tmp}/ainbox.XXXXXX") || fail "Cannot make a temporary folder. Set TMPDIR."
    trap 'rm -rf "$work"' EXIT
    trap 'exit 130' HUP INT TERM
    archive=$work/mailbox.pyz

    if [ -n "${AINBOX_ARCHIVE_PATH:-}" ]; then
        use_local_archive
    elif [ -n "${AINBOX_BASE_URL:-}" ]; then
        download_from "${AINBOX_BASE_URL%/}"
    elif [ -z "${AINBOX_REPO:-}${AINBOX_VERSION:-}" ] && is_in_checkout; then
        echo "Building this checkout ..."
        "$python" -EsB "$checkout/scripts/build-release" --zipapp-only --out "$work" </dev/null >/dev/null
    else
        download_release
    fi
    "$python" -IS "$archive" --install </dev/null
}

main "${1:-}"
}

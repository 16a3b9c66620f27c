# shellcheck shell=bash
# Runs one job beside the script that sources this, after builds.sh and make_work_folder. Its output is shown when it is awaited.

beside=

# start_beside FOLDER FUNCTION
start_beside() {
    # In a process group of its own, so that all that it has started can be ended with it.
    set -m
    (cd "$1" || exit; "$2") </dev/null >"${work:?}/beside.log" 2>&1 &
    beside=$!
    set +m
    trap 'stop_beside; rm -rf "$work"' EXIT
}

await_beside() {
    local status=0
    wait "$beside" || status=$?
    beside=
    cat "${work:?}/beside.log"
    return "$status"
}

stop_beside() {
    [ -z "$beside" ] || kill -- "-$beside" 2>/dev/null || true
}

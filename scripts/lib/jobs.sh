# shellcheck shell=bash
# Runs jobs side by side, each with a log of its own that is shown only if it fails. Sourced, after builds.sh.

logs=target/test-logs

# A job's weight is in halves of a core. A JVM that runs tests mostly waits, and counts as one.
capacity=$((2 * $(nproc)))
load=0
failed_jobs=()
declare -A name_of=() weight_of=() started_at=() after_success=()

# start_job WEIGHT NAME COMMAND...: first waits until there is room for it.
start_job() {
    while [ "$load" -gt 0 ] && [ $((load + $1)) -gt "$capacity" ]; do await_job; done
    mkdir -p "$logs"
    trap stop_jobs EXIT
    # In a process group of its own, so that all that it has started can be ended with it.
    set -m
    (TIMEFORMAT='%0R s, with %0U s of CPU in user mode and %0S s in the kernel' && time "${@:3}") </dev/null >"$logs/$2.log" 2>&1 &
    set +m
    name_of[$!]=$2 weight_of[$!]=$1 started_at[$!]=$SECONDS
    load=$((load + $1))
}

# Waits for whichever job ends next, and reports it.
await_job() {
    local pid status=0 name
    # "wait -n" would not see a job that has ended already.
    until for pid in "${!name_of[@]}" ''; do kill -0 "$pid" 2>/dev/null || break; done && [ -n "$pid" ]; do sleep 0.2; done
    wait "$pid" || status=$?
    name=${name_of[$pid]}
    if [ "$status" = 0 ]; then
        printf 'ok     %-24s %4d s  %s\n' "$name" $((SECONDS - started_at[$pid])) "$(count_tests "$logs/$name.log")"
        grep -a 'NOT TESTED' "$logs/$name.log" || true
        ${after_success[$name]:-true}
    else
        tail -n 200 "$logs/$name.log"
        printf 'FAILED %-24s %4d s  exit status %d, see %s\n' "$name" $((SECONDS - started_at[$pid])) "$status" "$logs/$name.log"
        failed_jobs+=("$name")
    fi
    load=$((load - weight_of[$pid]))
    unset "name_of[$pid]"
}

# await_jobs [NAME]: that job, or all. Returns whether every job so far has passed.
# shellcheck disable=SC2120
await_jobs() {
    while [[ ${#name_of[@]} -gt 0 && (-z ${1:-} || " ${name_of[*]} " == *" ${1:-} "*) ]]; do await_job; done
    [ ${#failed_jobs[@]} = 0 ]
}

# Repeats which tests of the failed jobs failed, and how. A CI service may keep only the end of the output.
recap_failures() {
    local name
    for name in "${failed_jobs[@]}"; do
        printf '\n%s:\n' "$name"
        grep -a -m 3 -B 1 -A 12 -E ':: FAILED|^FAIL' "$logs/$name.log" || tail -n 20 "$logs/$name.log"
    done | cut -c 1-300
}

stop_jobs() {
    local pid
    for pid in "${!name_of[@]}"; do kill -- "-$pid" 2>/dev/null || true; done
}

# count_tests LOG...: sums the closing lines of JUnit's console launcher and of the C tests.
count_tests() {
    awk '
        / tests successful +\]/ { passed += $(NF - 3) }
        / tests failed +\]/ { failed += $(NF - 3) }
        / tests (skipped|aborted) +\]/ { skipped += $(NF - 3) }
        /[0-9]+ passed, [0-9]+ failed/ {
            for (i = 2; i <= NF; i++) {
                if ($i ~ /^passed/) passed += $(i - 1)
                if ($i ~ /^failed/) failed += $(i - 1)
                if ($i ~ /^skipped/) skipped += $(i - 1)
            }
        }
        END { if (passed + failed + skipped) printf "%d passed, %d failed, %d skipped", passed, failed, skipped }' "$@"
}

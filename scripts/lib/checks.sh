# shellcheck shell=bash disable=SC2034
# The checks beyond those of plain scripts/test, and the files that each depends on. Sourced by that script.
#
# .ci/passed holds, for each, a hash of those files when it last passed. So a fresh clone knows which need to run again.

record=.ci/passed
# The longest come first, so that no core is idle at the end.
checks=(kernel-rest-1 kernel-rest-2 slow namespaces java-25 kernel-siw kernel-linux-6.1 slow-core slow-perf kernel-netty slow-netty
    profile-{mlx5,old_librdmacm,bnxt_re,irdma,irdma_iwarp} sanitizers aarch64 fuzz api release install spring two-guests)

core=rdma-core-java/src/main/java/io/verbflux/core
c_files=(rdma-native/Makefile 'rdma-native/*.[ch]')
build_files=('*pom.xml' '*module-info.java' rdma-native/Makefile rdma-native/old-glibc.mk scripts/lib/builds.sh)
library_files=(rdma-native/src/main rdma-core-java/src/main reactive-transport/src/main)
verbs_files=('rdma-native/src/main/c/system*' rdma-native/src/main/c/core "$core/internal/verbs" scripts/rxe-vm scripts/test-kernel)

# inputs_of CHECK: as patterns for git.
inputs_of() {
    case $1 in
    kernel-rest-*) printf '%s\n' "${verbs_files[@]}" '*/Kernel*Test.java' ;;
    kernel-netty) printf '%s\n' "${verbs_files[@]}" netty-transport ;;
    slow-netty) printf '%s\n' netty-transport "$core/internal/"{stream,connection} pom.xml ;;
    kernel-siw) printf '%s\n' "${verbs_files[@]}" "$core/internal/"{connection,rma} scripts/lib/build-siw ;;
    kernel-linux-6.1) printf '%s\n' "${verbs_files[@]}" "$core/internal/"{os,rma} '*/FileServer*' ;;
    two-guests) printf '%s\n' "${verbs_files[@]}" "$core/internal/connection" '*/contract/failure/*' '*/bench/qualify/*' '*/KernelQualifyTest.java' ;;
    profile-*) printf '%s\n' rdma-native/src/main "$core/internal/"{verbs,rma,connection,datagram} scripts/test-profiles ;;
    slow | java-25) printf '%s\n' '*/src/*' '*pom.xml' ;;
    slow-core) printf '%s\n' rdma-core-java pom.xml ;;
    # It is about the peers' adapters. The ordinary tests run the benchmarks on the library itself.
    slow-perf) printf '%s\n' perf pom.xml ;;
    namespaces) printf '%s\n' "${library_files[@]}" '*/contract/*' scripts/test-wires ;;
    sanitizers | aarch64) printf '%s\n' "${c_files[@]}" scripts/test-aarch64 ;;
    fuzz) printf '%s\n' "${c_files[@]}" rdma-native/src/fuzz 'rdma-core-java/*/internal/protocol/*' 'rdma-core-java/*/internal/'{stream,multiplex,buffer,tls}'/*' '*Fuzzer.java' scripts/fuzz ;;
    api) printf '%s\n' "${library_files[@]}" ':!*/internal/*' ':!*.[ch]' api-base.txt scripts/check-api ;;
    release) printf '%s\n' "${build_files[@]}" "${c_files[@]}" ":(glob)$core/*.java" ':(glob)reactive-transport/src/main/java/io/verbflux/*.java' scripts/check-release ;;
    install) printf '%s\n' "${build_files[@]}" README.md scripts/check-install ;;
    spring) printf '%s\n' verbflux-spring-boot-starter samples-spring pom.xml 'reactive-transport/src/main/*/'{call,pool}'/*' scripts/check-spring ;;
    esac
}

hash_of() {
    inputs_of "$1" | xargs -d '\n' git ls-files -z --cached --others --exclude-standard -- | LC_ALL=C sort -zu |
        { xargs -0 sha256sum 2>/dev/null || true; } | sha256sum | cut -c1-16
}

has_changed() {
    ! grep -qsx "$1 $(hash_of "$1")" "$record"
}

# record_pass CHECK HASH: unless it had to leave something out.
record_pass() {
    local others
    ! grep -aq 'NOT TESTED' "${logs:?}/$1.log" || return 0
    others=$(grep -sv "^$1 " "$record" || true)
    printf '%s\n' "$others" "$1 $2" | LC_ALL=C sort | grep . >"$record"
}

# start_check CHECK
# shellcheck disable=SC2154 # jobs.sh declares the array
start_check() {
    after_success[$1]="record_pass $1 $(hash_of "$1")"
    case $1 in
    kernel-rest-1) start_job 2 "$1" scripts/test-kernel rest-1 rsocket ;;
    kernel-rest-2) start_job 2 "$1" scripts/test-kernel rest-2 ;;
    kernel-siw | kernel-linux-6.1) start_job 2 "$1" scripts/test-kernel --guest "${1#kernel-}" ;;
    slow) start_job 1 "$1" test_slow reactive-transport samples samples-spring rdma-native ;;
    kernel-netty) start_job 2 "$1" scripts/test-kernel netty ;;
    slow-netty) start_job 1 "$1" test_slow netty-transport ;;
    slow-core) start_job 1 "$1" test_slow rdma-core-java ;;
    slow-perf) start_job 2 "$1" test_slow perf ;;
    profile-*) start_job 1 "$1" scripts/test-profiles "${1#profile-}" ;;
    namespaces) start_job 1 "$1" scripts/test-wires ;;
    java-25) start_job 1 "$1" test_on_java_25 ;;
    sanitizers) start_job 1 "$1" test_c_with_sanitizers ;;
    aarch64) start_job 1 "$1" scripts/test-aarch64 ;;
    fuzz) start_job 1 "$1" scripts/fuzz --quick ;;
    api | release | install | spring) start_job 1 "$1" "scripts/check-$1" ;;
    # Soft-RoCE needs a core for each guest, or it loses packets.
    two-guests) start_job 4 "$1" scripts/test-kernel --two-guests ;;
    esac
}

# test_slow MODULE...
test_slow() {
    local module
    # For JUCX, a peer of the benchmarks that is built for x86-64 only.
    [[ $* != perf || $(uname -m) != x86_64 ]] || require_packages libucx0
    for module in "$@"; do
        if grep -rqF '@Tag("slow")' "$module/src/test"; then
            test_module "$module" --include-tag 'slow & !kernel'
        fi
    done
}

# scripts/test-wires runs the rest of the contract suite there.
test_on_java_25() {
    local module jvm_flags=("${short_lived_flags[@]:?}")
    prefer_java_25
    for module in "${tested_modules[@]:?}"; do
        if [ "$module" = reactive-transport ]; then
            test_module "$module" --exclude-tag 'kernel | slow | contract'
        else
            test_module "$module" --exclude-tag 'kernel | slow'
        fi
    done
}

test_c_with_sanitizers() {
    local run=()
    # ThreadSanitizer cannot lay out its shadow memory under the wide address randomization of newer kernels.
    ! setarch --addr-no-randomize true 2>/dev/null || run=(setarch --addr-no-randomize)
    # Each test is a process, which ThreadSanitizer would hold for a second at its exit.
    export TSAN_OPTIONS=atexit_sleep_ms=0
    make --silent -C rdma-native tests OUT=target/asan SANITIZE=address,undefined
    test_c target/asan "${run[@]}"
    make --silent -C rdma-native tests OUT=target/tsan SANITIZE=thread
    test_c target/tsan "${run[@]}"
}

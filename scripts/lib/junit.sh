# shellcheck shell=bash disable=SC2034
# Compiles the tests once, and runs them without Maven, through JUnit's console launcher. Sourced, from the repository's root.

source scripts/lib/builds.sh

java_home=${JAVA_HOME:-}
jvm_flags=()

# JUnit's reports, which have the time that each test took.
reports=$PWD/target/test-reports

# This file exists while scripts/test compiles, with a guest that is already up.
compiling=target/compiling

# build_tests [MAVEN-ARGUMENT...]: unless the script that called this one has.
build_tests() {
    [ -z "${VERBFLUX_BUILT:-}" ] || return 0
    require_build_packages
    mvn --batch-mode --no-transfer-progress -Pconsole "$@" test-compile
}

# class_path MODULE...
class_path() {
    local module
    for module in "$@"; do
        printf '%s\n' "$PWD/$module"/target/{test-classes,classes}
        # perf loads the libraries that it compares with by itself, in processes of their own.
        tr : '\n' <"$module/target/test-class-path.txt" |
            if [ "$module" = perf ]; then grep -vE '/(io/(aeron|netty|rsocket|projectreactor/netty)|org/(openucx|slf4j))/'; else cat; fi
        echo
        [ "$*" != perf ] || printf '%s\n' "$PWD"/perf/target/peers/slf4j-{api,jdk14}.jar
    done | awk 'NF && !seen[$0]++' | paste -sd:
}

# junit CLASS-PATH OPTION...: with $java_home and $jvm_flags.
junit() {
    mkdir -p "$reports"
    # Netty's leak detector still tracks every buffer, without a stack trace for each use of one.
    timeout 3000 "${java_home:+$java_home/bin/}java" -ea "${jvm_flags[@]}" -Dio.netty.leakDetection.targetRecords=0 \
        --add-opens=java.base/jdk.internal.misc=ALL-UNNAMED --enable-native-access=ALL-UNNAMED \
        -cp "$1" org.junit.platform.console.ConsoleLauncher execute \
        --fail-if-no-tests --disable-banner --disable-ansi-colors --details testfeed \
        --reports-dir "$(mktemp -d -p "$reports")" "${@:2}"
}

# jni_warnings FILE: each with its stack, but for the one that JNA, a helper of the tests, causes as it loads itself.
jni_warnings() {
    awk '
        function flush() { if (warning !~ /com[.]sun[.]jna[.]Native[.]loadNativeDispatchLibrary/) printf "%s", warning; warning = "" }
        /in native method|WARNING: JNI|Warning: Calling other JNI|handler (modified|expected)/ { flush(); left = 9 }
        left-- > 0 { warning = warning $0 "\n" }
        END { flush() }' "$1"
}

# checked_junit CLASS-PATH OPTION...: under -Xcheck:jni, whose warnings the JVM only prints.
checked_junit() {
    local output status=0 jvm_flags=("${jvm_flags[@]}" -Xcheck:jni)
    output=$(mktemp)
    junit "$@" 2>&1 | tee "$output" || status=1
    if jni_warnings "$output" | grep .; then
        say "-Xcheck:jni warned, as above"
        status=1
    fi
    rm "$output"
    return "$status"
}

# test_module MODULE OPTION...: its tests, as far as the options select them. They run in its folder, as under Maven.
test_module() (
    path=$(class_path "$1")
    cd "$1" && checked_junit "$path" --scan-class-path target/test-classes "${@:2}"
)

# Has junit use Java 25, from JAVA25_HOME or /usr/lib/jvm, if it is installed.
prefer_java_25() {
    local home homes=(/usr/lib/jvm/*)
    [ -z "${JAVA25_HOME:-}" ] || homes=("$JAVA25_HOME")
    for home in "${homes[@]}"; do
        if grep -qs '^JAVA_VERSION="25[".]' "$home/release"; then
            java_home=$home
            return
        fi
    done
    [ -z "${JAVA25_HOME:-}" ] || fail "JAVA25_HOME is $JAVA25_HOME, which holds no Java 25. Correct or unset it."
    say "NOT TESTED on Java 25, which is not installed. Set JAVA25_HOME if it is elsewhere."
}

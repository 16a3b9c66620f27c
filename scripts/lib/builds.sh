# shellcheck shell=bash
# For the checks that build the project outside the working tree. Sourced, from the repository's root.

source scripts/lib/packages.sh

# The modules that users get, in the order of their dependencies.
# shellcheck disable=SC2034
library_modules=(rdma-native rdma-core-java reactive-transport)

fail() {
    say "$*"
    exit 1
}

# Sets $work to a new folder, which is removed when the script ends.
make_work_folder() {
    work=$(mktemp -d)
    trap 'rm -rf "$work"' EXIT
}

# quietly COMMAND...: shows the command's output only if it fails.
quietly() {
    local output
    output=$("$@" </dev/null 2>&1) || {
        printf '%s\n' "$output" >&2
        fail "this failed in $PWD: $*"
    }
}

# copy_sources FOLDER: the working tree, with its uncommitted changes and without what git ignores.
copy_sources() {
    mkdir -p "$1"
    git ls-files -z --cached --others --exclude-standard |
        tar --create --null --files-from=- --ignore-failed-read |
        tar --extract --directory="$1" --touch --no-same-permissions --no-same-owner
}

# package_in FOLDER [MAVEN-ARGUMENT...]
package_in() (
    cd "$1" && quietly mvn --batch-mode --quiet -Dmaven.test.skip package "${@:2}"
)

# jar_of FOLDER MODULE [CLASSIFIER]
jar_of() {
    local version
    version=$(sed -n '0,/<version>/s:.*<version>\(.*\)</version>.*:\1:p' "$1/pom.xml")
    echo "$1/$2/target/$2-$version${3:+-$3}.jar"
}

# jdk TOOL ARGUMENT...: from the JDK that Maven uses.
jdk() {
    "${JAVA_HOME:+$JAVA_HOME/bin/}$1" "${@:2}"
}

# shellcheck shell=bash
# Installs the Debian packages that a script lacks. Sourced; prints to standard error only.

# In place of timeout(1), whose command would outlive a script that is stopped.
# shellcheck disable=SC2034
time_limit=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/time-limit

say() {
    printf '%s: %s\n' "${0##*/}" "$*" >&2
}

# shout LINE...: for a check that could not run.
shout() {
    local rule='!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!'
    printf '%s\n' '' "$rule" "$@" "$rule" >&2
}

# Tools and headers count however they were installed; other packages must be known to dpkg.
has_package() {
    case $1 in
    default-jdk-headless) [ -x "${JAVA_HOME:-}/bin/javac" ] || command -v javac >/dev/null ;;
    maven) command -v mvn >/dev/null ;;
    gcc | make | clang-format | shellcheck) command -v "$1" >/dev/null ;;
    libc6-dev) [ -f /usr/include/stdio.h ] ;;
    libibverbs-dev) [ -f /usr/include/infiniband/verbs.h ] ;;
    librdmacm-dev) [ -f /usr/include/rdma/rdma_cma.h ] ;;
    *) [[ $(dpkg-query -W -f '${Status}' "$1" 2>/dev/null) == *'ok installed'* ]] ;;
    esac
}

as_root() {
    if [ "$(id -u)" = 0 ]; then
        "$@"
    elif ! command -v sudo >/dev/null; then
        return 1
    elif [ -t 0 ]; then
        sudo "$@"
    else
        sudo --non-interactive "$@"
    fi
}

# require_packages NAME...: installs those that are missing. Where it cannot, it lists them and fails.
require_packages() {
    local name missing=()
    for name in "$@"; do
        has_package "$name" || missing+=("$name")
    done
    [ ${#missing[@]} -gt 0 ] || return 0

    if command -v apt-get >/dev/null && as_root true; then
        say "installing ${missing[*]}"
        # Scripts that run at once take turns, since apt fails on its own locks.
        (
            flock 9
            # One broken package source fails the update, though the others may have all that is needed.
            as_root apt-get -qq update || true
            as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends "${missing[@]}"
        ) 9<"$(command -v apt-get)" >&2 && return 0
    fi
    say "cannot install these missing packages: ${missing[*]}"
    say "as root, run: apt-get install --no-install-recommends ${missing[*]}"
    return 1
}

require_build_packages() {
    require_packages default-jdk-headless maven gcc make libc6-dev libibverbs-dev librdmacm-dev
}

# For the supported machine that this one is not.
require_cross_compiler() {
    if [ "$(uname -m)" = aarch64 ]; then
        require_packages gcc-x86-64-linux-gnu libc6-dev-amd64-cross
    else
        require_packages gcc-aarch64-linux-gnu libc6-dev-arm64-cross
    fi
}

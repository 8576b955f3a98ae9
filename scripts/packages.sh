#!/usr/bin/env bash
# Sourced by the other scripts: installs the Debian or Ubuntu packages that are missing.

# shellcheck disable=SC2034
BUILD_PACKAGES=(build-essential pkg-config libevent-dev libglib2.0-dev libxxhash-dev libssl-dev
    libhiredis-dev libjansson-dev libpq-dev tzdata)

is_installed() {
    [[ $(dpkg-query --show --showformat='${db:Status-Status}\n' "$1" 2>/dev/null) == installed* ]]
}

need_packages() {
    if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian or Ubuntu. Install your system's equivalents of: $*" >&2
        return
    fi

    local package missing=() as_root=()
    for package in "$@"; do
        is_installed "$package" || missing+=("$package")
    done
    ((${#missing[@]})) || return 0

    if ((EUID != 0)); then
        if ! command -v sudo >/dev/null; then
            echo "As root, run: apt-get install ${missing[*]}" >&2
            return 1
        fi
        as_root=(sudo)
    fi
    echo "Installing packages${as_root[*]:+ through sudo}: ${missing[*]}" >&2
    "${as_root[@]}" apt-get update -qq >&2 || echo "Going on with the package lists that are here." >&2
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y \
        --no-install-recommends -o DPkg::Lock::Timeout=300 "${missing[@]}" >/dev/null
}

# need_node_modules [DIRECTORY...]: by default, those of the tests and of the Node.js library.
# shellcheck disable=SC2120
need_node_modules() {
    command -v npm >/dev/null || need_packages nodejs npm
    (($#)) || set -- tests client-lib/node

    local directory
    for directory in "$@"; do
        [[ $directory/node_modules/.package-lock.json -nt $directory/package-lock.json ]] ||
            npm ci --prefix "$directory" --no-audit --no-fund --ignore-scripts
    done
}

# Puts ruff, mypy and the newest redis-py in $PYTHON_TOOLS.
PYTHON_TOOLS=build/python-tools/bin
need_python_tools() {
    mkdir -p build
    {
        flock 9
        [[ build/python-tools/complete -nt scripts/packages.sh ]] && return
        if ! command -v micromamba >/dev/null; then
            echo "Install micromamba and put it on the PATH: ruff, mypy and the newest redis-py come from conda-forge." >&2
            return 1
        fi
        rm -rf build/python-tools
        micromamba create --yes --prefix "$PWD/build/python-tools" --override-channels --channel conda-forge \
            python redis-py ruff=0.16 mypy=2.3 >/dev/null && touch build/python-tools/complete
    } 9>build/python-tools.lock
}

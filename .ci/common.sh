# shellcheck shell=bash
# Shared by the scripts in this folder, which source it.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

fail() {
    echo "error: $*" >&2
    exit 1
}

metadata() {
    cargo metadata --format-version 1 --no-deps | jq -r "$@"
}

# The libraries are the crates that may be published.
libraries() {
    metadata '.packages[] | select(.publish != []) | .name' | sort
}

tools=$PWD/.ci/tools/checks
PATH=$PATH:$tools/bin:$tools-built/bin:$tools-python/bin:$tools-node/node_modules/.bin:/usr/sbin

# Installs a program, unless it is there already.
need() {
    command -v "$1" >/dev/null && return
    echo "Installing $1"
    case $1 in
        jq) install_from_conda jq || install_from_debian jq ;;
        python3) install_from_conda python || install_from_debian python3 ;;
        shellcheck) install_from_conda 'shellcheck=0.11' || install_from_debian shellcheck ;;
        npm) install_from_conda nodejs || install_from_debian npm ;;
        ruff) install_from_conda 'ruff=0.16' || install_from_pypi 'ruff==0.16.*' ;;
        mypy) install_from_conda 'mypy=2.3' || install_from_pypi 'mypy==2.3.*' ;;
        biome) install_from_npm '@biomejs/biome@~2.6' ;;
        mdbook) install_from_conda 'mdbook=0.5' || install_from_source 'mdbook@^0.5' ;;
        cargo-deny) install_from_conda 'cargo-deny=0.19' || install_from_source 'cargo-deny@^0.19' ;;
        lychee) install_from_conda 'lychee=0.23' || install_from_source 'lychee@^0.23' ;;
        ip) install_from_debian iproute2 ;;
        nft) install_from_debian nftables ;;
        chromium | clang | openssl) install_from_debian "$1" ;;
        clang-tidy | cmake | g++ | make | pkg-config | valgrind) install_from_debian "$1" ;;
        cbindgen) cargo install --locked --debug --root "$tools-built" cbindgen@0.29.4 ;;
        iroh-relay) cargo install --root "$tools-built" --features server iroh-relay@1.4.1 ;;
        *) false ;;
    esac || fail "cannot install $1; put it on the PATH and run this again"
}

# Runs a command in a network namespace that has only loopback. Its children end with it.
isolated() {
    need ip
    unshare --map-root-user --net --mount --pid --fork --kill-child --mount-proc \
        sh -c 'mount -t tmpfs none /run && ip link set lo up && exec "$@"' sh "$@"
}

# Makes sure of Rust's standard library for these targets. Without them, micromamba fetches the
# oldest supported Rust and puts it on the PATH, which leaves rustup's alone.
need_targets() {
    local target version prefix packages missing=()
    for target; do
        [[ -d $(rustc --print target-libdir --target "$target") ]] || missing+=("$target")
    done
    ((${#missing[@]})) || return 0
    if ! command -v micromamba >/dev/null; then
        rustup target add "${missing[@]}"
        return
    fi
    version=$(sed -n 's/^rust-version = "\(.*\)"/\1.0/p' Cargo.toml)
    prefix=$PWD/.ci/tools/rust-$version-cross
    if [[ ! -e $prefix/installed ]]; then
        packages=(rust "${all_targets[@]/#/rust-std-}")
        rm -rf "$prefix"
        micromamba create -y -q -p "$prefix" --override-channels -c conda-forge --no-deps \
            "${packages[@]/%/=$version}"
        touch "$prefix/installed"
    fi
    PATH=$prefix/bin:$PATH
}

all_targets=(x86_64-unknown-linux-gnu aarch64-unknown-linux-gnu wasm32-unknown-unknown
    x86_64-pc-windows-msvc aarch64-apple-darwin)

install_from_conda() {
    local verb=create
    [[ -d $tools/conda-meta ]] && verb=install
    command -v micromamba >/dev/null &&
        micromamba "$verb" --yes --quiet --prefix "$tools" --override-channels -c conda-forge "$1"
}

install_from_debian() {
    local as_root=(env)
    ((EUID == 0)) || as_root=(sudo)
    command -v apt-get >/dev/null &&
        "${as_root[@]}" apt-get update -qq &&
        "${as_root[@]}" apt-get install -qq --no-install-recommends "$1"
}

install_from_source() {
    cargo install --locked --root "$tools-built" "$1"
}

install_from_pypi() {
    need python3
    python3 -m venv "$tools-python" && "$tools-python/bin/pip" install --quiet "$1"
}

install_from_npm() {
    need npm
    npm install --silent --no-audit --no-fund --prefix "$tools-node" "$@"
}

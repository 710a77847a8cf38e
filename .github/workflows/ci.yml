name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

env:
  CARGO_INCREMENTAL: 0
  # Pinned, so that a new release's lints don't fail a change that has nothing to do with them.
  RUST: 1.95.0

defaults:
  run:
    shell: bash

jobs:
  checks:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
          # `.ci/run releases` takes the earlier releases from the history.
          fetch-depth: 0
      - run: |
          rustup toolchain install "$RUST" --profile minimal --component clippy,rustfmt
          rustup default "$RUST"
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - uses: Swatinem/rust-cache@v2
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run

  routers-and-browser:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: |
          rustup toolchain install "$RUST" --profile minimal --target wasm32-unknown-unknown
          rustup default "$RUST"
      - uses: Swatinem/rust-cache@v2
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run nat browser

  bevy:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: |
          rustup toolchain install "$RUST" --profile minimal --component clippy,rustfmt
          rustup default "$RUST"
      - uses: Swatinem/rust-cache@v2
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run bevy bevy-window

  wine:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: |
          rustup toolchain install "$RUST" --profile minimal --target x86_64-pc-windows-gnu
          rustup default "$RUST"
      - uses: Swatinem/rust-cache@v2
      - run: .ci/run windows

  c:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: |
          rustup toolchain install "$RUST" --profile minimal
          rustup default "$RUST"
      - uses: Swatinem/rust-cache@v2
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run c

  linux-hashes:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: |
          rustup toolchain install "$RUST" --profile minimal
          rustup default "$RUST"
      - uses: Swatinem/rust-cache@v2
      - run: |
          cargo build --release --locked -p cross-check
          mkdir linux
          target/release/cross-check sweep >linux/sweep.txt
          target/release/cross-check record >linux/match.replay
          target/release/cross-check play <linux/match.replay >linux/play.txt
      - uses: actions/upload-artifact@v4
        with:
          name: linux-hashes
          path: linux

  native:
    needs: linux-hashes
    strategy:
      fail-fast: false
      matrix:
        os: [windows-2025, macos-15]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: |
          rustup toolchain install "$RUST" --profile minimal
          rustup default "$RUST"
      - uses: Swatinem/rust-cache@v2
      - uses: actions/download-artifact@v5
        with:
          name: linux-hashes
          path: linux
      - name: The math and a recorded match give Linux's hashes
        run: |
          cargo build --release --locked -p cross-check
          target/release/cross-check sweep | diff linux/sweep.txt -
          target/release/cross-check play <linux/match.replay | diff -q linux/play.txt -
      # The tests open a thousand sockets, and macOS allows 256 by default.
      - run: |
          if [[ $RUNNER_OS == macOS ]]; then ulimit -n 8192; fi
          cargo test --locked --no-fail-fast
          cargo test-rest --locked --no-fail-fast

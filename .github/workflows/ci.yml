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

jobs:
  # The hosted runners have no GPU but the virtual one on macOS. Linux gets lavapipe from xtask, and Windows has WARP.
  test:
    name: Test on ${{ matrix.os }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
    steps:
      - uses: actions/checkout@v4
      - uses: Swatinem/rust-cache@v2
      - run: cargo xtask test
      - run: cargo xtask test --all
      # The release links DXC in. WARP runs what it makes of every kernel.
      - if: runner.os == 'Windows'
        run: cargo run --locked --features wgpu/static-dxc -- check --quick --families --adapter dx12

  lint:
    name: Lint, simulate, and type-check other targets
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: Swatinem/rust-cache@v2
      - run: cargo fmt --all --check
      - run: cargo clippy --locked --workspace --all-targets -- -D warnings
      - run: cargo doc --locked --no-deps
        env:
          RUSTDOCFLAGS: -D warnings
      - run: cargo xtask api
      - run: cargo xtask simulate --quick
      - run: rustup target add x86_64-pc-windows-msvc aarch64-apple-darwin wasm32-unknown-unknown
      - run: cargo xtask cross

  embedding:
    name: The browser and the package
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: Swatinem/rust-cache@v2
      - uses: mamba-org/setup-micromamba@v2
      - run: rustup target add wasm32-unknown-unknown
      - run: cargo xtask lint
      - run: cargo xtask browser
      - run: cargo xtask package

name: Release

# A tag such as v0.1.0 builds the field kit, which holds the tool, and drafts a release. Started by hand, it only builds.
on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    name: Build for ${{ matrix.target }}
    runs-on: ${{ matrix.os }}
    container: ${{ matrix.container }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        include:
          # An older system in a container, so that the binaries run with older versions of glibc.
          - { os: ubuntu-latest, container: "rust:1-bookworm", target: x86_64-unknown-linux-gnu }
          - { os: ubuntu-24.04-arm, container: "rust:1-bookworm", target: aarch64-unknown-linux-gnu }
          - { os: macos-latest, target: aarch64-apple-darwin }
          - { os: macos-latest, target: x86_64-apple-darwin }
          - { os: windows-latest, target: x86_64-pc-windows-msvc }
    env:
      TARGET: ${{ matrix.target }}
      NAME: ridgepoint-${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup target add "$TARGET"
      - run: cargo xtask kit --target "$TARGET"
      - name: Start the tool, where the runner can
        if: matrix.target != 'x86_64-apple-darwin'
        run: target/kit/"$NAME"/ridgepoint --version
      - name: Check the kernels with the DXC that is shipped
        if: runner.os == 'Windows'
        run: target/kit/"$NAME"/ridgepoint check --quick --families --adapter dx12
      - name: Pack the kit
        run: |
          mkdir dist
          cp README.md "target/kit/$NAME"
          cd target/kit
          if [[ $RUNNER_OS == Windows ]]; then
            7z a "../../dist/$NAME.zip" "$NAME"
          else
            tar -czf "../../dist/$NAME.tar.gz" "$NAME"
          fi
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ env.NAME }}
          path: dist

  draft:
    name: Draft the release
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum ridgepoint-* > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --draft --generate-notes --repo "$GITHUB_REPOSITORY" ./*
        env:
          GH_TOKEN: ${{ github.token }}

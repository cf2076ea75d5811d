# A tag such as v0.3.0 drafts a release with a wheel and an archive for each platform, and their checksums.
name: Release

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
    strategy:
      fail-fast: false
      matrix:
        include:
          - {os: ubuntu-24.04, target: x86_64-unknown-linux-musl}
          - {os: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl}
          - {os: macos-latest, target: aarch64-apple-darwin}
          - {os: macos-15-intel, target: x86_64-apple-darwin}
          - {os: windows-latest, target: x86_64-pc-windows-msvc}
    runs-on: ${{ matrix.os }}
    env:
      TARGET: ${{ matrix.target }}
      # Without this, the TLS library needs an assembler on Windows.
      AWS_LC_SYS_PREBUILT_NASM: "1"
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - if: runner.os == 'Linux'
        run: sudo apt-get update -q && sudo apt-get install -qy musl-tools
      - name: Build the wheel
        run: |
          rustup target add "$TARGET"
          python -m pip install 'maturin>=1.9,<2'
          # A static binary runs under either C library, so its wheel has both tags.
          if [ "$RUNNER_OS" = Linux ]; then
            set -- --compatibility manylinux_2_17 musllinux_1_2
          fi
          maturin build --release --target "$TARGET" --out dist "$@"
      - name: Install it, and run a replay
        run: |
          python -m pip install --no-index --find-links dist burnlatch
          burnlatch replay testdata/plain-and-latched.yaml --series testdata/flapping.csv > replay.txt
          grep '^4 firings from 2026-03-14' replay.txt
      - name: Pack the archive
        run: python .github/scripts/archive.py dist/*.whl "$TARGET"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist

  release:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - name: Check that the tag is the version that was built
        run: ls "burnlatch-${GITHUB_REF_NAME#v}"-*.whl
      - run: sha256sum burnlatch-* > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes "CHANGELOG.md says what is new." burnlatch-* SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}

# Builds the archives, the npm packages and the wheels for Linux and macOS, and publishes nothing.
#
# A program reports the version that its manifests had when it was compiled, and a release writes the
# version only as it runs. So the first job has dispat write the version that is due ahead of time, and
# the others compile with that change. The release checks that it has arrived at the same version.
name: build
on:
  workflow_call:
  workflow_dispatch:
permissions:
  contents: read
env:
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  version:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with: { fetch-depth: 0, persist-credentials: false }
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: cargo build --locked --package dispat --bin dispat
      - name: Write the version that is due
        run: |
          target/debug/dispat autoversion
          target/debug/dispat changelog
          tar -cf target/version.tar CHANGELOG.md Cargo.lock Cargo.toml
      - uses: actions/upload-artifact@v5
        with: { name: version, path: target/version.tar, if-no-files-found: error }

  archive:
    needs: version
    strategy:
      matrix:
        include:
          # A program runs on the glibc that it was built with and on later ones, so these build on an old one.
          - { runner: ubuntu-24.04, container: quay.io/pypa/manylinux_2_28_x86_64 }
          - { runner: ubuntu-24.04-arm, container: quay.io/pypa/manylinux_2_28_aarch64 }
          - { runner: macos-15-intel, container: "" }
          - { runner: macos-15, container: "" }
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    timeout-minutes: 60
    env:
      LIBZ_SYS_STATIC: "1"
      MACOSX_DEPLOYMENT_TARGET: "11.0"
    steps:
      - uses: actions/checkout@v5
        with: { persist-credentials: false }
      - uses: actions/download-artifact@v6
        with: { name: version, path: target }
      - name: Install rustup
        if: matrix.container != ''
        shell: bash
        run: |
          curl --proto =https --silent --show-error --fail --max-time 60 https://sh.rustup.rs | sh -s -- -y --default-toolchain none
          echo "$HOME/.cargo/bin" >>"$GITHUB_PATH"
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - name: Build
        run: |
          tar -xf target/version.tar
          .ci/archive
      - name: Release the sample
        run: DISPAT=$PWD/target/release/dispat docs/examples/sample/run.sh
      - uses: actions/upload-artifact@v5
        with: { name: "archive-${{ matrix.runner }}", path: target/dist, if-no-files-found: error }

  packages:
    needs: archive
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v5
        with: { persist-credentials: false }
      - uses: actions/download-artifact@v6
        with: { pattern: archive-*, merge-multiple: true, path: target/dist }
      - run: packaging/pack.py
      - uses: actions/upload-artifact@v5
        with: { name: dist, path: target/dist, if-no-files-found: error }

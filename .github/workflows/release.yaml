# Releases dispat with dispat, as dispat.yaml says. Start it by hand, on main.
#
# The environment `release` needs the secrets CARGO_REGISTRY_TOKEN, NPM_TOKEN and PYPI_TOKEN.
# After a failure, start a new run: it publishes what is left. Repeating the old run is refused once
# that has pushed its release commit.
name: release
on:
  workflow_dispatch:
permissions: {}
concurrency: release
env:
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  build:
    permissions:
      contents: read
    uses: ./.github/workflows/build.yaml

  release:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    environment: release
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with: { fetch-depth: 0 }
      - uses: actions/download-artifact@v6
        with: { pattern: archive-*, merge-multiple: true, path: target/dist }
      - uses: actions/setup-node@v6
        with: { node-version: 24, registry-url: "https://registry.npmjs.org" }
      - name: Set up
        run: |
          rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
          pipx install 'uv==0.12.*'
          tar -xzf target/dist/dispat-*-linux_amd64.tar.gz -C "$RUNNER_TEMP" --strip-components 1
          git config --global user.name 'github-actions[bot]'
          git config --global user.email 'github-actions[bot]@users.noreply.github.com'
      - name: Release
        # A cancelled job signals only the step's own process, which `exec` makes dispat.
        run: exec "$RUNNER_TEMP/dispat" release --wait 10m
        env:
          CARGO_REGISTRY_TOKEN: ${{ secrets.CARGO_REGISTRY_TOKEN }}
          GITHUB_TOKEN: ${{ github.token }}
          NODE_AUTH_TOKEN: ${{ secrets.NPM_TOKEN }}
          UV_PUBLISH_TOKEN: ${{ secrets.PYPI_TOKEN }}

# A release with two workers, as .github/workflows/release.yaml.
#
# Replace <owner> and <version> by a repository with releases of dispat, and one of them: see docs/guides/installing.md.
# Give both jobs the same version, so that all nodes speak one protocol.
#
# It needs a repository with only a README for the mailbox, and these settings:
#   variable MAILBOX        https://github.com/<owner>/<mailbox>.git
#   secret   MAILBOX_TOKEN  a token that may write to that repository alone
#   secret   POOL_SECRET    a long random text
name: release
on:
  push:
    branches: [main]
permissions: {}
# The workers of one run have the names of the last run's, so runs take turns.
concurrency: release
env:
  MAILBOX: ${{ vars.MAILBOX }}

jobs:
  worker:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        index: [1, 2]
    steps:
      - uses: <owner>/dispat@v<version>
        with: { version: <version> }
      - name: Set up
        run: |
          git config --global "credential.$MAILBOX.helper" '!f() { echo username=x; printenv MAILBOX_TOKEN | sed s/^/password=/; }; f'
      - name: Serve
        run: |
          cat >worker.yaml <<END
          execution: { role: worker, name: "worker-$INDEX", endpoint: "$MAILBOX", secretEnv: POOL_SECRET }
          END
          exec dispat worker --config worker.yaml --idle-timeout 300
        env:
          INDEX: ${{ matrix.index }}
          MAILBOX_TOKEN: ${{ secrets.MAILBOX_TOKEN }}
          POOL_SECRET: ${{ secrets.POOL_SECRET }}

  release:
    runs-on: ubuntu-latest
    permissions:
      contents: write
    outputs:
      released: ${{ steps.release.outputs.released }}
      packages: ${{ steps.release.outputs.packages }}
    steps:
      - uses: actions/checkout@v4
        # The checkout's own token would be sent to the mailbox too.
        with: { fetch-depth: 0, persist-credentials: false }
      - uses: <owner>/dispat@v<version>
        with: { version: <version> }
      - name: Set up
        run: |
          git config --global "credential.$MAILBOX.helper" '!f() { echo username=x; printenv MAILBOX_TOKEN | sed s/^/password=/; }; f'
          git config --global "credential.$(git remote get-url origin).helper" '!f() { echo username=x; printenv GITHUB_TOKEN | sed s/^/password=/; }; f'
          git config --global user.name 'github-actions[bot]'
          git config --global user.email 'github-actions[bot]@users.noreply.github.com'
      - name: Release
        id: release
        # A cancelled job signals only the step's own process, which `exec` makes dispat.
        run: exec dispat release --wait 10m --worker "worker-1=$MAILBOX" --worker "worker-2=$MAILBOX"
        env:
          GITHUB_TOKEN: ${{ github.token }}
          MAILBOX_TOKEN: ${{ secrets.MAILBOX_TOKEN }}
          POOL_SECRET: ${{ secrets.POOL_SECRET }}

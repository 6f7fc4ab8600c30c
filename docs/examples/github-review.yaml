# Releases through a reviewed pull request, as .github/workflows/release.yaml.
#
# Replace <owner> and <version> by a repository with releases of dispat, and one of them: see docs/guides/installing.md.
#
# It needs `review: true` in dispat.yaml, and
# "Allow GitHub Actions to create and approve pull requests" in the repository's settings.
# A pull request that the job's own token opens starts no workflow. If main requires checks, put the
# token of an app or a user in the secret RELEASE_TOKEN.
name: release
on:
  push:
    branches: [main]
permissions: {}
# GitHub drops a run that waits behind another. The next one then releases its merge.
concurrency: release

jobs:
  release:
    runs-on: ubuntu-latest
    permissions:
      contents: write
      pull-requests: write
    env:
      GITHUB_TOKEN: ${{ secrets.RELEASE_TOKEN || github.token }}
    steps:
      - uses: actions/checkout@v4
        with: { fetch-depth: 0, persist-credentials: false }
      - uses: <owner>/dispat@v<version>
        with: { version: <version> }
      - name: Set up
        run: |
          git config --global "credential.$(git remote get-url origin).helper" '!f() { echo username=x; printenv GITHUB_TOKEN | sed s/^/password=/; }; f'
          git config --global user.name 'github-actions[bot]'
          git config --global user.email 'github-actions[bot]@users.noreply.github.com'
      - name: Release what has been merged
        # A cancelled job signals only the step's own process, which `exec` makes dispat.
        run: exec dispat release --wait 10m
      - name: Propose what is left
        # After a failed release too: the next proposal may be what mends it.
        if: ${{ !cancelled() }}
        run: exec dispat propose

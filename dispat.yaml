# dispat's own release: the crates, the archives, the npm packages and the wheels, all at one version.
# They share one tag, which is written once all are published. So if a release fails half way, the next
# one publishes the rest at the same version.
#
# .github/workflows/release.yaml runs it, once the archives of all four platforms are in target/dist.
# Before the first release, make sure that the names are yours on crates.io, npm and PyPI. They are in
# the Cargo manifests, in packaging/npm/*/package.json and in packaging/wheels.py.
versionGroups:
  dispat: { versioning: fixed }
nonPackageScopes: [release, sim, docs, ci, tests, config]
tagFormat: "v{version}"
changelog: { perGroup: true }
# Nothing is published after a provider has failed, even if it has changes of its own.
isBuildWaitingPublish: { build: build, isBlocking: true }
state: { onUnknown: refuse }
run: { allowBranch: main, beforeAll: packAll }
commit: { enabled: true, push: true, include: [Cargo.toml, Cargo.lock] }

custom:
  crate: &crate
    versionGroup: dispat
    autoVersion: { syncLock: lock }
    flow: { publish: publishCrate, verifyPublish: hasCrate }

spaces:
  npm:
    path: packaging/npm
    preset: npm
    versionGroup: dispat
    flow: { checkRights: [npm-rights, ownsNpmName] }
    scripts:
      # The launcher's dependencies are not in the registry yet, and nothing is built with them.
      npm-install: "true"
      npm-build: |
        packed=$(echo "${MANIFEST_NAME#@}" | tr / -)-$DISPAT_NEW_VERSION.tgz
        tar -xzmf "../../../target/dist/$packed" --strip-components 1 --exclude package/package.json

packages:
  core:
    <<: *crate
    path: core
    env: { CRATE: dispat-core }
  adapters:
    <<: *crate
    path: adapters
    dependencies: [core]
    env: { CRATE: dispat-adapters }
  http:
    <<: *crate
    path: adapters/http
    dependencies: [core, adapters]
    env: { CRATE: dispat-http }
  s3:
    <<: *crate
    path: adapters/s3
    dependencies: [core, adapters]
    env: { CRATE: dispat-s3 }
  cli:
    <<: *crate
    path: .
    src: cli
    dependencies: [core, adapters, http, s3]
    env: { CRATE: dispat }
    flow: { build: attachArchives, publish: publishCrate, verifyPublish: hasCrate }
  wheels:
    path: packaging
    versionGroup: dispat
    ignore: [tests/]
    flow: { checkRights: hasPypiToken, publish: publishWheels, verifyPublish: hasWheels }

dependencies:
  wheels: cli
  darwin-arm64: cli
  darwin-x64: cli
  linux-arm64: cli
  linux-x64: cli
  launcher: [darwin-arm64, darwin-x64, linux-arm64, linux-x64]

scripts:
  # It stops the release before anything is published, unless all four programs have reported this version.
  packAll: packaging/pack.py --release "$DISPAT_WORKSPACE_CLI_VERSION"
  lock: cargo update --workspace
  attachArchives: |
    start=$PWD/target/dist/dispat-$DISPAT_NEW_VERSION
    set -- "$start"-linux_* "$start"-darwin_*
    echo "DISPAT_EXPORT_GITHUB=$*" >>"$DISPAT_OUTPUT"
  publishCrate: cargo publish --locked --allow-dirty --package "$CRATE"
  hasCrate: |
    code=$(curl --silent --max-time 60 --user-agent dispat --output /dev/null --write-out '%{http_code}' \
      "https://crates.io/api/v1/crates/$CRATE/$DISPAT_NEW_VERSION")
    case $code in 200) exit 0 ;; 404) exit 1 ;; *) exit 2 ;; esac
  ownsNpmName: |
    owners=$(npm owner ls "$MANIFEST_NAME" 2>&1) ||
      case $owners in *E404*) exit 0 ;; *) echo "$owners" >&2; exit 1 ;; esac
    [ "$owners" != "no admin found" ] || exit 0
    echo "$owners" | cut -d ' ' -f 1 | grep -qxF "$(npm whoami)" ||
      { echo "$MANIFEST_NAME belongs to somebody else on npm; choose another name" >&2; exit 1; }
  hasPypiToken: test -n "$UV_PUBLISH_TOKEN" || { echo "set UV_PUBLISH_TOKEN to a token for PyPI" >&2; exit 1; }
  publishWheels: ./pypi.py publish "$DISPAT_NEW_VERSION"
  hasWheels: ./pypi.py verify "$DISPAT_NEW_VERSION"

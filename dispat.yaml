# dispat's own release: five crates with one version. Each has its own tag, so that a release which
# fails half way is finished by the next.
versionGroups:
  crates: { versioning: fixed }
nonPackageScopes: [release, sim, docs, ci, tests, config]
changelog: { enabled: false }
flow: { publish: publish, verifyPublish: isPublished }
autoVersion: { syncLock: lock }
state: { onUnknown: refuse }
run: { allowBranch: main }
commit: { enabled: true, push: true, include: [Cargo.toml, Cargo.lock] }

packages:
  core:
    path: core
    versionGroup: crates
    env: { CRATE: dispat-core }
  adapters:
    path: adapters
    versionGroup: crates
    dependencies: [core]
    env: { CRATE: dispat-adapters }
  http:
    path: adapters/http
    versionGroup: crates
    dependencies: [core, adapters]
    env: { CRATE: dispat-http }
  s3:
    path: adapters/s3
    versionGroup: crates
    dependencies: [core, adapters]
    env: { CRATE: dispat-s3 }
  cli:
    path: .
    src: cli
    tagFormat: "v{version}"
    versionGroup: crates
    dependencies: [core, adapters, http, s3]
    env: { CRATE: dispat }
    changelog: { enabled: true }
    flow: { build: archive }

scripts:
  lock: cargo update --workspace
  archive: echo "DISPAT_EXPORT_GITHUB=$(.ci/archive)" >>"$DISPAT_OUTPUT"
  publish: cargo publish --locked --allow-dirty --package "$CRATE"
  isPublished: |
    code=$(curl --silent --max-time 60 --user-agent dispat --output /dev/null --write-out '%{http_code}' \
      "https://crates.io/api/v1/crates/$CRATE/$DISPAT_NEW_VERSION")
    case $code in 200) exit 0 ;; 404) exit 1 ;; *) exit 2 ;; esac

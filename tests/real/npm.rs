//! Verdaccio, npm, pnpm, Yarn and Bun, with the configuration that `init --detect` writes.

use std::fs;

use serde_json::{Value, json};

use super::{Server, free_port, output, use_berry};
use crate::init::detect::repository;
use crate::support::Checkout;

const PACKAGES: &[(&str, &str)] = &[
    (".gitignore", "node_modules\n.yarn"),
    ("packages/core/package.json", r#"{"name": "@acme/core", "version": "1.0.0"}"#),
    ("packages/core/index.js", "exports.version = require('./package.json').version"),
    (
        "packages/app/index.js",
        "console.log(require('./package.json').version, require('@acme/core').version)",
    ),
];

/// A registry without an upstream, which every package manager of the sandbox is logged in to.
pub(super) fn registry(repo: &Checkout) -> Server {
    let (sandbox, port) = (repo.sandbox(), free_port());
    let config = "storage: storage\nweb: {enable: false}\nauth: {htpasswd: {file: users, algorithm: sha1}}\n\
                  packages: {'**': {access: $all, publish: $authenticated}}";
    fs::write(repo.shared("verdaccio.yaml"), config).unwrap();
    let listen = ["--config", "verdaccio.yaml", "--listen", &format!("127.0.0.1:{port}")];
    let server = Server::start(sandbox, sandbox.command("verdaccio").args(listen), port);

    let url = format!("http://127.0.0.1:{port}");
    let user =
        ["--silent", "--request", "PUT", "--json", r#"{"name": "acme", "password": "a password"}"#];
    let answer = output(
        sandbox.command("curl").args(user).arg(format!("{url}/-/user/org.couchdb.user:acme")),
    );
    let answer: Value = serde_json::from_str(&answer).unwrap();
    let token = answer["token"].as_str().unwrap();
    let npmrc = format!(
        "registry={url}/\n//127.0.0.1:{port}/:_authToken={token}\n\
         audit=false\nfund=false\nupdate-notifier=false\nfetch-retries=0\n"
    );
    let classic = format!("registry \"{url}\"\ndisable-self-update-check true\n");
    let berry = format!(
        "npmRegistryServer: {url}\nnpmAuthToken: {token}\nunsafeHttpWhitelist: [127.0.0.1]\nenableTelemetry: false\nhttpRetry: 0\n"
    );
    for (file, settings) in [(".npmrc", npmrc), (".yarnrc", classic), (".yarnrc.yml", berry)] {
        fs::write(sandbox.home().join(file), settings).unwrap();
    }
    server
}

fn releases_and_installs(tool: &str, files: &[(&str, &str)]) {
    let repo = repository(&[PACKAGES, files].concat(), &["core@1.0.0", "app@1.0.0"]);
    let (sandbox, server) = (repo.sandbox(), registry(&repo));
    let is_berry = files.iter().any(|(path, _)| *path == BERRY.0);
    if is_berry {
        use_berry(&repo);
    }
    output(sandbox.command(tool).arg("install").current_dir(repo.root()));
    repo.dispat(["init", "--detect"]).succeeds().says(tool);
    // Each upload arrives, and its command fails all the same. Only the registry can tell.
    let mut config: Value = serde_json::from_str(&repo.read("dispat.json")).unwrap();
    let upload = format!(r#"exec {tool}-publish --for="pkg:$DISPAT_PACKAGE" --fallback"#);
    let publish = format!("'{}' {upload} && false", env!("CARGO_BIN_EXE_dispat"));
    config["scripts"] = json!({ "upload-and-fail": publish });
    config["flow"] = json!({
        "publish": "upload-and-fail",
        "verifyPublish": format!("{tool}-verify"),
        "pack": format!("{tool}-pack"),
        "checkRights": format!("{tool}-rights"),
    });
    repo.write("dispat.json", config.to_string());
    repo.commit("feat(core)^!: a new interface");
    repo.push();
    repo.dispat(["release"]).succeeds();
    assert_eq!(repo.git(["status", "--porcelain"]), "");
    let frozen = match tool {
        "npm" => &["ci"][..],
        _ if is_berry => &["install", "--immutable"],
        _ => &["install", "--frozen-lockfile"],
    };
    output(sandbox.command(tool).args(frozen).current_dir(repo.root()));

    let home = repo.shared("user");
    fs::create_dir(&home).unwrap();
    output(sandbox.command("npm").args(["install", "--prefix=.", "@acme/app"]).current_dir(&home));
    let ran = output(sandbox.command("node").arg("node_modules/@acme/app").current_dir(&home));
    assert_eq!(ran, "1.0.1 2.0.0");

    let verify = format!("{tool}-verify");
    let ask = || {
        repo.command(["exec", &verify, "--for=pkg:core", "--fallback"])
            .env("DISPAT_NEW_VERSION", "3.0.0")
            .run()
    };
    ask().exits(1);
    for file in [".npmrc", ".yarnrc.yml"].map(|name| sandbox.home().join(name)) {
        let settings = fs::read_to_string(&file).unwrap();
        let anonymous: Vec<_> = settings.lines().filter(|line| !line.contains("Token")).collect();
        fs::write(file, anonymous.join("\n")).unwrap();
    }
    repo.dispat(["doctor"]).exits(1).says("the credentials cannot publish core");
    drop(server);
    ask().exits(2);
}

#[test]
#[ignore = "needs the programs of .ci/install"]
fn an_npm_workspace_is_published_and_installs() {
    let root = r#"{"name": "top", "private": true, "workspaces": ["packages/*"]}"#;
    let app =
        r#"{"name": "@acme/app", "version": "1.0.0", "dependencies": {"@acme/core": "^1.0.0"}}"#;
    releases_and_installs("npm", &[("package.json", root), ("packages/app/package.json", app)]);
}

#[test]
#[ignore = "needs the programs of .ci/install"]
fn a_pnpm_workspace_is_published_and_installs() {
    for range in ["workspace:^", "workspace:^1.0.0"] {
        let app = json!({ "name": "@acme/app", "version": "1.0.0", "dependencies": { "@acme/core": range } });
        let root = ("pnpm-workspace.yaml", "packages: ['packages/*']");
        releases_and_installs("pnpm", &[root, ("packages/app/package.json", &app.to_string())]);
    }
}

const BERRY: (&str, &str) = (".yarnrc.yml", "");

#[test]
#[ignore = "needs the programs of .ci/install"]
fn yarn_and_bun_workspaces_are_published_and_install() {
    let root = r#"{"name": "top", "private": true, "workspaces": ["packages/*"]}"#;
    for (tool, range, marker) in [
        ("yarn", "^1.0.0", None),
        ("yarn", "workspace:^", Some(BERRY)),
        ("bun", "workspace:*", None),
    ] {
        let app = json!({ "name": "@acme/app", "version": "1.0.0", "dependencies": { "@acme/core": range } });
        let files = [("package.json", root), ("packages/app/package.json", &app.to_string())];
        releases_and_installs(tool, &[&files[..], marker.as_slice()].concat());
    }
}

#[test]
#[ignore = "needs the programs of .ci/install"]
fn npm_and_pnpm_install_a_linked_folder() {
    for tool in ["npm", "pnpm"] {
        let app =
            r#"{"name": "app", "version": "1.0.0", "dependencies": {"@acme/core": "^9.0.0"}}"#;
        let repo = repository(&[PACKAGES, &[("packages/app/package.json", app)]].concat(), &[]);
        let (_server, app) = (registry(&repo), repo.path("packages/app"));
        repo.dispat(["writer", "packages/app/package.json", "--link", "@acme/core=../core"])
            .succeeds();
        output(repo.sandbox().command(tool).arg("install").current_dir(&app));
        assert_eq!(output(repo.sandbox().command("node").arg(app)), "1.0.0 1.0.0");
    }
}

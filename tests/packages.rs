//! What a release under a preset publishes, and what it leaves on the branch. The package manager is a
//! stand-in here, and `real::polyglot` has the real ones.

mod checks;
mod dry_run;
mod files;
mod property;
mod ranges;

use std::fs;

use serde_json::{Value, json};

use crate::support::{Checkout, Dispat, Monorepo, Outcome};

/// npm and pnpm. The lock file is all manifests in a row. A publication keeps every manifest as it is
/// then, since pnpm fills in ranges from those of the siblings.
const TOOL: &str = r#"entry=$SANDBOX/registry/$DISPAT_PACKAGE@$DISPAT_NEW_VERSION
[ ! -e "$SANDBOX/fail-$1" ] && [ ! -e "$SANDBOX/fail-$1-$DISPAT_PACKAGE" ] || { echo ENEEDAUTH; exit 1; }
case $* in
    install*lock*only*) cat packages/*/package.json >"$(ls package-lock.json pnpm-lock.yaml 2>/dev/null)" ;;
    install*) echo install >>"$SANDBOX/journal" ;;
    run*) echo "build ${PWD##*/}" >>"$SANDBOX/journal"; sh build.sh ;;
    pack*) tar -czf "$3/a.tgz" -C .. "${PWD##*/}" ;;
    config*) echo http://127.0.0.1:1 ;;
    view*) [ -d "$entry" ] && echo "$DISPAT_NEW_VERSION" || { echo E404; exit 1; } ;;
    publish*)
        mkdir "$entry" && echo "$*" >"$entry/arguments"
        for file in ../*/package.json; do name=${file%/*}; cp "$file" "$entry/${name#../}"; done ;;
esac"#;

/// A workspace of `tool` whose packages are released at the versions of their `manifests`.
fn workspace(tool: &str, manifests: &[(&str, Value)]) -> Monorepo {
    let mut repo = Monorepo::new().runs_in_a_folder().pushing().file(".gitignore", "dist");
    repo = repo.config(json!({ "discover": [tool], "spaces": null }));
    let mut lock = String::new();
    let mut tags = Vec::new();
    for (name, fields) in manifests {
        let mut manifest = json!({ "name": name, "version": "1.0.0" });
        manifest.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        let text = format!("{manifest}\n");
        lock += &text;
        repo = repo.file(&format!("packages/{name}/package.json"), &text);
        if manifest["private"].is_null() {
            tags.push(format!("{name}@{}", manifest["version"].as_str().unwrap()));
        }
    }
    repo = match tool {
        "pnpm" => {
            repo.file("pnpm-workspace.yaml", "packages: [packages/*]").file("pnpm-lock.yaml", &lock)
        }
        _ => repo
            .file("package.json", r#"{"workspaces": ["packages/*"]}"#)
            .file("package-lock.json", &lock),
    };
    tags.iter().fold(repo, |repo, tag| repo.tag(tag))
}

/// `core`, and `ui` which needs it in `range`.
fn pair(tool: &str, range: &str) -> Monorepo {
    workspace(tool, &[("core", json!({})), ("ui", json!({ "dependencies": { "core": range } }))])
}

/// Prepares `dispat` with the stand-in on its `PATH`.
fn command(repo: &Checkout, args: &[&str]) -> Dispat {
    fs::create_dir_all(repo.shared("registry")).unwrap();
    for tool in ["npm", "pnpm"] {
        repo.write_script(&format!("../bin/{tool}"), TOOL);
    }
    let path = format!("{}:{}", repo.shared("bin").display(), std::env::var("PATH").unwrap());
    repo.command(args).env("PATH", path)
}

fn release(repo: &Checkout) -> Outcome {
    command(repo, &["release"]).run()
}

/// Makes a command of the stand-in fail, as in `publish-core` or `whoami`.
fn fail(repo: &Checkout, what: &str) {
    repo.write(&format!("../fail-{what}"), "");
}

/// The versions that the registry has gained, as `name@version`.
fn published(repo: &Checkout) -> Vec<String> {
    let entries = fs::read_dir(repo.shared("registry")).unwrap();
    let mut names: Vec<_> =
        entries.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

/// The manifest of `package` as it was when `release` was published.
fn at_publication(repo: &Checkout, release: &str, package: &str) -> Value {
    serde_json::from_str(&repo.read(&format!("../registry/{release}/{package}"))).unwrap()
}

/// The manifests on the remote's branch, after asserting that its lock file was made from them.
#[track_caller]
fn on_branch(repo: &Checkout) -> Vec<Value> {
    let origin = repo.origin();
    let files = origin.git(["ls-tree", "-r", "--name-only", "main"]);
    let show = |is_wanted: fn(&&str) -> bool| {
        let names = files.lines().filter(is_wanted).map(|file| format!("main:{file}"));
        origin.git(["show".to_owned()].into_iter().chain(names))
    };
    let manifests = show(|file| file.ends_with("/package.json"));
    assert_eq!(show(|file| file.contains("-lock.")), manifests);
    manifests.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

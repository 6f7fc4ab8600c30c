//! Manifests, in a release and under the commands that read and write them. The formats themselves are
//! tested in the core.

mod cargo;
mod compute;
mod files;
mod release;
mod sweeps;

use serde_json::json;

use crate::support::Monorepo;

const APP: &str = "packages/app/package.json";
const CORE: &str = "packages/core/package.json";

/// `app` at `version`, which needs `core` in `range`.
fn app(version: &str, range: &str) -> String {
    format!(
        r#"{{"name": "@acme/app", "version": "{version}", "dependencies": {{"@acme/core": "{range}"}}}}"#
    )
}

fn core(version: &str) -> String {
    format!(r#"{{"name": "@acme/core", "version": "{version}"}}"#)
}

/// Two npm packages at 1.0.0, of which `app` uses `core`. One task of each kind runs at a time.
fn pair() -> Monorepo {
    Monorepo::new()
        .runs_in_a_folder()
        .file(APP, &app("1.0.0", "workspace:*"))
        .file(CORE, &core("1.0.0"))
        .depends("app", &["core"])
        .config(json!({ "concurrency": 1 }))
        .tag("app@1.0.0")
        .tag("core@1.0.0")
}

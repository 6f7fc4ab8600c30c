//! The presets for Go, uv, Poetry and Cargo, run by those tools.

use std::sync::Mutex;

use regex::Regex;

use crate::init::detect::{CARGO, GO, UV, repository};
use crate::support::Checkout;
use crate::support::web::{OK, Reply, WebServer};

fn configured(files: &[(&str, &str)], tags: &[&str], change: &str) -> Checkout {
    let repo = repository(files, tags);
    repo.dispat(["init", "--detect"]).succeeds();
    repo.commit(change);
    repo.push();
    repo
}

/// A package index that starts without any version, and takes every upload.
fn empty_index() -> WebServer {
    let (uploads, name) = (Mutex::new(Vec::new()), Regex::new(r#"filename="([^"]+)""#).unwrap());
    WebServer::start(move |request| {
        let mut uploads = uploads.lock().unwrap();
        let body = String::from_utf8_lossy(request.body());
        uploads.extend(name.captures_iter(&body).map(|found| found[1].to_owned()));
        let package =
            request.target.trim_end_matches('/').rsplit('/').next().unwrap().replace('-', "_");
        let files: Vec<_> = uploads.iter().filter(|file| file.starts_with(&package)).collect();
        if request.method == "GET" { Reply::Json(200, serde_json::json!(files)) } else { OK }
    })
}

#[test]
#[ignore = "needs the programs of .ci/install"]
fn go_modules_are_built_and_tagged_as_go_expects() {
    let repo = configured(GO, &["lib/v1.0.0"], "feat(lib)^: more");
    let release = repo.command(["release"]).env("GOPROXY", "off").env("GOTOOLCHAIN", "local");
    release.env("GOFLAGS", "-buildvcs=false").run().succeeds();
    assert_eq!(repo.origin().tags(), ["lib/v1.0.0", "lib/v1.1.0", "svc/api/v0.0.1"]);
}

/// Go reads the requirements of every module once an import lies outside the workspace.
#[test]
#[ignore = "needs the programs of .ci/install"]
fn a_merged_proposal_builds_although_it_requires_a_go_module_without_a_tag() {
    let requirements =
        "require (\n\texample.invalid/m/lib v1.0.0\n\texample.invalid/other v1.0.0\n)";
    let manifest = format!(
        "module example.invalid/m/svc/api\n\ngo 1.21\n\n{requirements}\n\nreplace example.invalid/other => ../../other\n"
    );
    let outside = [
        ("svc/api/go.mod", &*manifest),
        ("svc/api/more.go", "package api\n\nimport _ \"example.invalid/other\"\n"),
        ("other/go.mod", "module example.invalid/other\n\ngo 1.21\n"),
        ("other/other.go", "package other\n"),
    ];
    let repo = configured(&[GO, &outside].concat(), &["lib/v1.0.0"], "feat(lib)^: more");
    repo.write("dispat.json", repo.read("dispat.json").replacen('{', r#"{"review": true,"#, 1));
    repo.commit("chore(release): review");
    repo.push();
    repo.dispat(["propose"]).succeeds();
    repo.git(["pull", "--ff-only", "origin", "dispat/proposal/main"]);
    repo.push();
    let release = repo.command(["release"]).env("GOPROXY", "off").env("GOTOOLCHAIN", "local");
    release.env("GOFLAGS", "-buildvcs=false").run().succeeds();
    let released = repo.origin().git(["show", "svc/api/v0.0.1:svc/api/go.mod"]);
    assert!(released.contains("example.invalid/m/lib v1.1.0"), "{released}");
}

#[test]
#[ignore = "needs the programs of .ci/install"]
fn a_uv_workspace_is_built_and_uploaded() {
    let (index, repo) = (empty_index(), configured(UV, &[], "feat(core)^: more"));
    let settings = [
        ("UV_PUBLISH_URL", &*index.url()),
        ("PYPI_URL", &index.url()),
        ("UV_PUBLISH_TOKEN", "none"),
    ];
    let release =
        settings.iter().fold(repo.command(["release"]), |it, (name, value)| it.env(name, value));
    let run = release.env("UV_NO_INDEX", "1").env("UV_PYTHON_DOWNLOADS", "never").run();
    run.succeeds().says("acme_core-2.1.0-py3-none-any.whl").says("acme_app-1.0.1.tar.gz");
    assert_eq!(index.calls().iter().filter(|call| call.starts_with("POST")).count(), 4);
    assert!(repo.read("py/app/pyproject.toml").contains(">=2.1.0"));
    assert_eq!(repo.git(["status", "--porcelain"]), "");
}

#[test]
#[ignore = "compiles"]
fn a_cargo_workspace_is_built_at_its_new_version() {
    let repo = configured(CARGO, &["v0.4.0"], "feat(base)!: more");
    let toolchain = std::path::Path::new(env!("CARGO")).parent().unwrap();
    let path = format!("{}:{}", toolchain.display(), std::env::var("PATH").unwrap());
    repo.dispat(["autoversion"]).succeeds();
    let build =
        repo.command(["run", "cargo-build"]).env("PATH", path).env("CARGO_NET_OFFLINE", "true");
    build.run().succeeds().says("acme v0.5.0");
}

#[test]
#[ignore = "needs the programs of .ci/install"]
fn a_poetry_project_is_built_and_uploaded() {
    let manifest = "[tool.poetry]\nname = 'tool'\nversion = '1.0.0'\n\
                    [build-system]\nrequires = ['poetry-core']\nbuild-backend = 'poetry.core.masonry.api'";
    let files = [("pyproject.toml", manifest), ("tool/__init__.py", ""), (".gitignore", "dist")];
    let (index, repo) = (empty_index(), configured(&files, &["v1.0.0"], "feat(tool): more"));
    let release = repo.command(["release"]).env("PYPI_REPOSITORY", "ours");
    let release = release.env("POETRY_REPOSITORIES_OURS_URL", format!("{}/legacy/", index.url()));
    let release = release.env("POETRY_KEYRING_ENABLED", "false");
    release.run().succeeds().says("tool-1.1.0.tar.gz");
    assert!(index.calls().contains(&"GET /simple/tool/".into()));
    assert_eq!(index.calls().iter().filter(|call| call.starts_with("POST")).count(), 2);
}

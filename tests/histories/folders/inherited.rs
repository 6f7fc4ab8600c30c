//! Entries of `[workspace.dependencies]` and of catalogs.

use serde_json::json;

use super::{due, let_time_pass, partial_clone};
use crate::support::Checkout;

fn cargo_root(repo: &Checkout, dependencies: &str) {
    let members = "[workspace]\nmembers = ['crates/*']\n";
    repo.write("Cargo.toml", format!("{members}[workspace.dependencies]\n{dependencies}\n"));
}

fn add_crate(repo: &Checkout, name: &str, dependency: &str) {
    let package = format!("[package]\nname = '{name}'\nversion = '0.0.0'\n");
    let manifest = format!("{package}[dependencies]\n{dependency}.workspace = true\n");
    repo.write(&format!("crates/{name}/Cargo.toml"), manifest);
    repo.write(&format!("crates/{name}/src/lib.rs"), "");
}

/// The crate `kit` inherits `parser`, and `net` inherits `socket`. Both are released.
fn cargo_workspace() -> Checkout {
    let repo = Checkout::empty();
    repo.write("dispat.json", json!({ "discover": ["cargo"] }).to_string());
    cargo_root(&repo, "parser = '0.4'\nsocket = '1'");
    add_crate(&repo, "kit", "parser");
    add_crate(&repo, "net", "socket");
    repo.commit("feat: start");
    repo.tag("kit@1.0.0");
    repo.tag("net@1.0.0");
    repo
}

#[test]
fn a_workspace_dependency_counts_for_the_crates_that_inherit_it() {
    let repo = cargo_workspace();
    cargo_root(&repo, "# sorted anew\nsocket = { version = \"1\" }\nparser = '0.4'\nunused = '2'");
    repo.commit("feat: tidy up");
    assert_eq!(due(&repo), "");
    cargo_root(&repo, "parser = '0.5'\nsocket = '1'");
    repo.commit("fix: take the patched parser");
    assert_eq!(due(&repo), "kit 1.0.1");
    for filter in ["blob:none", "tree:0"] {
        assert_eq!(due(&partial_clone(&repo, filter)), "kit 1.0.1", "{filter}");
    }
}

#[test]
fn src_and_ignore_do_not_hide_an_inherited_entry() {
    let repo = cargo_workspace();
    let packages = json!({ "kit": { "src": "src" } });
    let config = json!({ "discover": ["cargo"], "ignore": ["*"], "packages": packages });
    repo.write("dispat.json", config.to_string());
    cargo_root(&repo, "parser = '0.5'\nsocket = '2'");
    repo.commit("fix: update");
    assert_eq!(due(&repo), "kit 1.0.1, net 1.0.1");
}

#[test]
fn a_change_is_not_lost_in_a_version_that_does_not_parse() {
    let repo = cargo_workspace();
    cargo_root(&repo, "parser = '0.5\nsocket = '1'");
    repo.commit("feat: take the new parser");
    cargo_root(&repo, "parser = '0.5'\nsocket = '1'");
    repo.commit("chore: close a quote");
    assert_eq!(due(&repo), "kit 1.1.0, net 1.1.0");
}

#[test]
fn a_new_crate_takes_no_change_from_before_its_folder() {
    let repo = cargo_workspace();
    cargo_root(&repo, "parser = '1'\nsocket = '1'");
    repo.commit("feat!: take the stable parser");
    let_time_pass(&repo);
    add_crate(&repo, "young", "parser");
    repo.commit("fix: add a crate");
    assert_eq!(due(&repo), "kit 2.0.0, young 0.0.1");
}

#[test]
fn a_catalog_counts_for_its_heirs_and_for_a_root_package_that_holds_it() {
    let repo = Checkout::empty();
    let catalogs = |react: &str| {
        let catalogs = format!("catalog: {{react: {react}}}\ncatalogs: {{old: {{react: ^17}}}}\n");
        repo.write("pnpm-workspace.yaml", format!("packages: [libs/*]\n{catalogs}"));
    };
    catalogs("^18");
    repo.write("dispat.json", json!({ "discover": ["pnpm"] }).to_string());
    repo.write("package.json", json!({ "name": "app", "version": "1.0.0" }).to_string());
    for (name, range) in [("ui", "catalog:"), ("legacy", "catalog:old")] {
        let manifest =
            json!({ "name": name, "version": "1.0.0", "dependencies": { "react": range } });
        repo.write(&format!("libs/{name}/package.json"), manifest.to_string());
    }
    repo.commit("feat: start");
    for name in ["app", "ui", "legacy"] {
        repo.tag(&format!("{name}@1.0.0"));
    }
    catalogs("^19");
    repo.commit("feat: take React 19");
    assert_eq!(due(&repo), "app 1.1.0, ui 1.1.0");
}

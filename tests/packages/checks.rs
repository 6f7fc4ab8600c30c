//! What is found out before anything is published.

use serde_json::{Value, json};

use super::{command, fail, pair, published, release, workspace};
use crate::support::Monorepo;

#[test]
fn a_package_that_lacks_a_file_which_it_names_is_not_published() {
    let whole = json!({
        "main": "lib/index",
        "exports": { "./*": "./lib/*.js", ".": { "source": "./src/index.ts", "default": "./lib/index.js" } },
    });
    let repo = workspace("npm", &[("core", whole), ("ui", json!({ "bin": { "ui": "./cli.js" } }))]);
    let repo = repo.file("packages/core/lib/index.js", "").commit("fix(core,ui): a").build();
    release(&repo).exits(1).says("the package lacks cli.js");
    assert_eq!(published(&repo), ["core@1.0.1"]);
}

#[test]
fn a_package_waits_for_the_first_release_of_a_sibling_that_its_users_need() {
    let with_new_sibling = |section: &str, config: Value| {
        let repo = workspace("npm", &[("ui", json!({ section: { "tax": "^0.1.0" } }))]);
        let repo = repo.file("packages/tax/package.json", r#"{"name": "tax", "version": "0.1.0"}"#);
        repo.config(config).commit("feat(ui): move the tax rules out").build()
    };
    for (section, config, is_refused) in [
        ("peerDependencies", json!({}), true),
        ("devDependencies", json!({}), false),
        ("optionalDependencies", json!({}), false),
        ("dependencies", json!({ "initials": { "tax": "0.1.0" } }), false),
    ] {
        let codes = with_new_sibling(section, config).command(["status"]).json().run().codes();
        assert_eq!(codes.contains(&"E205".into()), is_refused, "{section}");
    }

    let repo = with_new_sibling("dependencies", json!({}));
    release(&repo).exits(1).says("E205").says("`feat(tax): first release`");
    assert_eq!(published(&repo), [""; 0]);
    repo.git(["commit", "--allow-empty", "--message", "feat(tax): first release"]);
    release(&repo).succeeds();
    assert_eq!(published(&repo), ["tax@0.1.0", "ui@1.1.0"]);
}

#[test]
fn a_version_that_only_initials_vouches_for_is_looked_up_in_the_registry() {
    let repo = workspace("npm", &[("ui", json!({ "dependencies": { "tax": "^0.1.0" } }))]);
    let repo = repo.file("packages/tax/package.json", r#"{"name": "tax", "version": "0.1.0"}"#);
    let repo = repo.config(json!({ "initials": { "tax": "0.1.0" } })).commit("fix(ui): a").build();
    for args in [&["doctor"][..], &["release", "--dry-run"], &["release"]] {
        command(&repo, args).run().exits(1).says("E205").says("the registry lacks the 0.1.0");
    }
    assert_eq!(published(&repo), [""; 0]);
    assert!(!repo.journal().contains(&"build ui".into()));
    repo.write("../registry/tax@0.1.0/by-hand", "");
    release(&repo).succeeds();
    assert_eq!(published(&repo), ["tax@0.1.0", "ui@1.0.1"]);
}

#[test]
fn a_sibling_whose_manifest_is_above_its_tags_cannot_be_asked_for_at_that_version() {
    for (range, is_refused) in [
        ("^1.1.0", true),
        ("workspace:^1.1.0", true),
        ("catalog:", true),
        ("file:../core", true),
        ("^1.0.0", false),
        ("^0.9.0 || ^1.0.0", false),
    ] {
        let settings =
            "packages: [packages/*]\nlinkWorkspacePackages: true\ncatalog: {core: ^1.1.0}";
        let raised = r#"{"name": "core", "version": "1.1.0"}"#;
        let repo = pair("pnpm", range).file("packages/core/package.json", raised);
        let repo = repo.file("pnpm-workspace.yaml", settings);
        let repo = repo.commit("fix(ui): a").build();
        let status = repo.dispat(["status"]);
        if is_refused {
            status.exits(1).says("E205").says("'Release-As: 1.1.0'");
        } else {
            status.succeeds();
        }
    }
}

#[test]
fn a_go_module_needs_a_tag_of_its_sibling_unless_it_requires_a_commit() {
    for (required, codes) in [
        ("v0.0.0", &["E205"][..]),
        ("v0.0.0-00010101000000-000000000000", &["E205"]),
        ("v0.0.0-20260102150405-4f2a91c0d3e1", &[]),
    ] {
        let api = format!(
            "module a.test/api\nrequire a.test/kit {required}\nreplace a.test/kit => ../kit\n"
        );
        let repo = Monorepo::new().file("api/go.mod", &api).file("kit/go.mod", "module a.test/kit");
        let repo = repo.config(json!({ "discover": ["go"], "spaces": null })).pushing();
        let repo = repo.commit("chore: start").commit("feat(api): orders").build();
        assert_eq!(repo.command(["status"]).json().run().codes(), codes, "{required}");
    }
}

#[test]
fn credentials_that_one_package_lacks_refuse_the_release_and_the_doctor_says_so() {
    let repo = pair("npm", "*").commit("fix(core,ui): a").build();
    command(&repo, &["doctor"]).run().succeeds().says("ok    credentials for the registries");
    fail(&repo, "whoami-ui");
    command(&repo, &["doctor"]).run().exits(1).says("the credentials cannot publish ui");
    release(&repo).exits(1).says("E355");
    assert_eq!((published(&repo), repo.journal()), (Vec::new(), Vec::new()));
}

#[test]
fn the_doctor_sees_a_tag_that_stands_in_the_way() {
    let repo = Monorepo::new().package("ui").commit("feat(ui): tabs").tag("ui@0.1.0/notes").build();
    repo.dispat(["doctor"]).exits(1).says("FAIL  the release that is due");
}

#[test]
fn a_backport_leaves_latest_alone_even_if_the_clone_lacks_the_later_tag() {
    let repo = pair("npm", "*").build();
    repo.git(["push", "origin", "HEAD:refs/heads/1.x"]);
    repo.change("core", "feat(core)!: two");
    release(&repo).succeeds();
    let old = repo.clone_with("old", &["--no-local", "--single-branch", "--branch=1.x"]);
    old.change("core", "fix(core): old");
    release(&old).succeeds();
    let arguments = |version| repo.read(&format!("../registry/core@{version}/arguments"));
    assert_eq!(
        ["2.0.0", "1.0.1"].map(arguments),
        ["publish --tag latest\n", "publish --tag release-1.x\n"]
    );
}

#[test]
fn a_consumer_waits_until_the_registry_shows_its_provider() {
    // The first question is the one before the upload, and the index lags for one more.
    let verify = r#"echo $DISPAT_PACKAGE >>"$SANDBOX/asked"; [ "$(grep -c $DISPAT_PACKAGE "$SANDBOX/asked")" -gt 2 ]"#;
    let repo = pair("npm", "*").script("npm-verify", verify).config(json!({ "concurrency": 1 }));
    let repo = repo.commit("fix(core,ui): a").build();
    release(&repo).succeeds().never_says("W354");
    assert_eq!(repo.read("../asked"), "core\nui\ncore\ncore\n");
}

#[test]
fn a_version_that_would_not_arrive_or_be_accepted_is_refused_in_the_plan() {
    let status = |file: &str, text: &str, config: Value, commit: &str| {
        let repo = Monorepo::new().file(&format!("packages/kit/{file}"), text).tag("kit@1.0.0");
        let repo = repo.config(json!({ "autoVersion": { "enabled": true } })).config(config);
        repo.commit(commit).build().command(["status"]).json().run().codes()
    };
    let dynamic = "[project]\nname = 'kit'\ndynamic = ['version']";
    let by_script = json!({ "scripts": { "build": "make V=$DISPAT_NEW_VERSION" }, "flow": { "build": "build" } });
    let go = json!({ "packages": { "kit": { "preset": "go", "tagFormat": "kit@{version}" } } });
    assert_eq!(status("pyproject.toml", dynamic, json!({}), "fix(kit): a"), ["E203"]);
    assert_eq!(status("mix.exs", "", json!({}), "fix(kit): a"), ["E203"]);
    assert_eq!(status("mix.exs", "", by_script, "fix(kit): a"), [""; 0]);
    let project = "[project]\nname = 'kit'\nversion = '1.0.0'";
    assert_eq!(status("pyproject.toml", project, json!({}), "fix(kit)%next: a"), ["E204"]);
    assert_eq!(status("pyproject.toml", project, json!({}), "fix(kit)%rc: a"), [""; 0]);
    assert_eq!(status("go.mod", "module a.test/kit", go.clone(), "fix(kit)!: a"), ["E204"]);
    assert_eq!(status("go.mod", "module a.test/kit/v2", go, "fix(kit)!: a"), [""; 0]);
}

#[test]
fn config_prints_what_a_preset_and_the_keys_come_to() {
    let repo = pair("pnpm", "workspace:^").script("pnpm-build", "make").build();
    let all: Value =
        serde_json::from_str(&repo.dispat(["config", "ui"]).succeeds().stdout).unwrap();
    let shown = ["/preset", "/dependencies/0", "/flow/build/0", "/autoVersion/range"];
    assert_eq!(shown.map(|it| all["ui"].pointer(it).unwrap()), ["pnpm", "core", "make", "keep"]);
}

//! A package keeps its pending commits when its folder moves.

use std::fs;

use serde_json::{Map, Value, json};

use super::{due, git, let_time_pass, merge, partial_clone};
use crate::fleet::Fleet;
use crate::support::Checkout;

/// Says where the packages are, as `name=folder`.
fn configure(repo: &Checkout, packages: &str) {
    let entry = |(name, path): (&str, &str)| (name.to_owned(), json!({ "path": path }));
    let packages: Map<String, Value> =
        packages.split(' ').filter_map(|it| it.split_once('=')).map(entry).collect();
    repo.write("dispat.json", json!({ "packages": packages }).to_string());
}

fn create(repo: &Checkout, name: &str, folder: &str) {
    repo.write(&format!("{folder}/package.json"), format!("{:#}\n", json!({ "name": name })));
    for file in ["index.js", "src/model.js"] {
        repo.write(&format!("{folder}/{file}"), format!("// This is the file {file} of {name}.\n"));
    }
}

/// A repository with these packages, each released as 1.0.0.
fn released(packages: &str) -> Checkout {
    let repo = Checkout::empty();
    let each = || packages.split(' ').filter_map(|it| it.split_once('='));
    configure(&repo, packages);
    each().for_each(|(name, folder)| create(&repo, name, folder));
    repo.commit("feat: start");
    each().for_each(|(name, _)| repo.tag(&format!("{name}@1.0.0")));
    repo
}

fn append(repo: &Checkout, file: &str) {
    repo.write(file, repo.read(file) + "\n");
}

fn edit(repo: &Checkout, file: &str, message: &str) {
    append(repo, file);
    repo.commit(message);
}

/// Commits the moves, each `from>to`, in a commit whose files the plan does not ask for.
fn relocate(repo: &Checkout, moves: &str, packages: &str) {
    for (from, to) in moves.split(' ').filter_map(|it| it.split_once('>')) {
        fs::create_dir_all(repo.path(to).parent().unwrap()).unwrap();
        repo.git(["mv", from, to]);
    }
    configure(repo, packages);
    repo.commit("chore(release): move");
}

#[test]
fn commits_count_through_several_moves_however_long_ago() {
    let repo = released("core=a/core ui=a/ui");
    edit(&repo, "a/core/index.js", "feat!: drop callbacks");
    relocate(&repo, "a>b", "core=b/core ui=b/ui");
    edit(&repo, "b/ui/index.js", "feat: tabs");
    relocate(&repo, "b/core>engine b/ui>c/d/ui", "core=engine ui=c/d/ui");
    assert_eq!(due(&repo), "core 2.0.0, ui 1.1.0");
    let_time_pass(&repo);
    assert_eq!(due(&repo), "core 2.0.0, ui 1.1.0");
}

#[test]
fn a_move_that_was_undone_loses_nothing() {
    let repo = released("core=core");
    relocate(&repo, "core>trial", "core=trial");
    edit(&repo, "trial/index.js", "feat: streams");
    relocate(&repo, "trial>core", "core=core");
    assert_eq!(due(&repo), "core 1.1.0");
}

#[test]
fn a_move_may_edit_every_file_also_in_a_partial_clone() {
    let repo = released("core=old");
    edit(&repo, "old/index.js", "feat!: drop callbacks");
    for file in ["old/index.js", "old/src/model.js"] {
        repo.write(file, repo.read(file) + "// moved\n");
    }
    repo.write("old/package.json", r#"{"name": "@acme/core"}"#);
    relocate(&repo, "old>new", "core=new");
    assert_eq!(due(&repo), "core 2.0.0");
    for filter in ["blob:none", "tree:0", "tree:1"] {
        assert_eq!(due(&partial_clone(&repo, filter)), "core 2.0.0", "{filter}");
    }
}

#[test]
fn a_plain_move_needs_no_remote_in_a_blobless_clone() {
    let repo = released("core=old");
    edit(&repo, "old/index.js", "feat: streams");
    relocate(&repo, "old>new", "core=new");
    edit(&repo, "new/package.json", "fix: exports");
    let clone = partial_clone(&repo, "blob:none");
    fs::remove_dir_all(repo.origin().root()).unwrap();
    assert_eq!(due(&clone), "core 1.1.0");
}

#[test]
fn a_move_and_a_change_may_be_on_either_side_of_a_merge() {
    for (moving, changing) in [("side", "main"), ("main", "side")] {
        let repo = released("core=old ui=ui");
        git(&repo, "branch side");
        repo.git(["switch", changing]);
        edit(&repo, "old/index.js", "feat: streams");
        repo.git(["switch", moving]);
        relocate(&repo, "old>new", "core=new ui=ui");
        git(&repo, "switch main");
        merge(&repo, "side");
        assert_eq!(due(&repo), "core 1.1.0", "moved on {moving}");
    }
}

#[test]
fn a_branch_from_before_a_released_move_counts() {
    let repo = released("core=old");
    git(&repo, "switch --create side");
    edit(&repo, "old/index.js", "feat: streams");
    git(&repo, "switch main");
    relocate(&repo, "old>new", "core=new");
    repo.tag("core@1.0.1");
    merge(&repo, "side");
    assert_eq!(due(&repo), "core 1.1.0");
}

#[test]
fn a_package_moves_from_the_root_into_a_folder() {
    let repo = released("core=.");
    edit(&repo, "src/model.js", "feat!: drop callbacks");
    repo.write("packages/core/package.json", repo.read("package.json"));
    repo.write("package.json", r#"{"name": "tools", "private": true}"#);
    relocate(&repo, "src>packages/core/src", "core=packages/core tools=.");
    assert_eq!(due(&repo), "core 2.0.0");
}

#[test]
fn a_package_moves_from_a_folder_into_the_root() {
    let repo = released("core=packages/core");
    repo.write("README.md", "");
    repo.commit("feat!: describe the repository");
    edit(&repo, "packages/core/index.js", "fix: a message");
    let moves = ["package.json", "index.js", "src"].map(|it| format!("packages/core/{it}>{it}"));
    relocate(&repo, &moves.join(" "), "core=.");
    assert_eq!(due(&repo), "core 1.0.1");
    let_time_pass(&repo);
    assert_eq!(due(&repo), "core 1.0.1");
}

#[test]
fn old_commits_stay_with_the_package_that_had_the_folder() {
    for moves in [&["x>z", "y>x"][..], &["x>z y>x"]] {
        let repo = released("a=x b=y");
        edit(&repo, "x/index.js", "feat!: for a");
        edit(&repo, "y/index.js", "fix: for b");
        for step in moves {
            relocate(&repo, step, "a=z b=x");
        }
        assert_eq!(due(&repo), "a 2.0.0, b 1.0.1", "{moves:?}");
    }
}

#[test]
fn two_packages_may_swap_their_folders_in_one_commit() {
    let repo = released("a=x b=y");
    edit(&repo, "x/index.js", "feat!: for a");
    relocate(&repo, "x>z y>x z>y", "a=y b=x");
    assert_eq!(due(&repo), "a 2.0.0");
    let_time_pass(&repo);
    assert_eq!(due(&repo), "a 2.0.0");
}

#[test]
fn a_new_package_in_a_vacated_folder_takes_no_old_commits() {
    let repo = released("a=x");
    edit(&repo, "x/index.js", "feat!: for a");
    relocate(&repo, "x>y", "a=y");
    create(&repo, "b", "x");
    configure(&repo, "a=y b=x");
    repo.commit("fix(b): start");
    assert_eq!(due(&repo), "a 2.0.0, b 0.0.1");
}

#[test]
fn a_move_may_take_two_commits_in_either_order() {
    for copies_first in [true, false] {
        let repo = released("a=x b=z");
        edit(&repo, "x/index.js", "feat: tabs");
        let add = || {
            create(&repo, "a", "y");
            configure(&repo, "a=y b=z");
            repo.commit("chore(release): add the new folder");
        };
        let remove = || {
            git(&repo, "rm -r x");
            repo.commit("chore(release): remove the old folder");
        };
        if copies_first {
            add();
            remove();
        } else {
            remove();
            add();
        }
        assert_eq!(due(&repo), "a 1.1.0");
        let_time_pass(&repo);
        assert_eq!(due(&repo), "a 1.1.0");
    }
}

#[test]
fn a_copy_is_no_move() {
    let repo = released("a=x");
    edit(&repo, "x/index.js", "feat!: for a");
    for file in ["package.json", "index.js", "src/model.js"] {
        repo.write(&format!("y/{file}"), repo.read(&format!("x/{file}")));
    }
    configure(&repo, "a=x b=y");
    repo.commit("fix(b): start from a copy");
    assert_eq!(due(&repo), "a 2.0.0, b 0.0.1");
}

#[test]
fn files_that_are_split_off_or_taken_in_move_no_package() {
    let repo = released("a=x");
    create(&repo, "loose", "loose");
    repo.commit("feat!: outside the packages");
    edit(&repo, "x/src/model.js", "feat: for a");
    repo.write("y/package.json", r#"{"name": "b"}"#);
    git(&repo, "mv x/src y/src");
    configure(&repo, "a=x b=y");
    repo.commit("fix(b): split off");
    append(&repo, "x/package.json");
    git(&repo, "rm loose/package.json");
    relocate(&repo, "loose/src>x/src", "a=x b=y");
    assert_eq!(due(&repo), "a 1.1.0, b 0.0.1");
}

#[test]
fn src_and_ignore_apply_in_the_former_folder() {
    let repo = released("core=old");
    repo.write("old/src/notes.md", "");
    repo.commit("feat!: ignored");
    edit(&repo, "old/index.js", "feat: outside src");
    edit(&repo, "old/src/model.js", "fix: counted");
    relocate(&repo, "old>new", "");
    let core = json!({ "path": "new", "src": "src", "ignore": ["*.md"] });
    repo.write("dispat.json", json!({ "packages": { "core": core } }).to_string());
    assert_eq!(due(&repo), "core 1.0.1");
}

#[test]
fn the_whole_workspace_may_move_into_a_folder() {
    let repo = released("core=core");
    edit(&repo, "core/index.js", "feat: streams");
    relocate(&repo, "core>js/core", "core=js/core");
    repo.write("js/dispat.json", json!({ "packages": { "core": { "path": "core" } } }).to_string());
    git(&repo, "rm dispat.json");
    let status = repo.command(["status"]).in_dir("js").json().run();
    assert_eq!(status.succeeds().event("● changed")["version"], "1.0.0 -> 1.1.0");
}

#[test]
fn since_selects_a_package_for_a_change_in_its_former_folder() {
    let repo = released("core=old ui=ui");
    edit(&repo, "old/index.js", "docs: a comment");
    relocate(&repo, "old>new", "core=new ui=ui");
    let mut config: Value = serde_json::from_str(&repo.read("dispat.json")).unwrap();
    config["scripts"] = json!({ "greet": "echo hello from $DISPAT_PACKAGE" });
    repo.write("dispat.json", config.to_string());
    let run = repo.dispat(["run", "greet", "--since", "HEAD~2"]);
    run.succeeds().says("hello from core").never_says("hello from ui");
}

#[test]
fn a_package_may_move_within_its_repository_of_a_fleet() {
    let fleet = Fleet::with(json!({}), json!({}));
    fleet.web.change("shop", "feat!: a new cart");
    git(&fleet.web, "mv packages apps");
    fleet
        .web
        .write("dispat.json", fleet.web.read("dispat.json").replace("\"packages\"", "\"apps\""));
    fleet.web.commit("chore(release): move");
    fleet.commit("build: move the pins");
    assert_eq!(due(&fleet), "core 0.1.0, shop 1.0.0");
}

#[test]
fn a_package_that_is_a_submodule_may_move() {
    let repo = Checkout::empty();
    let pin = |folder: &str, digit: &str, message: &str| {
        fs::create_dir_all(repo.path(folder)).unwrap();
        configure(&repo, &format!("core={folder}"));
        git(&repo, &format!("update-index --add --cacheinfo 160000,{},{folder}", digit.repeat(40)));
        repo.commit(message);
    };
    pin("old/core", "1", "feat: start");
    repo.tag("core@1.0.0");
    pin("old/core", "2", "feat: streams");
    fs::remove_dir_all(repo.path("old")).unwrap();
    pin("new/core", "3", "chore(release): move");
    assert_eq!(due(&repo), "core 1.1.0");
}

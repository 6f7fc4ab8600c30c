//! Repositories as users have them. However one is stored, the same history gives the same plan.

use std::fs;
use std::path::Path;

use crate::support::{Checkout, Monorepo, Outcome};

/// What [`monorepo`] is due.
const DUE: [&str; 2] = ["api 1.0.0 -> 1.0.1", "ui 1.0.0 -> 1.1.0"];

/// Its plan takes tags of both kinds, a written scope and the files of a commit.
fn monorepo() -> Checkout {
    let repo = Monorepo::new()
        .packages(["api", "docs", "ui"])
        .change("docs", "feat: guide")
        .tag("docs@1.0.0")
        .tag("ui@1.0.0")
        .build();
    repo.git(["tag", "api@1.0.0"]);
    repo.change("ui", "feat: tabs");
    repo.change("api", "fix(api): timeout");
    repo.push();
    repo
}

/// Each package that the run would release, with its versions.
#[track_caller]
fn releases(status: &Outcome) -> Vec<String> {
    let changed = status.succeeds().events_with("message", "● changed");
    let text = |event: &serde_json::Value, field: &str| event[field].as_str().unwrap().to_owned();
    changed.iter().map(|it| format!("{} {}", text(it, "package"), text(it, "version"))).collect()
}

fn status(repo: &Checkout) -> Outcome {
    repo.command(["status"]).json().run()
}

fn partial_clone(repo: &Checkout, name: &str, filter: &str) -> Checkout {
    repo.origin().git(["config", "uploadpack.allowFilter", "true"]);
    let clone = repo.clone_with(name, &["--no-local", &format!("--filter={filter}")]);
    let objects = clone.git(["rev-list", "--objects", "--missing=print", "HEAD"]);
    assert!(objects.contains('?'), "{filter} left nothing out");
    clone
}

fn take_origin_away(repo: &Checkout) {
    fs::remove_dir_all(repo.origin().root()).unwrap();
}

#[test]
fn loose_packed_and_borrowed_objects_give_one_plan() {
    let repo = monorepo();
    assert_eq!(releases(&status(&repo)), DUE);
    repo.git(["gc", "--aggressive"]);
    repo.git(["multi-pack-index", "write"]);
    assert_eq!(releases(&status(&repo)), DUE);
    repo.origin().git(["gc"]);
    assert_eq!(releases(&status(&repo.clone_with("borrower", &["--shared"]))), DUE);
}

#[test]
fn planning_writes_nothing() {
    fn files(path: &Path) -> Vec<(String, std::time::SystemTime)> {
        let own = (path.display().to_string(), path.metadata().unwrap().modified().unwrap());
        let children = fs::read_dir(path).into_iter().flatten();
        children.flat_map(|child| files(&child.unwrap().path())).chain([own]).collect()
    }
    let repo = monorepo();
    let before = files(repo.root());
    assert_eq!(releases(&status(&repo)), DUE);
    assert_eq!(files(repo.root()), before);
    assert!(!repo.state_dir().exists());
}

#[test]
fn a_linked_worktree_plans_its_own_head() {
    let repo = monorepo();
    repo.git(["worktree", "add", "-b", "earlier", "../linked", "HEAD~"]);
    let linked = repo.command(["status"]).in_dir("../linked").json().run();
    assert_eq!(releases(&linked), ["ui 1.0.0 -> 1.1.0"]);
    assert_eq!(releases(&status(&repo)), DUE);
}

#[test]
fn a_detached_head_ignores_the_commits_ahead_of_it_until_they_are_released() {
    let repo = monorepo();
    repo.git(["checkout", "--detach", "HEAD~"]);
    assert_eq!(releases(&status(&repo)), ["ui 1.0.0 -> 1.1.0"]);
    repo.git(["tag", "ui@1.1.0", "main"]);
    assert_eq!(releases(&status(&repo)), [""; 0]);
}

#[test]
fn a_sha256_repository_plans_and_names_commits_by_their_long_ids() {
    let repo = monorepo();
    let export = repo.sandbox().path().join("export");
    fs::write(&export, repo.git(["fast-export", "--branches", "--tags"]) + "\n").unwrap();
    fs::remove_dir_all(repo.path(".git")).unwrap();
    repo.git(["init", "--object-format=sha256"]);
    let mut import = repo.git_command();
    import.args(["fast-import", "--quiet"]).stdin(fs::File::open(export).unwrap());
    assert!(import.status().unwrap().success());
    assert_eq!(releases(&status(&repo)), DUE);

    let tabs = repo.commit_of("HEAD~");
    assert_eq!(tabs.len(), 64);
    repo.commit(&format!("fix(ui): tabs\n\nEdits: {tabs}"));
    assert_eq!(releases(&status(&repo)), ["api 1.0.0 -> 1.0.1", "ui 1.0.0 -> 1.0.1"]);
}

#[test]
fn refs_in_a_reftable_are_read() {
    let repo = monorepo();
    let mut probe = repo.git_command();
    let probe = probe.args(["init", "--ref-format=reftable", "../probe"]).output().unwrap();
    // Before 2.45, git knows no such option, and no user of it has such a repository.
    if probe.status.code() == Some(129) {
        return;
    }
    let clone = repo.clone_with("reftable", &["--ref-format=reftable"]);
    assert!(clone.path(".git/reftable").is_dir());
    assert_eq!(releases(&status(&clone)), DUE);
}

#[test]
fn a_blobless_clone_plans_without_its_remote() {
    let clone = partial_clone(&monorepo(), "blobless", "blob:none");
    take_origin_away(&clone);
    assert_eq!(releases(&status(&clone)), DUE);
}

#[test]
fn a_treeless_clone_fetches_the_trees_it_lacks_in_one_request() {
    let repo = monorepo();
    for step in 0..5 {
        repo.change("docs", &format!("chore: step {step}"));
    }
    repo.push();
    for filter in ["tree:0", "tree:1"] {
        let clone = partial_clone(&repo, &filter.replace(':', "-"), filter);
        clone.write_script(".git/serve", "echo >> \"$0.requests\"; exec git upload-pack \"$@\"");
        clone.git([
            "config",
            "remote.origin.uploadpack",
            clone.path(".git/serve").to_str().unwrap(),
        ]);
        let before = (clone.read(".git/config"), clone.git(["for-each-ref"]));
        for _ in 0..2 {
            assert_eq!(releases(&status(&clone)), DUE);
            assert_eq!(clone.read(".git/serve.requests"), "\n");
        }
        assert_eq!((clone.read(".git/config"), clone.git(["for-each-ref"])), before);
    }
}

#[test]
fn a_treeless_clone_without_its_remote_is_refused_and_not_planned_short() {
    let clone = partial_clone(&monorepo(), "treeless", "tree:0");
    take_origin_away(&clone);
    status(&clone).exits(1).says("--filter=blob:none").never_says("release plan ready");
}

#[test]
fn a_shallow_clone_is_refused_with_the_command_that_fixes_it() {
    let clone = monorepo().clone_with("shallow", &["--no-local", "--depth=2"]);
    let refusal = status(&clone);
    assert_eq!(refusal.exits(1).says("git fetch --unshallow --tags").codes(), ["E196"]);
    clone.git(["fetch", "--unshallow", "--tags"]);
    assert_eq!(releases(&status(&clone)), DUE);
}

#[test]
fn grafts_are_refused_until_they_are_replace_refs() {
    let repo = monorepo();
    let without_tabs = format!("{} {}\n", repo.commit_of("HEAD"), repo.commit_of("HEAD~2"));
    repo.write(".git/info/grafts", without_tabs);
    let refusal = status(&repo);
    assert_eq!(refusal.exits(1).says("git replace --convert-graft-file").codes(), ["E196"]);
    repo.git(["replace", "--convert-graft-file"]);
    assert_eq!(releases(&status(&repo)), ["api 1.0.0 -> 1.0.1"]);
}

#[test]
fn a_repository_without_commits_has_nothing_to_release() {
    let repo = Checkout::empty();
    repo.write("dispat.json", r#"{"spaces": {"libs": {"path": "packages"}}}"#);
    repo.write("packages/ui/source.txt", "");
    assert_eq!(status(&repo).succeeds().event("unchanged")["version"], "0.0.0");
    repo.commit("feat: start");
    assert_eq!(releases(&status(&repo)), ["ui 0.0.0 -> 0.1.0"]);
}

#[test]
fn an_octopus_merge_brings_every_branch_and_changes_what_its_first_parent_lacks() {
    let repo = Monorepo::new().packages(["a", "b", "c", "d"]).build();
    for (package, message) in [("a", "feat!: a"), ("b", "chore: b"), ("c", "feat: c")] {
        repo.git(["switch", "--create", package, "main"]);
        repo.change(package, message);
    }
    repo.git(["switch", "main"]);
    repo.change("d", "chore: d");
    repo.git(["merge", "--message", "fix: merge", "a", "b", "c"]);
    assert_eq!(repo.commit_of("HEAD^4"), repo.commit_of("c"));
    let expected = ["a 0.0.0 -> 1.0.0", "b 0.0.0 -> 0.0.1", "c 0.0.0 -> 0.1.0"];
    assert_eq!(releases(&status(&repo)), expected);
}

#[test]
fn a_message_is_read_in_the_encoding_that_its_commit_names() {
    let repo = Monorepo::new().packages(["café", "日"]).build();
    let commit = |encoding: &str, message: &[u8]| {
        repo.write(".git/message", message);
        repo.git(["config", "i18n.commitEncoding", encoding]);
        repo.git(["commit", "--allow-empty", "--file=.git/message"]);
    };
    commit("ISO-8859-1", b"fix(caf\xe9): accents");
    commit("Shift_JIS", b"feat(\x93\xfa): days");
    commit("unheard-of", b"feat(caf\xe9)!: unreadable");
    let outcome = status(&repo);
    assert_eq!(releases(&outcome), ["café 0.0.0 -> 0.0.1", "日 0.0.0 -> 0.1.0"]);
    assert_eq!(outcome.codes(), ["W131"], "its scope, as read, names no package");
}

#[test]
fn a_move_counts_for_both_packages_and_a_submodule_for_its_own() {
    let repo =
        Monorepo::new().packages(["from", "host", "to"]).file("packages/from/é b", "x").build();
    repo.git(["mv", "packages/from/é b", "packages/to"]);
    repo.commit("fix: move");
    let link = format!("160000,{},packages/host/vendor", "1".repeat(40));
    repo.git(["update-index", "--add", "--cacheinfo", &link]);
    repo.git(["commit", "--message", "feat: vendor"]);
    let expected = ["from 0.0.0 -> 0.0.1", "host 0.0.0 -> 0.1.0", "to 0.0.0 -> 0.0.1"];
    assert_eq!(releases(&status(&repo)), expected);
}

#[test]
fn damage_is_reported_and_never_read_as_an_absence() {
    let repo = monorepo();
    repo.write(".git/refs/tags/ui@1.0.0", "rubbish\n");
    status(&repo).exits(1).says("git fsck").never_says("release plan ready");

    let clone = repo.clone_with("packed", &["--no-local"]);
    let mut packs =
        fs::read_dir(clone.path(".git/objects/pack")).unwrap().map(|it| it.unwrap().path());
    let pack = packs.find(|path| path.extension().unwrap() == "pack").unwrap();
    let mut bytes = fs::read(&pack).unwrap();
    bytes[40..200].fill(0xff);
    fs::remove_file(&pack).unwrap();
    fs::write(pack, bytes).unwrap();
    status(&clone).exits(1).says("git fsck").never_says("release plan ready");
}

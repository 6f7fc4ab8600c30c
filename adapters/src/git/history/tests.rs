//! What is loaded, held against what git itself prints.

use std::collections::BTreeSet;
use std::sync::Arc;

use dispat_core::base::RepoPath;
use dispat_core::model::history::{CommitIndex, Unreleased};
use dispat_core::model::workspace::{IgnoreLayer, IgnorePattern, Package, Workspace};

use super::Read;
use super::loaded::Loaded;
use crate::git::local::testing::Scratch;

/// A workspace with a package in each of `folders`. One that ends in `*` has an ignore pattern.
fn workspace(root: &std::path::Path, folders: &[&str]) -> Workspace {
    let package = |folder: &&str| {
        let mut package = Package::new("any".into(), folder.trim_end_matches('*').into());
        let layer = IgnoreLayer {
            base: RepoPath::default(),
            patterns: Vec::from_iter(IgnorePattern::parse("*.md").unwrap()),
        };
        package.ignore.extend(folder.ends_with('*').then(|| Arc::new(layer)));
        package
    };
    let packages = folders.iter().map(package).collect();
    Workspace { root: root.to_owned(), packages, ..Workspace::default() }
}

/// The paths of each commit, newest first.
async fn paths(workspace: &Workspace) -> Vec<BTreeSet<String>> {
    let loaded = Read::of(workspace, &<_>::default()).await.unwrap();
    let all: Vec<_> = (0..loaded.history.commits.len()).map(CommitIndex).collect();
    let unreleased = Unreleased::in_range(&all, all.len(), workspace.packages.len());
    let paths = loaded.changes(workspace, &all, &unreleased).await.unwrap().paths;
    paths.iter().map(|paths| paths.iter().map(ToString::to_string).collect()).collect()
}

/// Imports commits with random parents, dates and changes to names that git sorts in a tricky way.
fn tangled(repo: &Scratch, commits: usize) {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut below = |bound: usize| rng.usize(..bound);
    let mut stream = Vec::new();
    for mark in 1..=commits {
        let time = mark / 3 + below(4);
        stream.push(format!("commit refs/heads/main\nmark :{mark}"));
        stream.push(format!("committer T <t@example.com> {time} +0000\ndata <<.\n{mark}\n."));
        if mark > 1 {
            // Every commit is a parent of the next, so that the last reaches them all.
            let others: BTreeSet<_> = (0..below(4)).map(|_| 1 + below(mark - 1)).collect();
            let mut parents: Vec<_> = others.into_iter().filter(|p| *p != mark - 1).collect();
            parents.push(mark - 1);
            stream.push(format!("from :{}", parents[0]));
            stream.extend(parents[1..].iter().map(|parent| format!("merge :{parent}")));
        }
        for _ in 0..below(5) {
            let names = ["a", "a.b", "a-b", "a0", "é b"];
            let path: Vec<_> = (0..=below(3)).map(|_| names[below(5)]).collect();
            let path = path.join("/");
            stream.push(match ["644", "644", "755", "120000", ""][below(5)] {
                "" => format!("D {path}"),
                mode => format!("M {mode} inline {path}\ndata 1\n{}", below(3)),
            });
        }
    }
    repo.feed(
        "-c fastimport.unpackLimit=0 fast-import --quiet",
        (stream.join("\n") + "\n").as_bytes(),
    );
}

#[tokio::test]
async fn commits_and_their_paths_are_those_of_git_log() {
    for repo in Scratch::in_every_format() {
        tangled(&repo, 250);
        let log = repo.git(
            "-c core.quotePath=no log --format=#%H%x20%P --name-only --no-renames --diff-merges=1",
        );
        let history = Loaded::read(repo.root(), None).await.unwrap().1;
        let paths = paths(&workspace(repo.root(), &["*"])).await;
        let entries: Vec<_> = log.split('#').skip(1).collect();
        assert_eq!((entries.len(), history.commits.len()), (250, 250));
        for ((entry, commit), paths) in entries.iter().zip(&history.commits).zip(paths) {
            let mut lines = entry.lines().filter(|line| !line.is_empty());
            let parents = commit.parents.iter().map(|parent| history[*parent].id);
            let ids: Vec<_> =
                [commit.id].into_iter().chain(parents).map(|id| id.to_string()).collect();
            assert_eq!(lines.next().unwrap().trim_end(), ids.join(" "));
            assert_eq!(commit.is_empty, paths.is_empty(), "{}", commit.id);
            assert_eq!(paths, lines.map(str::to_owned).collect(), "{}", commit.id);
        }
    }
}

#[tokio::test]
async fn a_range_holds_what_git_lists_for_it() {
    let repo = Scratch::new();
    tangled(&repo, 60);
    let aside = repo.git("commit-tree -m aside -p HEAD~2 -p HEAD~1^1 HEAD^{tree}");
    let unrelated = repo.git("commit-tree -m unrelated HEAD^{tree}");
    let (loaded, history) = Loaded::read(repo.root(), None).await.unwrap();
    for revision in ["HEAD", "HEAD~1", "HEAD~3", &aside, &unrelated] {
        let start = loaded.store.resolve(revision).await.unwrap().unwrap();
        let range = loaded.since(&history, <_>::default(), Some(start)).unwrap();
        let ids: BTreeSet<_> = range.iter().map(|at| history[*at].id.to_string()).collect();
        // `git rev-list a..b` trusts dates, and these are wrong on purpose.
        let (all, behind) = (repo.git("rev-list HEAD"), repo.git(&format!("rev-list {revision}")));
        let listed = all.lines().filter(|id| !behind.contains(id)).map(str::to_owned);
        assert_eq!(ids, listed.collect(), "{revision}");
    }
    assert_eq!(loaded.store.resolve("nowhere").await.unwrap(), None);
}

#[tokio::test]
async fn only_folders_whose_files_matter_are_read() {
    let repo = Scratch::new();
    let files = [
        "js/docs/a.md",
        "js/libs/plain/src/a",
        "js/libs/picky/src/a",
        "js/libs/outer/src/a",
        "js/libs/outer/inner/src/a",
        "js/libs/outer/a",
        "jsx/libs/plain/a",
        "README",
    ];
    repo.import([(String::new(), files.map(|path| (path.into(), path.into())).into())].into_iter());
    repo.git("reset --hard");
    let folders = ["libs/plain", "libs/picky*", "libs/outer", "libs/outer/inner"];
    let expected =
        ["libs/plain", "libs/picky/src/a", "libs/outer/src", "libs/outer/inner", "libs/outer/a"];
    let found = paths(&workspace(&repo.root().join("js"), &folders)).await;
    assert_eq!(found, [expected.map(str::to_owned).into()]);
}

#[tokio::test]
async fn tags_that_head_reaches_are_dated_as_git_dates_them() {
    for repo in Scratch::in_every_format() {
        tangled(&repo, 20);
        let aside = repo.git("commit-tree -m aside -p HEAD HEAD^{tree}");
        for tag in ["light HEAD", "-m a annotated HEAD~", "-m n nested annotated", "tree @^{tree}"]
        {
            repo.git(&format!("tag {tag}"));
        }
        repo.git(&format!("tag aside {aside}"));
        let history = Loaded::read(repo.root(), None).await.unwrap().1;
        let names: Vec<_> = history.tags.iter().map(|tag| tag.name.as_str()).collect();
        assert_eq!(names, ["annotated", "light", "nested"]);
        for tag in &history.tags {
            let date = format!("for-each-ref --format=%(creatordate:unix) refs/tags/{}", tag.name);
            assert_eq!(tag.created.to_string(), repo.git(&date));
            assert_eq!(history[tag.commit].id, repo.id(&format!("{}^{{commit}}", tag.name)));
        }
    }
}

#[tokio::test]
async fn a_missing_tree_is_an_error_and_not_an_empty_change() {
    let repo = Scratch::new();
    repo.write("libs/ui/a", "");
    repo.git("add .");
    repo.commit("feat: a");
    let tree = repo.git("rev-parse HEAD:libs");
    let (folder, file) = tree.split_at(2);
    std::fs::remove_file(repo.root().join(format!(".git/objects/{folder}/{file}"))).unwrap();
    let (loaded, history) = Loaded::read(repo.root(), None).await.unwrap();
    let workspace = workspace(repo.root(), &["libs/ui"]);
    let head = [CommitIndex(0)];
    let error = loaded
        .changes((&workspace, &history), <_>::default(), &head, &Unreleased::in_range(&head, 1, 1))
        .await
        .unwrap_err()
        .to_string();
    assert!(error.contains(&tree) && error.contains("git fsck"), "{error}");
}

/// Packages move at random among a few folders, and each commit that edits one must be found to.
#[tokio::test]
async fn every_edit_is_traced_to_its_package_through_random_moves() {
    const FILES: [&str; 2] = ["package.json", "src/index.js"];
    for seed in 0..8 {
        let (repo, mut rng) = (Scratch::new(), fastrand::Rng::with_seed(seed));
        // The first three are the folders of the packages, and the others are vacant.
        let mut folders = ["a", "b", "libs/a", "libs/b", "libs/deep/c"];
        let mut revisions = [0; 3];
        let (mut stream, mut edited) = (Vec::new(), Vec::new());
        for time in 0..60 {
            let package = rng.usize(..3);
            let is_move = time == 0 || rng.u8(..3) == 0;
            if is_move {
                folders.swap(package, rng.usize(..5));
            }
            revisions[package] += usize::from(!is_move || rng.bool());
            edited.push((!is_move).then_some(package));
            stream.push(format!("commit refs/heads/main\ncommitter T <t> {time} +0000"));
            stream.push("data 0\ndeleteall".to_owned());
            for (at, revision) in revisions.iter().enumerate() {
                let contents = [format!(r#"{{"name": "p{at}"}}"#), format!("p{at} r{revision}")];
                for (file, content) in FILES.iter().zip(contents) {
                    stream.push(format!(
                        "M 644 inline {}/{file}\ndata <<.\n{content}\n.",
                        folders[at]
                    ));
                }
            }
        }
        repo.feed("fast-import --quiet", (stream.join("\n") + "\n").as_bytes());

        let found = paths(&workspace(repo.root(), &folders[..3])).await;
        for (paths, package) in found.iter().rev().zip(edited) {
            let Some(package) = package else { continue };
            let is_inside =
                |path: &String| RepoPath::new(folders[package]).relative(path).is_some();
            assert!(paths.len() == 1 && paths.iter().all(is_inside), "seed {seed}: {paths:?}");
        }
    }
}

use std::cell::Cell;

use proptest::prelude::*;
use proptest::test_runner::TestRunner;

use super::*;
use crate::model::outputs::paths::MAX_LINK_BYTES;
use crate::ports::contract::transfers::origin;
use crate::testing::seeded;

fn tree() -> ObjectId {
    [1; 32].into()
}

fn file(path: &str, content: &str) -> File {
    let (kind, mode, size) = (EntryKind::File, Mode::Plain, content.len() as u64);
    File { path: path.into(), kind, mode, size, sha256: Digest::of(content), target: String::new() }
}

fn link(path: &str, target: &str) -> File {
    File { kind: EntryKind::Symlink, target: target.into(), ..file(path, target) }
}

fn manifest(entries: &[File]) -> OutputIndex {
    OutputIndex::new(origin(&["dist", "out/bin"]), tree(), entries.to_vec())
}

fn listing(manifest: &OutputIndex) -> Vec<Listed> {
    let listed = |File { path, kind, mode, size, .. }| Listed { path, kind, mode, size };
    manifest.entries.iter().cloned().map(listed).collect()
}

/// Checks `manifest` against a tree that agrees with it.
fn verify(manifest: OutputIndex) -> Result<Verified, InvalidOutputs> {
    let listed = listing(&manifest);
    Verified::new(manifest, tree(), &listed, &Limits::default())
}

fn sample() -> OutputIndex {
    manifest(&[file("out/bin", "x"), file("dist/a", "yz"), link("dist/b/c", "./../a")])
}

/// A reason for refusal, and the change that causes it.
type Corruption<T> = (InvalidOutputs, fn(&mut T));

#[test]
fn a_sound_manifest_keeps_its_digest_through_json() {
    let json = serde_json::to_string(&sample()).unwrap();
    assert_eq!(verify(serde_json::from_str(&json).unwrap()).unwrap().manifest(), &sample());
    for (known, unknown, reason) in
        [("0644", "4755", InvalidOutputs::Mode), ("symlink", "fifo", InvalidOutputs::EntryType)]
    {
        let json = json.replace(&format!("{known:?}"), &format!("{unknown:?}"));
        assert_eq!(
            verify(serde_json::from_str::<OutputIndex>(&json).unwrap().sealed()),
            Err(reason)
        );
    }
}

#[test]
fn each_entry_that_could_leave_its_root_is_refused() {
    for (entry, reason) in [
        (file("/dist/x", ""), InvalidOutputs::PathAbsolute),
        (file("dist/../x", ""), InvalidOutputs::PathEscape),
        (file("dist//x", ""), InvalidOutputs::PathComponent),
        (file("dist/./x", ""), InvalidOutputs::PathComponent),
        (file("dist/.Git. /x", ""), InvalidOutputs::PathGitFolder),
        (file("dist/GIT~1", ""), InvalidOutputs::PathGitFolder),
        (file("dist/x\\y", ""), InvalidOutputs::PathBackslash),
        (file("dist/x:y", ""), InvalidOutputs::PathColon),
        (file("dist/x\0", ""), InvalidOutputs::PathNul),
        (file("distant", ""), InvalidOutputs::PathOutsideRoot),
        (file("dist/a/b", ""), InvalidOutputs::DuplicatePath),
        (file("dist/A/c", ""), InvalidOutputs::DuplicatePath),
        (file("dist/a/b/c", ""), InvalidOutputs::StagedComponent),
        (link("dist/a", "."), InvalidOutputs::StagedComponent),
        (link("dist/x", ""), InvalidOutputs::LinkTargetEmpty),
        (link("dist/x", "/y"), InvalidOutputs::LinkAbsolute),
        (link("dist/x", ".."), InvalidOutputs::LinkEscape),
        (link("dist/x", "a/.."), InvalidOutputs::LinkEscape),
        (link("dist/x", &"y".repeat(MAX_LINK_BYTES + 1)), InvalidOutputs::LinkEscape),
        (link("out/bin", "y"), InvalidOutputs::LinkEscape),
        (File { target: "z".into(), ..link("dist/x", "y") }, InvalidOutputs::ContentDigest),
    ] {
        assert_eq!(
            verify(manifest(&[file("dist/a/b", ""), entry.clone()])),
            Err(reason),
            "{entry:?}"
        );
    }
}

#[test]
fn a_manifest_that_contradicts_itself_is_refused() {
    let corruptions: [Corruption<OutputIndex>; 6] = [
        (InvalidOutputs::OutputProtocol, |manifest| manifest.protocol += 1),
        (InvalidOutputs::OutputIdentity, |manifest| manifest.output_tree = [2; 32].into()),
        (InvalidOutputs::TreeTotals, |manifest| manifest.bytes += 1),
        (InvalidOutputs::PathUnsorted, |manifest| manifest.entries.reverse()),
        (InvalidOutputs::PathEscape, |manifest| manifest.origin.roots.push("..".into())),
        (InvalidOutputs::DuplicatePath, |manifest| manifest.origin.roots.push("out".into())),
    ];
    for (reason, alter) in corruptions {
        let mut manifest = sample();
        alter(&mut manifest);
        assert_eq!(verify(manifest.sealed()), Err(reason));
    }
    let mut unsealed = sample();
    unsealed.origin.attempt += 1;
    assert_eq!(verify(unsealed), Err(InvalidOutputs::ManifestDigest));
}

#[test]
fn a_tree_that_differs_from_its_manifest_is_refused() {
    let corruptions: [Corruption<Vec<Listed>>; 6] = [
        (InvalidOutputs::TreeMissing, |tree| tree.truncate(1)),
        (InvalidOutputs::TreeExtra, |tree| {
            tree.push(Listed { path: "x".into(), ..tree[0].clone() })
        }),
        (InvalidOutputs::DuplicatePath, |tree| tree.push(tree[0].clone())),
        (InvalidOutputs::TreeType, |tree| tree[0].kind = EntryKind::Symlink),
        (InvalidOutputs::TreeMode, |tree| tree[0].mode = Mode::Executable),
        (InvalidOutputs::TreeSize, |tree| tree[0].size += 1),
    ];
    for (reason, alter) in corruptions {
        let mut listed = listing(&sample());
        alter(&mut listed);
        assert_eq!(Verified::new(sample(), tree(), &listed, &Limits::default()), Err(reason));
    }
}

#[test]
fn a_set_may_reach_each_limit_but_not_pass_it() {
    let length = serde_json::to_vec(&sample()).unwrap().len();
    let exact = Limits { max_files: 3, max_bytes: 9, max_manifest_bytes: length };
    for (limits, verdict) in [
        (exact, Ok(())),
        (Limits { max_files: 2, ..exact }, Err(InvalidOutputs::TooManyFiles)),
        (Limits { max_bytes: 8, ..exact }, Err(InvalidOutputs::TooManyBytes)),
        (Limits { max_manifest_bytes: length - 1, ..exact }, Err(InvalidOutputs::ManifestOversize)),
    ] {
        assert_eq!(sample().check(&limits), verdict);
    }
    let huge = |path| File { size: u64::MAX / 2 + 1, ..file(path, "") };
    assert_eq!(
        verify(manifest(&[huge("dist/a"), huge("dist/b")])),
        Err(InvalidOutputs::TooManyBytes)
    );
}

#[test]
fn tasks_conflict_only_where_they_differ() {
    let between = |entries: &[File]| {
        let set = |(task, entry): (usize, &File)| {
            let origin = Origin { task: TaskName::new(task.to_string()), ..origin(&["dist"]) };
            verify(OutputIndex::new(origin, tree(), vec![entry.clone()])).unwrap()
        };
        let sets: Vec<_> = entries.iter().enumerate().map(set).collect();
        let show = |Conflict { path, tasks: [a, b] }| format!("{path} {a} {b}");
        conflicts(&sets).into_iter().map(show).collect::<Vec<_>>()
    };
    let same = || file("dist/a", "x");
    assert!(between(&[same(), same(), file("dist/b", "y")]).is_empty());
    assert_eq!(between(&[same(), same(), file("dist/a", "y")]), ["dist/a 0 2", "dist/a 1 2"]);
    assert_eq!(between(&[same(), link("dist/a", "x")]), ["dist/a 0 1"]);
    assert_eq!(between(&[same(), file("dist/a/b", "x")]), ["dist/a 0 1"]);
}

/// Where a file system would take `path`, following the links of `entries`. `None` is above the top.
fn resolve(entries: &[File], path: &str) -> Option<Vec<String>> {
    let mut ahead: Vec<_> = path.rsplit('/').collect();
    let mut place: Vec<String> = Vec::new();
    // A loop of links is given up where it is.
    for _ in 0..200 {
        match ahead.pop() {
            None => break,
            Some("" | ".") => {}
            Some("..") => drop(place.pop()?),
            Some(name) => {
                place.push(name.into());
                let is_here =
                    |file: &&File| file.kind == EntryKind::Symlink && file.path == place.join("/");
                if let Some(link) = entries.iter().find(is_here) {
                    place.pop();
                    ahead.extend(link.target.rsplit('/'));
                }
            }
        }
    }
    Some(place)
}

#[test]
fn nothing_in_a_verified_set_leads_out_of_its_root() {
    let links =
        prop::collection::vec(("dist(/[ab]){1,2}", "([ab.]|\\.\\.)(/[ab.]|/\\.\\.){0,2}"), 1..4);
    // The cases that put the rule to the test.
    let escaping = Cell::new(0);
    let verified_and_climbing = Cell::new(0);
    let outcome = TestRunner::new(seeded(3000)).run(&links, |links| {
        let entries: Vec<_> = links.iter().map(|(path, target)| link(path, target)).collect();
        let stays = |entry: &File| {
            resolve(&entries, &entry.path).is_some_and(|place| place.starts_with(&["dist".into()]))
        };
        let verdict = verify(manifest(&entries));
        if !entries.iter().all(stays) {
            prop_assert!(verdict.is_err(), "a link leads out of a verified set");
            escaping
                .update(|count| count + usize::from(verdict == Err(InvalidOutputs::LinkEscape)));
        } else if verdict.is_ok() && entries.iter().any(|link| link.target.contains("..")) {
            verified_and_climbing.update(|count| count + 1);
        }
        Ok(())
    });
    outcome.unwrap();
    assert!(escaping.get() >= 500, "only {escaping:?} sets were refused for a link that escapes");
    assert!(
        verified_and_climbing.get() >= 50,
        "only {verified_and_climbing:?} verified sets have a `..`"
    );
}

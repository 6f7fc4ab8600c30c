//! Which outputs are admitted, and where they are installed.

use super::{Host, Store, workspace};
use crate::base::{Digest, ObjectId};
use crate::model::outputs::{EntryKind, File, InvalidOutputs, Listed, Mode, Origin, OutputIndex};
use crate::model::workspace::{PackageId, Platform, Transfer};
use crate::ports::contract::transfers::origin;
use crate::ports::{Install, TransferError};
use crate::protocols::mail::{Body, ChainEntry, Work};
use crate::runtime::event::Computation;
use crate::services::pool::outcomes::Outcomes;
use crate::services::pool::outputs::AdmittedOutputs;
use crate::services::pool::work_tree::WorkTreeLock;

fn origin_of(task: &str) -> Origin {
    Origin { task: task.into(), ..origin(&["dist"]) }
}

/// The result of a task that has left one file, and its manifest.
fn result(store: &Store, origin: Origin, path: &str, content: &str) -> (ChainEntry, OutputIndex) {
    let (kind, mode, size) = (EntryKind::File, Mode::Plain, content.len() as u64);
    let mut trees = store.trees.lock().unwrap();
    let tree = ObjectId::from([u8::try_from(trees.len()).unwrap(); 32]);
    trees.insert(tree, vec![Listed { path: path.into(), kind, mode, size }]);
    let file = File {
        path: path.into(),
        kind,
        mode,
        size,
        sha256: Digest::of(content),
        target: String::new(),
    };
    let entry =
        ChainEntry { commit: tree, body: Body::Result(Box::default()), outputs: Some(tree) };
    (entry, OutputIndex::new(origin, tree, vec![file]))
}

/// Receives `result` as that of the build of `a`.
fn receive_build(
    store: &Store,
    result: &ChainEntry,
    manifest: Option<&OutputIndex>,
) -> Result<(), TransferError> {
    let (host, workspace, settings) = (Host::new(), workspace(), Transfer::default());
    let outputs = AdmittedOutputs::new(host.context(), &workspace, store, &settings);
    let (expected, work_tree) = (origin_of("a:build"), WorkTreeLock::default());
    let set = outputs.receive((PackageId(0), Work::Build), &expected, result, manifest, &work_tree);
    host.clock.block_on(set).map(drop)
}

#[test]
fn the_outputs_of_a_build_replace_those_in_its_folder_at_once() {
    let store = Store::default();
    let (result, manifest) = result(&store, origin_of("a:build"), "dist/a.js", "x");
    receive_build(&store, &result, Some(&manifest)).unwrap();
    let folder = workspace().root.join("a");
    assert_eq!(*store.installed.lock().unwrap(), [(folder, "a:build".into(), Install::Replace)]);
}

#[test]
fn outputs_that_are_not_those_of_the_attempt_are_never_installed() {
    let store = Store::default();
    let made_by = |origin| result(&store, origin, "dist/a.js", "x");
    let (sound, manifest) = made_by(origin_of("a:build"));
    let (later, of_later) = made_by(Origin { attempt: 2, ..origin_of("a:build") });
    let platform = Platform { os: "darwin".into(), arch: "arm64".into() };
    let (elsewhere, of_elsewhere) = made_by(Origin { platform, ..origin_of("a:build") });
    let without_tree = ChainEntry { outputs: None, ..sound.clone() };
    for (result, manifest, flaw) in [
        (&sound, None, InvalidOutputs::BytesMissing),
        (&without_tree, Some(&manifest), InvalidOutputs::BytesMissing),
        (&later, Some(&of_later), InvalidOutputs::OutputIdentity),
        (&later, Some(&manifest), InvalidOutputs::OutputIdentity),
        (&elsewhere, Some(&of_elsewhere), InvalidOutputs::Platform),
    ] {
        assert_eq!(receive_build(&store, result, manifest), Err(flaw.into()));
    }
    assert!(store.installed.lock().unwrap().is_empty());
}

/// Runs a sweep in which `a` and `b` disagree about a file, and returns how many sets it left unmerged.
fn sweep(host: &Host, store: &Store) -> usize {
    let (workspace, settings, run) = (workspace(), Transfer::default(), "run".into());
    let outputs = AdmittedOutputs::new(host.context(), &workspace, store, &settings);
    let outcomes = Outcomes::new(host.context(), &run);
    host.clock.block_on(async {
        let files = [("dist/same", "of a"), ("dist/same", "of b"), ("dist/own", "of c")];
        for ((id, package), (path, content)) in workspace.packages().zip(files) {
            let job = (id, Work::Run);
            outcomes.submitted(job, &package.name);
            let origin = origin_of(&format!("{}:run", package.name));
            let (result, manifest) = result(store, origin.clone(), path, content);
            let work_tree = WorkTreeLock::default();
            outputs.admit(
                outputs.receive(job, &origin, &result, Some(&manifest), &work_tree).await.unwrap(),
            );
            outcomes.outputs_admitted(job, &manifest);
            outcomes.ended(job, None, 0);
        }
        let unmerged = outputs.merge(&outcomes).await;
        outcomes.report(workspace.packages().map(|(id, _)| id), Vec::new(), |_| None);
        unmerged
    })
}

#[test]
fn a_sweep_merges_only_the_sets_that_disagree_with_no_other() {
    let (host, store) = (Host::new(), Store::default());
    assert_eq!(sweep(&host, &store), 2);
    let root = workspace().entry().root.clone();
    assert_eq!(*store.installed.lock().unwrap(), [(root, "c:run".into(), Install::Merge)]);
    let tasks = host.summary.lock().unwrap();
    let admissions: Vec<_> = tasks.iter().map(|task| (task.admitted, task.is_rejected)).collect();
    assert_eq!(admissions, [(None, true), (None, true), (Some((1, 4)), false)]);
    assert!(tasks.iter().all(|task| task.computation == Computation::Completed));
}

#[test]
fn an_interrupted_sweep_merges_nothing() {
    let (host, store) = (Host::new(), Store::default());
    host.interrupt.raise();
    assert_eq!(sweep(&host, &store), 3);
    assert!(store.installed.lock().unwrap().is_empty());
}

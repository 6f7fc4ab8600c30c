//! What goes into a snapshot, and when one may be taken.

use std::pin::pin;

use futures::FutureExt;
use futures::future::{pending, ready};

use super::{Host, workspace};
use crate::base::RepoPath;
use crate::ports::Change;
use crate::services::pool::untracked::FileFilter;
use crate::services::pool::work_tree::WorkTreeLock;

fn untracked(paths: &[&str]) -> Vec<Change> {
    paths.iter().map(|path| Change { path: (*path).into(), ..Change::default() }).collect()
}

#[test]
fn only_included_files_and_visible_files_that_a_script_has_made_are_sent() {
    let (host, mut workspace) = (Host::new(), workspace());
    workspace.repositories[0].commit.include = vec!["a/included".into()];
    let filter = FileFilter::new(host.context(), &workspace);
    filter.note_untracked(workspace.entry_id(), untracked(&["a/notes", "a/included"]));
    let now = untracked(&["a/notes", "a/included", "a/.npmrc", "a/generated"]);
    let (sent, made) = filter.untracked_to_send(workspace.entry_id(), &now);
    assert_eq!(sent, ["a/included", "a/generated"].map(RepoPath::from));
    assert!(made.iter().map(|(path, _)| path.as_str()).eq(["a/generated"]));
}

#[test]
fn a_snapshot_and_the_writers_of_the_work_tree_wait_for_each_other() {
    let lock = WorkTreeLock::default();
    let mut writer = Box::pin(lock.writing(pending::<()>()));
    assert!(writer.as_mut().now_or_never().is_none());
    assert!(lock.writing(ready(())).now_or_never().is_some());
    let mut capture = pin!(lock.lock_for_capture());
    assert!(capture.as_mut().now_or_never().is_none());
    drop(writer);
    let capturing = capture.now_or_never().unwrap();
    assert!(lock.writing(ready(())).now_or_never().is_none());
    assert!(lock.lock_for_capture().now_or_never().is_none());
    drop(capturing);
    assert!(lock.writing(ready(())).now_or_never().is_some());
}

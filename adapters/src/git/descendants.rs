//! Which commits have been made on top of `HEAD`.

use std::path::Path;

use dispat_core::base::object_id::ObjectId;
use gix::hashtable::{HashMap, HashSet};
use gix::objs::Kind;

use super::local::{LocalError, LocalRepo, to_gix};
use crate::threads::off_thread;

/// For each of `commits`, whether `HEAD` is one of its ancestors. One that is not here has none.
pub(crate) async fn follow_head(
    root: &Path,
    commits: &[ObjectId],
) -> Result<Vec<bool>, LocalError> {
    if commits.is_empty() {
        return Ok(Vec::new());
    }
    let store = LocalRepo::open(root).await?;
    let head = store.refs().head().await?.commit;
    let commits: Vec<_> = commits.iter().map(to_gix).collect();
    off_thread(move || {
        let mut objects = store.objects();
        let mut children = HashMap::<_, Vec<_>>::default();
        let mut met: HashSet<_> = head.into_iter().collect();
        let mut unread = commits.clone();
        while let Some(id) = unread.pop() {
            if met.insert(id) && objects.read(id)?.is_some_and(|it| it.kind == Kind::Commit) {
                for parent in objects.commit(id)?.parents {
                    children.entry(parent).or_default().push(id);
                    unread.push(parent);
                }
            }
        }
        let mut descendants = HashSet::default();
        let mut unread = Vec::from_iter(head);
        while let Some(id) = unread.pop() {
            let own = children.remove(&id).unwrap_or_default();
            descendants.extend(own.iter().copied());
            unread.extend(own);
        }
        Ok(commits.iter().map(|commit| descendants.contains(commit)).collect())
    })
    .await
}

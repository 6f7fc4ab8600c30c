//! The names of branches. A name only tells a node where to look; the signed message says the rest.

use crate::base::{BranchName, Digest, NodeName, RunId};
use crate::ports::{MAILBOX_PREFIX, Timestamp};

/// The name of the `number`th branch of `run`, which is for `node` and carries `kind`.
pub(crate) fn name(
    node: &str,
    kind: &str,
    run: &RunId,
    number: usize,
    now: Timestamp,
) -> BranchName {
    let date = now.strftime("%Y%m%d");
    BranchName::new(format!("{MAILBOX_PREFIX}{node}-{date}-{kind}-{}", ending(run, number)))
}

/// How the name of the `number`th branch of `run` ends.
pub(crate) fn ending(run: &RunId, number: usize) -> String {
    format!("{:.32}", Digest::of(format!("{run} {number}")).to_string())
}

/// Whether `branch` carries files for a task, and no message of its own.
pub(crate) fn carries_files(branch: &BranchName) -> bool {
    matches!(branch.as_str().rsplit('-').nth(1), Some("snapshot" | "relay"))
}

/// How the names of the branches for `node` start.
pub(crate) fn prefix(node: &NodeName) -> String {
    format!("{MAILBOX_PREFIX}{node}-")
}

/// Whether `branch` may hold work for `node`. The date tells `build` from `build-a`, whose outputs the
/// first would otherwise fetch only to throw them away.
pub(crate) fn is_for(node: &NodeName, branch: &BranchName) -> bool {
    let rest = branch.as_str().strip_prefix(&prefix(node)).and_then(|rest| rest.split_once('-'));
    rest.is_some_and(|(date, _)| {
        date.len() == 8 && date.bytes().all(|byte| byte.is_ascii_digit()) && !carries_files(branch)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_node_knows_its_branches_from_those_of_a_longer_name() {
        let branch = name("build-a", "probe", &"run".into(), 1, Timestamp::UNIX_EPOCH);
        let hex = branch.as_str().strip_prefix("dispat-worker-build-a-19700101-probe-").unwrap();
        assert_eq!(hex.len(), 32);
        assert!(is_for(&"build-a".into(), &branch) && !is_for(&"build".into(), &branch));
        let relay = name("build", "relay", &"run".into(), 1, Timestamp::UNIX_EPOCH);
        assert!(!is_for(&"build".into(), &relay));
    }
}

//! The rules of [`Shell`](crate::ports::Shell), one check for each thing that it does.
//!
//! The checks change files through the port alone, so a shell needs no disk to pass them. They leave
//! tags, commits and a folder `contract` behind. Give each a repository made for the purpose: one
//! commit on a branch, an identity to record under, and nothing that fails.

mod commands;
mod proposals;
mod records;
mod upstream;
mod worktree;

pub use self::commands::{Behaviour, Machine, commands, scratch_files};
pub use self::proposals::proposals;
pub use self::records::{changes, pushes, records, reverts, submodules};
pub use self::upstream::upstream;
pub use self::worktree::worktree;
use super::{Breach, Checked, Violation, ensure, rule, same};
use crate::model::workspace::Repository;
use crate::ports::{LocalLockOutcome, LocalLocks, ShellError};

impl From<ShellError> for Breach {
    fn from(error: ShellError) -> Self {
        Self(format!("a step failed: {error}"))
    }
}

/// Checks the shells of two processes on one machine. `clones` are two clones of one repository, and
/// `other` is another repository.
pub async fn leases(
    shells: [&dyn LocalLocks; 2],
    clones: [&Repository; 2],
    other: &Repository,
) -> Result<(), Violation> {
    rule("a lease has one holder until it is returned", excludes(shells, [clones[0]; 2])).await?;
    rule("clones of a repository share a lease", excludes(shells, clones)).await?;
    rule("different repositories do not contend", coexist(shells, [clones[0], other])).await
}

async fn excludes(shells: [&dyn LocalLocks; 2], [own, clone]: [&Repository; 2]) -> Checked {
    let [holder, rival] = shells;
    same("taking a free lease", &holder.take_lease(own).await?, &LocalLockOutcome::Taken)?;
    ensure(rival.take_lease(clone).await? != LocalLockOutcome::Taken, "a rival took it too")?;
    rival.return_lease(clone).await;
    ensure(rival.take_lease(clone).await? != LocalLockOutcome::Taken, "a rival could return it")?;
    holder.return_lease(own).await;
    same("taking a returned lease", &rival.take_lease(clone).await?, &LocalLockOutcome::Taken)?;
    rival.return_lease(clone).await;
    Ok(())
}

async fn coexist([first, second]: [&dyn LocalLocks; 2], [one, other]: [&Repository; 2]) -> Checked {
    let outcomes = [first.take_lease(one).await?, second.take_lease(other).await?];
    first.return_lease(one).await;
    second.return_lease(other).await;
    same("taking both", &outcomes, &[LocalLockOutcome::Taken, LocalLockOutcome::Taken])
}

#[cfg(test)]
mod tests {
    use async_trait::async_trait;
    use futures::executor::block_on;

    use super::*;

    struct Generous;

    #[async_trait]
    impl LocalLocks for Generous {
        async fn take_lease(&self, _: &Repository) -> Result<LocalLockOutcome, ShellError> {
            Ok(LocalLockOutcome::Taken)
        }

        async fn return_lease(&self, _: &Repository) {}
    }

    #[test]
    fn a_lease_that_everybody_gets_breaks_the_contract() {
        let repository = &Repository::default();
        let checked = block_on(leases([&Generous, &Generous], [repository; 2], repository));
        assert_eq!(checked.unwrap_err().detail, "a rival took it too");
    }
}

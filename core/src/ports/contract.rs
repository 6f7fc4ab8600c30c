//! What every implementation of a port must do, as checks that any crate can run on its own.
//!
//! The checks need no particular runtime or test framework. Each ends at the first broken rule.
//!
//! ```
//! use dispat_core::contract::{self, Violation};
//! use dispat_core::ports::RemoteRefs;
//!
//! async fn my_store_keeps_the_contract<S: RemoteRefs>(connect: fn() -> S) -> Result<(), Violation> {
//!     let (a, b, c) = (connect(), connect(), connect());
//!     contract::remote_refs::check(&a, &b).await?;
//!     contract::remote_refs::race(&[&a, &b, &c]).await
//! }
//! ```

pub mod clock;
pub mod mailbox;
pub mod remote_refs;
pub mod shell;
pub mod transfers;

use std::fmt::Debug;

use crate::base::RepoPath;
use crate::model::workspace::ChangelogEntry;
use crate::ports::{Rejection, RemoteError, WriteOutcome};

/// An implementation broke a rule of its port.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{rule}: {detail}")]
pub struct Violation {
    /// The rule.
    pub rule: &'static str,
    /// What happened instead.
    pub detail: String,
}

/// How a rule was broken.
struct Breach(String);

impl From<RemoteError> for Breach {
    fn from(error: RemoteError) -> Self {
        Self(format!("a call failed: {error}"))
    }
}

type Checked<T = ()> = Result<T, Breach>;

const LANDED: WriteOutcome = WriteOutcome::Landed;
const STALE: WriteOutcome = WriteOutcome::Rejected(Rejection::Stale);

/// Runs `check`, and blames `rule` for its failure.
async fn rule(rule: &'static str, check: impl Future<Output = Checked>) -> Result<(), Violation> {
    check.await.map_err(|Breach(detail)| Violation { rule, detail })
}

fn ensure(holds: bool, otherwise: impl Into<String>) -> Checked {
    if holds { Ok(()) } else { Err(Breach(otherwise.into())) }
}

fn same<T: PartialEq + Debug>(what: &str, found: &T, expected: &T) -> Checked {
    if found == expected {
        return Ok(());
    }
    // A document may be megabytes long.
    let (found, expected) = (format!("{found:?}"), format!("{expected:?}"));
    Err(Breach(format!("{what} gave {found:.400}, not {expected:.400}")))
}

/// Which of the rival writes that had `outcomes` won. A loser may be left in doubt, because a store
/// cannot always tell a lost race from its own request arriving twice.
fn sole_winner(outcomes: &[WriteOutcome]) -> Checked<usize> {
    let has_lost = |outcome: &WriteOutcome| {
        *outcome == STALE || matches!(outcome, WriteOutcome::Unknown(RemoteError::Unreachable(_)))
    };
    let losers = outcomes.iter().filter(|outcome| has_lost(outcome)).count();
    let winner = outcomes.iter().position(|outcome| *outcome == LANDED);
    winner
        .filter(|_| losers + 1 == outcomes.len())
        .ok_or_else(|| Breach(format!("the outcomes were {outcomes:?}")))
}

/// The place of `name` in the one folder that the checks write in.
fn path(name: &str) -> RepoPath {
    RepoPath::new("contract").join(name)
}

fn entry(file: RepoPath, version: &str) -> ChangelogEntry {
    let text = format!("## {version} (2031-03-07)\n\nNo changes.\n");
    ChangelogEntry {
        file,
        package: "ui".into(),
        title: "# Changelog\n".into(),
        tag: version.into(),
        text,
        ..ChangelogEntry::default()
    }
}

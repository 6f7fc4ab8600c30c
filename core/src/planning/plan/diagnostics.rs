//! Collects diagnostics in the order the passes raise them, and cuts them down to what is worth reading.

use std::collections::{BTreeMap, BTreeSet};

use super::outcome::Diagnostic;
use crate::base::{Code, ObjectId, PackageName};
use crate::formats::commit::is_unconventional_code;
use crate::model::workspace::{CommitErrors, Workspace};

/// With more diagnostics about messages than this, those of one kind become one.
const MAX_LISTED: usize = 5;
/// How many further commits a summed-up diagnostic names.
const MAX_NAMED: usize = 3;

#[derive(Debug, Default)]
pub(super) struct Diagnostics(Vec<Diagnostic>);

impl Diagnostics {
    pub(super) fn add(&mut self, code: Code, message: impl Into<String>) -> NewDiagnostic<'_> {
        let message = message.into();
        NewDiagnostic(self.0.push_mut(Diagnostic { code, message, package: None, commit: None }))
    }

    /// The commits whose messages have one of some codes.
    pub(super) fn commits_with(&self, is_wanted: impl Fn(Code) -> bool) -> BTreeSet<ObjectId> {
        self.0.iter().filter(|found| is_wanted(found.code)).filter_map(message_of).collect()
    }

    /// Whether an error is about `commit`.
    pub(super) fn has_error_at(&self, commit: ObjectId) -> bool {
        self.0.iter().any(|found| found.commit == Some(commit) && found.code.is_error())
    }

    /// Drops the errors in the messages of `commits`.
    pub(super) fn clear_errors(&mut self, commits: &BTreeSet<ObjectId>) {
        let is_cleared =
            |found: &Diagnostic| message_of(found).is_some_and(|it| commits.contains(&it));
        self.0.retain(|found| !(found.code.is_error() && is_cleared(found)));
    }

    /// Drops repeats, and what is said of the commits that `unreported` picks or of their effect on the
    /// `unversioned` packages. Collapses the rest by kind.
    pub(super) fn finish(
        &mut self,
        workspace: &Workspace,
        unversioned: &BTreeSet<&PackageName>,
        unreported: impl FnOnce(BTreeSet<ObjectId>) -> BTreeSet<ObjectId>,
    ) {
        let unreported = unreported(self.0.iter().filter_map(message_of).collect());

        let mut seen = BTreeSet::new();
        self.0.retain(|found| {
            let Some(commit) = found.commit else { return true };
            let is_moot = match &found.package {
                // W238 is the one that says so.
                Some(name) => {
                    unversioned.contains(name) && !found.code.is_error() && found.code != Code::W238
                }
                None => unreported.contains(&commit),
            };
            !is_moot
                && seen.insert((commit, found.code, found.package.clone(), found.message.clone()))
        });
        // Where every error refuses the release, each has to be fixed, and so each is listed.
        let refuses = workspace.commit_errors == CommitErrors::Error;
        self.collapse(|found| !(refuses && found.code.is_error()));
    }

    /// Keeps the first diagnostic of each kind, which is about the newest commit.
    fn collapse(&mut self, may_collapse: impl Fn(&Diagnostic) -> bool) {
        let kind_of = |found: &Diagnostic| {
            let commit = message_of(found).filter(|_| may_collapse(found))?;
            Some((if is_unconventional_code(found.code) { Code::E101 } else { found.code }, commit))
        };
        if self.0.iter().filter_map(kind_of).count() <= MAX_LISTED {
            return;
        }
        let mut kinds: BTreeMap<Code, (usize, Vec<ObjectId>)> = BTreeMap::new();
        for found in std::mem::take(&mut self.0) {
            if let Some((kind, commit)) = kind_of(&found) {
                let (_, commits) = kinds.entry(kind).or_insert((self.0.len(), Vec::new()));
                commits.push(commit);
                if commits.len() > 1 {
                    continue;
                }
            }
            self.0.push(found);
        }
        for (at, mut commits) in kinds.into_values() {
            commits.dedup();
            let others = &commits[1..];
            let named = comma_list(others.iter().take(MAX_NAMED).map(ObjectId::short));
            let addition = match others.len() {
                0 => continue,
                count @ ..=MAX_NAMED => format!(" (likewise in {count} more: {named})"),
                count => format!(" (likewise in {count} more: {named}, ...)"),
            };
            self.0[at].message.push_str(&addition);
        }
    }

    pub(super) fn into_vec(self) -> Vec<Diagnostic> {
        self.0
    }
}

/// The commit whose message `found` is about, unless it is about a package.
fn message_of(found: &Diagnostic) -> Option<ObjectId> {
    found.commit.filter(|_| found.package.is_none())
}

/// The diagnostic just added, on which to set the package and the commit that it concerns.
pub(super) struct NewDiagnostic<'a>(&'a mut Diagnostic);

impl NewDiagnostic<'_> {
    pub(super) fn about(self, package: &PackageName) -> Self {
        self.0.package = Some(package.clone());
        self
    }

    pub(super) fn at(self, commit: ObjectId) -> Self {
        self.0.commit = Some(commit);
        self
    }
}

/// A fatal error that leaves nothing to plan. Its diagnostic is the only one.
#[derive(Debug)]
pub(super) struct Stopped;

/// `a, b, c`
pub(super) fn comma_list(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

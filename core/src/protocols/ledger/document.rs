//! The ledger as a value, and the changes that it takes.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::owed::{self, Fingerprint, OwedRelease};
use crate::base::{
    NodeName, ObjectId, PackageName, RefName, RepositoryName, RunId, TagName, Version,
};
use crate::model::workspace::{OnUnknown, PackageId, Workspace};
use crate::protocols::remote::Remote;
use crate::protocols::stored::{self, StoreError};

const FORMAT: u32 = 1;

/// What the ledger's ref holds.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LedgerDocument {
    /// One more with each write.
    pub sequence: u64,
    /// The run that made the latest write. Two runs therefore never write the same document.
    pub writer: RunId,
    /// The publications without a tag on the remote, the oldest first.
    pub entries: Vec<Entry>,
    /// The releases that a forge may still lack, the oldest first.
    #[serde(rename = "forgeReleases", default, skip_serializing_if = "Vec::is_empty")]
    pub owed_releases: Vec<OwedRelease>,
}

/// One publication.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    /// The package.
    pub package: PackageName,
    /// Its version.
    pub version: String,
    /// The tag that it is due.
    pub tag: TagName,
    /// The source that was built.
    pub commit: ObjectId,
    /// The run that published it.
    pub run: RunId,
    /// The machine that ran the publish commands.
    pub node: NodeName,
    /// How far it has got.
    pub state: State,
    /// Whether it is `stopped` because a publish command has itself reported a failure.
    #[serde(rename = "failed", default, skip_serializing_if = "std::ops::Not::not")]
    pub has_failed: bool,
    /// If so, the version of each provider that it was built with.
    #[serde(rename = "builtWith", default, skip_serializing_if = "BTreeMap::is_empty")]
    pub built_with: BTreeMap<PackageName, String>,
    /// Whether it was started without the registry having said that it lacks the version.
    #[serde(rename = "unchecked", default, skip_serializing_if = "std::ops::Not::not")]
    pub is_unchecked: bool,
    /// Whether its scripts have asked for a forge release.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub forge: bool,
    /// The names of the files that they have listed for it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub assets: Vec<String>,
    /// What a later run knows those files by, as far as they were there before the publication.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<Fingerprint>,
    /// In a fleet, the revisions of other repositories that it was planned with.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub includes: BTreeMap<RepositoryName, ObjectId>,
}

/// How far a publication has got.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    /// Its commands may be running.
    Started,
    /// They have ended, and may or may not have reached the registry.
    Stopped,
    /// The registry has it.
    Published,
}

/// One try at a publication.
#[derive(Debug, Clone)]
pub(crate) struct Attempt {
    pub(crate) entry: Entry,
    /// The failed try at the same version that it takes the place of.
    pub(crate) retried: Option<Entry>,
}

/// One change of the ledger. Each names an entry by its package and version.
#[derive(Debug, Clone)]
pub(crate) enum Change {
    /// Its commands are about to run. It replaces an entry that was found to be owed.
    Start(Attempt),
    Publish(Entry),
    /// Its commands never ran. This and the next two are made only over the same run's `started`.
    Withdraw(Attempt),
    Stop(Entry),
    Forget(Entry),
    /// Its tag is on the remote.
    Retire(Entry),
    /// Another run's entry was found to be owed. It goes only if it is as it was found.
    Dismiss(Entry),
    /// This release is to be made on a forge.
    RememberRelease(OwedRelease),
    /// The release of this package and version is made, or no longer wanted.
    ForgetRelease(PackageName, String),
}

impl Change {
    /// A start becomes its withdrawal.
    pub(super) fn without_starting(self) -> Self {
        match self {
            Self::Start(attempt) => Self::Withdraw(attempt),
            other => other,
        }
    }
}

impl LedgerDocument {
    /// Reads the document of the ref `name`.
    pub fn parse(name: &RefName, document: &str) -> Result<Self, StoreError> {
        stored::parse(name, document, FORMAT)
    }

    /// The document.
    pub fn render(&self) -> String {
        stored::render(FORMAT, self)
    }

    /// The ledger at `name`, and its revision. One that was never written is empty.
    pub async fn read(
        remote: &Remote<'_>,
        name: &RefName,
    ) -> Result<(Option<ObjectId>, Self), StoreError> {
        Self::of(name, remote.read(name).await?)
    }

    pub(super) fn of(
        name: &RefName,
        found: Option<crate::ports::Entry>,
    ) -> Result<(Option<ObjectId>, Self), StoreError> {
        let Some(found) = found else { return Ok(Default::default()) };
        Ok((Some(found.revision), Self::parse(name, &found.document)?))
    }

    /// The publications whose commands may be running.
    pub fn started(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| entry.state == State::Started)
    }

    /// What `writer` writes in order to make `changes`.
    pub(crate) fn after<'c>(
        &self,
        writer: &RunId,
        changes: impl IntoIterator<Item = &'c Change>,
    ) -> Self {
        let sequence = self.sequence.wrapping_add(1);
        let mut next = Self { sequence, writer: writer.clone(), ..self.clone() };
        changes.into_iter().for_each(|change| next.apply(change));
        next
    }

    fn apply(&mut self, change: &Change) {
        let in_state = |state, entry: &Entry| Some(Entry { state, ..entry.clone() });
        match change {
            Change::Start(Attempt { entry, .. }) if !self.has_published(entry) => {
                self.replace(entry, in_state(State::Started, entry));
            }
            Change::Publish(entry) if !self.has_published(entry) => {
                let entry = Entry {
                    has_failed: false,
                    built_with: BTreeMap::new(),
                    is_unchecked: false,
                    ..entry.clone()
                };
                self.replace(&entry, in_state(State::Published, &entry));
            }
            Change::Withdraw(Attempt { entry, retried, .. }) if self.has_started(entry) => {
                self.replace(entry, retried.clone());
            }
            Change::Stop(entry) if self.has_started(entry) => {
                self.replace(entry, in_state(State::Stopped, entry));
            }
            Change::Forget(entry) if self.has_started(entry) => self.replace(entry, None),
            Change::Dismiss(entry) if self.find(entry) == Some(entry) => self.replace(entry, None),
            Change::Retire(entry) => self.replace(entry, None),
            Change::RememberRelease(release) => owed::remember(&mut self.owed_releases, release),
            Change::ForgetRelease(package, version) => {
                self.owed_releases.retain(|owed| !owed.is_of(package, version));
            }
            _ => {}
        }
    }

    fn find(&self, entry: &Entry) -> Option<&Entry> {
        self.entries.iter().find(|found| found.is_of(entry))
    }

    /// Whether it holds the version of `entry` as published, by any run.
    pub(super) fn has_published(&self, entry: &Entry) -> bool {
        self.find(entry).is_some_and(|found| found.state == State::Published)
    }

    /// Whether it holds the version of `entry` as started, by that entry's run.
    fn has_started(&self, entry: &Entry) -> bool {
        self.find(entry).is_some_and(|it| it.state == State::Started && it.run == entry.run)
    }

    fn replace(&mut self, old: &Entry, new: Option<Entry>) {
        self.entries.retain(|entry| !entry.is_of(old));
        self.entries.extend(new);
    }
}

impl Entry {
    /// Whether its command has reported a failure, which `policy` takes to mean that nothing was published.
    pub(crate) fn allows_retry(&self, policy: OnUnknown) -> bool {
        self.has_failed && policy != OnUnknown::Refuse
    }

    /// Its package and version, unless `workspace` has no such package.
    pub(crate) fn locate(&self, workspace: &Workspace) -> Option<(PackageId, Version)> {
        let (id, _) = workspace.packages().find(|(_, package)| package.name == self.package)?;
        Some((id, self.version.parse().ok()?))
    }

    /// Whether both are about the same version of the same package.
    pub fn is_of(&self, other: &Self) -> bool {
        self.package == other.package && self.version == other.version
    }
}

impl State {
    /// The word that the ledger knows it by.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Started => "started",
            Self::Stopped => "stopped",
            Self::Published => "published",
        }
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { package, version, run, node, commit, state, .. } = self;
        let source = format_args!("run {run}, on {node}, from commit {}", commit.short());
        write!(f, "the ledger has {package} {version} as {} ({source})", state.as_str())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DOCUMENT: &str = concat!(
        r#"{"format":1,"sequence":4,"writer":"a","entries":[{"package":"ui","version":"1.0.0","tag":"ui@1.0.0","#,
        r#""commit":"0123456789012345678901234567890123456789","run":"a","node":"ci","state":"started","forge":true}]}"#,
        "\n"
    );

    fn document() -> LedgerDocument {
        LedgerDocument::parse(&"refs/x".into(), DOCUMENT).unwrap()
    }

    #[test]
    fn format_1_reads_and_writes_as_it_always_has() {
        assert_eq!(document().render(), DOCUMENT);
    }

    fn own() -> Entry {
        document().entries.remove(0)
    }

    fn attempt(entry: Entry) -> Attempt {
        Attempt { entry, retried: None }
    }

    #[test]
    fn only_a_tag_ends_published_and_only_its_run_ends_started() {
        use Change::{Dismiss, Forget, Publish, Retire, Start, Stop};
        use State::{Published, Started, Stopped};
        let other = || Entry { run: "b".into(), ..own() };
        let after = |changes: &[Change]| {
            document().after(&"b".into(), changes).entries.pop().map(|it| it.state)
        };
        assert_eq!(after(&[Stop(own())]), Some(Stopped));
        assert_eq!(after(&[Forget(own())]), None);
        assert_eq!(after(&[Stop(other()), Forget(other()), Dismiss(other())]), Some(Started));
        assert_eq!(after(&[Stop(own()), Forget(own()), Dismiss(own())]), Some(Stopped));
        let again = [Publish(other()), Start(attempt(own())), Forget(own())];
        assert_eq!(after(&again), Some(Published));
        assert_eq!(after(&[Forget(own()), Publish(other())]), Some(Published));
        assert_eq!(after(&[Publish(own()), Retire(other())]), None);
    }

    #[test]
    fn a_retry_that_never_starts_puts_the_failed_try_back() {
        let failed = Entry { state: State::Stopped, has_failed: true, ..own() };
        let retry = Attempt {
            retried: Some(failed.clone()),
            ..attempt(Entry { run: "b".into(), ..own() })
        };
        let changes = [Change::Start(retry.clone()), Change::Withdraw(retry)];
        assert_eq!(document().after(&"b".into(), &changes).entries, [failed]);
    }
}

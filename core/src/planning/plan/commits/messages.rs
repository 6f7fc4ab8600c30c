//! The parsed messages of some commits.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use super::own_commits;
use super::scopes::{ScopeSite, Scopes};
use crate::base::Bump;
use crate::formats::commit::{self, Message, Origin, Title, Unit};
use crate::model::history::{Commit, CommitIndex, History};
use crate::model::workspace::{CommitErrors, CommitSettings, Workspace};
use crate::planning::plan::releases::CommitOrder;

/// Finding the original of a reapplied change looks through the whole history.
const MAX_SEARCHES: usize = 64;

/// How much is said about the faults of a message. The units are the same either way.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Strictness {
    /// Only what bears on a release, since a message that is pushed cannot be changed.
    Plan,
    /// Every fault, and a header that is not conventional is always one.
    Check,
}

/// The messages of some commits, with the workspace and the history that they are read against.
pub(crate) struct Messages<'a> {
    pub(crate) workspace: &'a Workspace,
    pub(crate) history: &'a History,
    pub(crate) scopes: Scopes<'a>,
    /// In the order the commits were given. A commit of dispat's own has no units.
    pub(crate) parsed: Vec<(CommitIndex, Message<'a>)>,
    pub(crate) strictness: Strictness,
    order: OnceCell<CommitOrder>,
    /// The types that have a section in the notes of some package.
    listed_types: BTreeSet<&'a str>,
}

impl<'a> Messages<'a> {
    pub(crate) fn parse(
        workspace: &'a Workspace,
        history: &'a History,
        commits: impl IntoIterator<Item = CommitIndex>,
        strictness: Strictness,
    ) -> Self {
        let scopes = Scopes::new(workspace);
        let sections = workspace.packages.iter().flat_map(|package| &package.changelog.sections);
        let listed_types = sections.flat_map(|it| &it.types).map(String::as_str).collect();
        let (parsed, order) = (Vec::new(), OnceCell::new());
        let mut messages =
            Self { workspace, history, scopes, parsed, strictness, order, listed_types };
        let mut parsed: Vec<_> = commits.into_iter().map(|at| (at, messages.read(at))).collect();
        restore_bumps(&mut parsed, &messages);
        messages.parsed = parsed;
        messages
    }

    /// The message of any commit of the history.
    pub(crate) fn read(&self, at: CommitIndex) -> Message<'a> {
        let (commit, repository) = (&self.history[at], self.history.repository_of(at));
        let site = ScopeSite::of_header(repository);
        let origin = Origin {
            is_merge: commit.parents.len() > 1,
            must_be_conventional: self.strictness == Strictness::Check
                || self.workspace.commit_errors == CommitErrors::Error,
            names_package: &|scope| self.scopes.selector(site, scope).names_package,
        };
        let options = self.workspace.rules(repository).parser;
        let message = commit::parse_from(&commit.message, options, &origin);

        let settings = self.workspace.repositories.get(repository.0).map(|it| &it.commit);
        let format = settings.map_or(CommitSettings::MESSAGE_FORMAT, |it| &it.message_format);
        // A person may use the same words, but only a person steers with them.
        let is_own = own_commits::is_own(commit, format, &self.scopes.names)
            && !message.valid_units().any(|(_, unit)| unit.has_directives);
        if is_own || own_commits::is_of_proposal(commit) { Message::default() } else { message }
    }

    /// Whether the notes of some package list `unit`, even if it bumps nothing.
    pub(crate) fn lists(&self, unit: &Unit) -> bool {
        self.listed_types.contains(unit.kind.name())
    }

    pub(crate) fn commit_order(&self) -> &CommitOrder {
        self.order.get_or_init(|| CommitOrder::new(self.history))
    }
}

/// Makes a reapplied change breaking if its original was so by a footer, which git does not quote.
fn restore_bumps(parsed: &mut [(CommitIndex, Message)], messages: &Messages) {
    let units = parsed.iter_mut().flat_map(|(_, message)| message.units.iter_mut().flatten());
    let reapplied = units.filter_map(|unit| {
        let title = unit.revert.as_ref()?.title.as_ref().filter(|it| it.reverts % 2 == 1)?;
        Some((Title { text: title.text.clone(), reverts: 0 }, unit))
    });
    for (title, unit) in reapplied.take(MAX_SEARCHES) {
        let is_original = |commit: &Commit| {
            commit.message.starts_with(title.text.as_bytes())
                && titles(commit).any(|(it, _)| it == title)
        };
        let original = messages.history.commits.iter().position(is_original);
        let original = original.map(|at| messages.read(CommitIndex(at))).unwrap_or_default();
        if original.valid_units().next().is_some_and(|(_, unit)| unit.is_breaking) {
            unit.is_breaking = true;
            unit.bump = Bump::Major;
        }
    }
}

/// What a revert may quote of `commit`: its first line, and of a merge also the first of its body.
pub(crate) fn titles(commit: &Commit) -> impl Iterator<Item = (Title, Option<u64>)> {
    let lines = commit.message.split(|b| *b == b'\n').filter(|line| !line.trim_ascii().is_empty());
    let lines = lines.take(if commit.parents.len() > 1 { 2 } else { 1 });
    lines.map(|line| Title::read(&String::from_utf8_lossy(line)))
}

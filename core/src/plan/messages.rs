//! The parsed messages of some commits, and which of those commits need their changed files.

use crate::commit::{self, Message, Unit};
use crate::history::{ChangedPaths, CommitIndex, History};
use crate::name::RepoPath;
use crate::workspace::Workspace;

pub(super) struct Messages<'a> {
    /// In the order the commits were given.
    pub(super) parsed: Vec<(CommitIndex, Message<'a>)>,
    /// Ascending.
    pub(super) needing_paths: Vec<CommitIndex>,
}

impl<'a> Messages<'a> {
    pub(super) fn parse(
        workspace: &Workspace,
        history: &'a History,
        commits: impl IntoIterator<Item = CommitIndex>,
        needs_paths: fn(&Unit) -> bool,
    ) -> Self {
        let parse = |at: CommitIndex| {
            let options = workspace.rules(history.repository_of(at)).parser;
            (at, commit::parse(&history[at].message, options))
        };
        let parsed: Vec<_> = commits.into_iter().map(parse).collect();
        let mut needing_paths: Vec<CommitIndex> = parsed
            .iter()
            .filter(|(_, message)| message.valid_units().any(|(_, unit)| needs_paths(unit)))
            .map(|(commit, _)| *commit)
            .collect();
        needing_paths.sort_unstable();
        Self { parsed, needing_paths }
    }

    /// Each message with its changed files, which are none where nothing depends on them.
    pub(super) fn with_paths<'m>(
        &'m self,
        paths: &'m [ChangedPaths],
    ) -> impl Iterator<Item = (CommitIndex, &'m Message<'a>, &'m [RepoPath])> {
        assert_eq!(paths.len(), self.needing_paths.len(), "each commit asked for has its paths");
        self.parsed.iter().map(|(commit, message)| {
            let asked = self.needing_paths.binary_search(commit);
            (*commit, message, asked.map_or(&[][..], |at| &paths[at]))
        })
    }
}

//! The changelog entry of a published version.

use super::Recorder;
use super::commit::MAX_CHANGELOG_BYTES;
use crate::base::Variables;
use crate::formats::text::decode;
use crate::model::workspace::{ChangelogEntry, EntryEdit};
use crate::planning::notes;
use crate::planning::plan::{Planned, ProviderUpdate};
use crate::planning::variables::release_variables;
use crate::ports::{EntryOutcome, ShellError};
use crate::runtime::event::RecordEvent;

impl Recorder<'_> {
    /// Adds the changelog entry, if one is due. `outputs` are the variables of what was exported.
    pub(crate) async fn write_changelog(
        &self,
        updates: &[ProviderUpdate],
        outputs: Variables,
    ) -> Result<(), ShellError> {
        let Self { context, planned, .. } = *self;
        let package = &self.workspace[planned.id];
        if !package.changelog.enabled {
            return Ok(());
        }
        let tag = package.tags.render(&planned.next);
        if !package.changelog.format.channels.admits(&planned.channel) {
            self.report(RecordEvent::ChangelogFiltered(&tag, &planned.channel));
            return Ok(());
        }
        let write = async {
            let entry = self.changelog_entry(updates, outputs);
            context.shell.write_changelog(self.repository(), &entry).await
        };
        self.report(match context.step(write).await? {
            EntryOutcome::Written => RecordEvent::ChangelogWritten(&tag),
            EntryOutcome::AlreadyThere => RecordEvent::ChangelogExists(&tag),
        });
        Ok(())
    }

    /// Takes back what a step command has written ahead for this version, which was not published.
    ///
    /// What `HEAD` has stays, and so do the items that it shares with one of `published`.
    pub(crate) async fn withdraw_changelog(
        &self,
        published: &[&Planned],
    ) -> Result<(), ShellError> {
        let Self { context, workspace, planned, .. } = *self;
        let (shell, repository) = (context.shell, self.repository());
        let mut entry = self.changelog_entry(&planned.updates, Variables::new());
        let committed = shell.committed_content(repository, &entry.file, MAX_CHANGELOG_BYTES);
        let committed = context.step(committed).await?.unwrap_or_default();
        let committed = decode(&committed).map(|it| it.text).unwrap_or_default();
        if notes::insert_entry(&committed, &entry).is_none() {
            return Ok(());
        }
        let mut members = published.to_vec();
        members.retain(|it| it.shared_entry.is_some() && it.shared_entry == planned.shared_entry);
        if members.is_empty() && notes::entry_span(&committed, &entry.tag).is_none() {
            entry.edit = EntryEdit::Remove;
        } else {
            let items = notes::own_items(workspace, planned, &members);
            entry.text = context.mask.apply_to_record(&items).into_owned();
            entry.edit = EntryEdit::RemoveItems;
        }
        context.step(shell.write_changelog(repository, &entry)).await.map(drop)
    }

    fn changelog_entry(&self, updates: &[ProviderUpdate], outputs: Variables) -> ChangelogEntry {
        let Self { context, planned, .. } = *self;
        let mut variables = release_variables(self.workspace, planned);
        variables.extend(outputs);
        let lookup = |name: &str| {
            let value = variables.get(name).map(String::as_str);
            Some(context.mask.in_template(name, value.or_else(|| context.environment.get(name))?))
        };
        let entry =
            notes::changelog_entry(self.workspace, planned, updates, context.clock.now(), &lookup);
        let masked = |text: &str| context.mask.apply_to_record(text).into_owned();
        let file = self.repository().local(&entry.file);
        ChangelogEntry { file, title: masked(&entry.title), text: masked(&entry.text), ..entry }
    }
}

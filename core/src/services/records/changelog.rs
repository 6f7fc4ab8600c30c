//! The changelog entry of a published version.

use super::Recorder;
use crate::base::Variables;
use crate::model::workspace::ChangelogEntry;
use crate::planning::notes;
use crate::planning::plan::ProviderUpdate;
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

//! The records of one published package: its changelog entry, its tag and its aliases.
//!
//! None of this can fail the package. A record that cannot be made is reported, and the next is tried.

use super::engine::Engine;
use super::footing::Footing;
use super::settle::Due;
use crate::event::{Event, LedgerEvent, Place, RecordEvent};
use crate::name::TagName;
use crate::notes;
use crate::object_id::ObjectId;
use crate::outcome::{Critical, Record};
use crate::plan::{Planned, ProviderUpdate};
use crate::ports::{ChangelogEntry, EntryOutcome, NewTag, ShellError};
use crate::script::release_variables;
use crate::workspace::Repository;

/// What there is to do about a release tag.
enum Tagging {
    Write,
    AlreadyThere,
    /// The branch has it on this other commit. History is read from it, so it stays put.
    Misplaced(ObjectId),
}

impl Engine<'_, '_> {
    /// Makes the records that earlier runs have left undone.
    pub(super) async fn record_settled(&self, footing: &Footing<'_>) {
        for Due { entry, tag, commit, is_tagged_here, planned } in &footing.settlement.due {
            let place = Place::Package(&entry.package);
            self.context.emit(place, Event::Ledger(LedgerEvent::Settled(entry)));
            if !is_tagged_here {
                // The tag comes last, since it tells a later run in this checkout that all is done.
                self.write_changelog(place, planned, &planned.updates).await;
                self.write_tags(place, planned, Some(*commit)).await;
            } else {
                let tag = NewTag {
                    name: tag.clone(),
                    commit: *commit,
                    message: String::new(),
                    force: false,
                };
                self.tags.borrow_mut().push((footing.id, tag));
            }
        }
    }

    pub(super) async fn write_changelog(
        &self,
        place: Place<'_>,
        planned: &Planned,
        updates: &[ProviderUpdate],
    ) {
        let (context, package) = (self.context, &self.workspace[planned.id]);
        if !package.changelog.enabled {
            return;
        }
        let tag = package.tags.render(&planned.next);
        if !package.changelog.format.channels.admits(&planned.channel) {
            return self.report(place, RecordEvent::ChangelogFiltered(&tag, &planned.channel));
        }
        let write = async {
            let entry = self.changelog_entry(planned, updates);
            context.shell.write_changelog(&self.workspace[package.repository], &entry).await
        };
        match context.step(write).await {
            Ok(EntryOutcome::Written) => self.report(place, RecordEvent::ChangelogWritten(&tag)),
            Ok(EntryOutcome::AlreadyThere) => {
                self.report(place, RecordEvent::ChangelogExists(&tag));
            }
            Err(error) => self.report_missing(place, planned, Record::Changelog, error),
        }
    }

    fn changelog_entry(&self, planned: &Planned, updates: &[ProviderUpdate]) -> ChangelogEntry {
        let context = self.context;
        let mut variables = release_variables(self.workspace, planned);
        variables.extend(self.progress[planned.id].exports.borrow().variables());
        let lookup = |name: &str| {
            variables.get(name).map(String::as_str).or_else(|| context.environment.get(name))
        };
        let entry =
            notes::changelog_entry(self.workspace, planned, updates, context.clock.now(), &lookup);
        let masked = |text: &str| context.mask.apply(text).into_owned();
        ChangelogEntry { title: masked(&entry.title), text: masked(&entry.text), ..entry }
    }

    /// Writes the release tag and then the aliases, on the pin, else on `commit`, else on `HEAD`.
    pub(super) async fn write_tags(
        &self,
        place: Place<'_>,
        planned: &Planned,
        commit: Option<ObjectId>,
    ) {
        let (repository, tags) =
            (self.workspace[planned.id].repository, self.tags_of(place, planned, commit).await);
        self.tags.borrow_mut().extend(tags.into_iter().map(|tag| (repository, tag)));
    }

    async fn tags_of(
        &self,
        place: Place<'_>,
        planned: &Planned,
        commit: Option<ObjectId>,
    ) -> Vec<NewTag> {
        let (context, package) = (self.context, &self.workspace[planned.id]);
        let repository = &self.workspace[package.repository];
        let name = package.tags.render(&planned.next);
        let release = match self.write_release_tag(planned, &name, commit).await {
            Ok((tag, Tagging::Write)) => tag,
            Ok((tag, Tagging::AlreadyThere)) => {
                self.report(place, RecordEvent::TagExists(&name));
                return vec![tag];
            }
            Ok((tag, Tagging::Misplaced(other))) => {
                let error =
                    format!("{name} is on commit {}, not on {}", other.short(), tag.commit.short());
                self.report_missing(place, planned, Record::MisplacedTag(name), ShellError(error));
                return Vec::new();
            }
            Err(error) => {
                self.report_missing(place, planned, Record::Tag(name), error);
                return Vec::new();
            }
        };
        self.report(place, RecordEvent::Tagged(&name, release.commit));

        let mut written = vec![release.clone()];
        for alias in package.aliases.iter().filter(|alias| alias.channels.admits(&planned.channel))
        {
            let name = alias.format.render(&package.name, &planned.next);
            let tag = NewTag { name, force: self.may_replace(alias.force), ..release.clone() };
            match context.step(context.shell.tag(repository, &tag)).await {
                Ok(()) => {
                    self.report(place, RecordEvent::Tagged(&tag.name, tag.commit));
                    written.push(tag);
                }
                Err(error) => self.report(place, RecordEvent::AliasFailed(&tag.name, &error.0)),
            }
        }
        written
    }

    async fn write_release_tag(
        &self,
        planned: &Planned,
        name: &TagName,
        commit: Option<ObjectId>,
    ) -> Result<(NewTag, Tagging), ShellError> {
        let context = self.context;
        let repository = &self.workspace[self.workspace[planned.id].repository];
        let commit = match self.pinned_commit(planned).await?.or(commit) {
            Some(commit) => commit,
            None => (context.step(context.shell.head(repository)).await?.commit)
                .ok_or_else(|| ShellError("the repository has no commit to tag".into()))?,
        };
        let force = self.may_replace(repository.commit.force);
        let tag = NewTag { name: name.clone(), commit, message: format!("release {name}"), force };
        let tagging = context.step(self.tagging(repository, &tag)).await?;
        if let Tagging::Write = tagging {
            context.step(context.shell.tag(repository, &tag)).await?;
        }
        Ok((tag, tagging))
    }

    async fn tagging(&self, repository: &Repository, tag: &NewTag) -> Result<Tagging, ShellError> {
        let shell = self.context.shell;
        Ok(match shell.resolve(repository, tag.name.to_ref().as_str()).await? {
            Some(commit) if commit == tag.commit => Tagging::AlreadyThere,
            Some(commit) if shell.head_reaches(repository, &[commit]).await? == [true] => {
                Tagging::Misplaced(commit)
            }
            _ => Tagging::Write,
        })
    }

    /// The commit that a script of the package has asked to have tagged.
    pub(super) async fn pinned_commit(
        &self,
        planned: &Planned,
    ) -> Result<Option<ObjectId>, ShellError> {
        let (context, package) = (self.context, &self.workspace[planned.id]);
        let Some(pin) = self.pin(planned) else { return Ok(None) };
        match context.step(context.shell.resolve(&self.workspace[package.repository], &pin)).await?
        {
            Some(commit) => Ok(Some(commit)),
            None => Err(ShellError(format!(
                "a script exported {pin:?} as the commit to tag, and there is no such commit"
            ))),
        }
    }

    pub(super) fn pin(&self, planned: &Planned) -> Option<String> {
        self.progress[planned.id]
            .exports
            .borrow()
            .pin(&self.workspace[planned.id].name)
            .map(String::from)
    }

    /// A run that has lost its lock, or settles another's publication, only adds tags: one that is in
    /// the way may be that other run's.
    pub(super) fn may_replace(&self, force: bool) -> bool {
        force && self.locks.loss().is_none() && !self.footings.iter().any(Footing::has_records_due)
    }

    fn report_missing(
        &self,
        place: Place<'_>,
        planned: &Planned,
        record: Record,
        ShellError(error): ShellError,
    ) {
        let package = Some(self.workspace[planned.id].name.clone());
        self.report_critical(place, Critical { record, package, error });
    }
}

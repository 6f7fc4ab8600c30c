//! The records of one published package: its changelog entry, its tag and its aliases.
//!
//! In a release none of this can fail the package. A record that cannot be made is reported, and the
//! next is tried.

use std::collections::BTreeSet;

use super::engine::Engine;
use super::finalize::Batch;
use super::footing::Footing;
use super::progress::Gap;
use super::settlement::Due;
use crate::context::Context;
use crate::environment::Variables;
use crate::event::{Event, LedgerEvent, Place, RecordEvent};
use crate::name::TagName;
use crate::notes;
use crate::object_id::ObjectId;
use crate::outcome::{Critical, Record};
use crate::plan::{Planned, ProviderUpdate};
use crate::ports::{ChangelogEntry, EntryOutcome, NewTag, ShellError};
use crate::script::release_variables;
use crate::version::{Channel, Version};
use crate::workspace::{Repository, Workspace};

/// What there is to do about a release tag.
enum Tagging {
    Write,
    AlreadyThere,
    /// The branch has it on this other commit. History is read from it, so it stays put.
    Misplaced(ObjectId),
}

/// Which of its tags may replace one of the same name, where the configuration says so.
#[derive(Clone, Copy)]
pub(crate) struct MayReplace {
    pub(crate) release_tag: bool,
    pub(crate) aliases: bool,
}

/// Makes the local records of one version, for a release or for a step command.
pub(crate) struct Recorder<'a> {
    pub(crate) context: Context<'a>,
    pub(crate) workspace: &'a Workspace,
    pub(crate) place: Place<'a>,
    pub(crate) planned: &'a Planned,
}

impl Engine<'_, '_> {
    /// Makes the records that earlier runs have left undone.
    pub(super) async fn record_settled(&self, footing: &Footing<'_>) {
        for Due { entry, is_tagged_here, planned, .. } in &footing.settlement.due {
            let place = Place::Package(&entry.package);
            self.context.emit(place, Event::Ledger(LedgerEvent::Settled(entry)));
            if !is_tagged_here {
                self.write_changelog(place, planned, &planned.updates).await;
            }
        }
        // The tags come last, since they tell a later run in this checkout that all is done.
        for Due { entry, commit, planned, .. } in &footing.settlement.due {
            self.write_tags(Place::Package(&entry.package), planned, Some(*commit)).await;
        }
        let batch = Batch { published: Vec::new(), settled: &footing.settlement.due };
        Box::pin(self.finalize(footing, &batch)).await;
    }

    pub(super) async fn write_changelog(
        &self,
        place: Place<'_>,
        planned: &Planned,
        updates: &[ProviderUpdate],
    ) {
        let outputs = self.progress[planned.id].exports.borrow().variables();
        if let Err(error) = self.recorder(place, planned).write_changelog(updates, outputs).await {
            self.report_missing(place, planned, Record::Changelog, error);
        }
    }

    /// Writes the release tag and then the aliases, on the pin, else on `commit`, else on `HEAD`.
    pub(super) async fn write_tags(
        &self,
        place: Place<'_>,
        planned: &Planned,
        commit: Option<ObjectId>,
    ) {
        let package = &self.workspace[planned.id];
        let (name, recorder) = (package.tags.render(&planned.next), self.recorder(place, planned));
        let footing = &self.footings[package.repository.0];
        // A tag in the way may be that of a run which has had the lock since, or whose work this settles.
        let has_lock = self.locks.loss().is_none();
        let may_replace = MayReplace {
            release_tag: has_lock && !self.footings.iter().any(Footing::has_records_due),
            aliases: has_lock,
        };
        let elsewhere: Vec<_> =
            footing.state.iter().flat_map(|it| it.unknown_tags.keys()).collect();
        let written = match self.pinned_commit(planned).await {
            Ok(pin) => recorder.write_tags(name, pin.or(commit), may_replace, &elsewhere).await,
            Err(error) => Err((Record::Tag(name), error)),
        };
        match written {
            Ok(tags) => {
                self.tags.borrow_mut().extend(tags.into_iter().map(|it| (package.repository, it)));
            }
            Err((record, error)) => self.report_missing(place, planned, record, error),
        }
    }

    fn recorder<'r>(&'r self, place: Place<'r>, planned: &'r Planned) -> Recorder<'r> {
        Recorder { context: self.context, workspace: self.workspace, place, planned }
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

    /// In a fleet, keeps the consumers of `planned` from building on a release that lacks `record`.
    pub(super) fn note_gap(&self, planned: &Planned, record: &Record) {
        if self.workspace.fleet.is_some() {
            let is_lesser = matches!(record, Record::Changelog | Record::Checkpoint { .. });
            let progress = &self.progress[planned.id];
            progress.gap.update(|gap| gap.max(if is_lesser { Gap::Lesser } else { Gap::Tag }));
            progress.blocks_all.set(true);
        }
    }

    fn report_missing(
        &self,
        place: Place<'_>,
        planned: &Planned,
        record: Record,
        ShellError(error): ShellError,
    ) {
        self.note_gap(planned, &record);
        let package = Some(self.workspace[planned.id].name.clone());
        self.report_critical(place, Critical { record, package, error });
    }
}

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
            let outcome = context.shell.write_changelog(self.repository(), &entry).await?;
            context.shell.claim(&entry.file.under(&self.repository().root), &package.name).await;
            Ok(outcome)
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

    /// Writes the release tag `name` and then the aliases, on `commit` or else on `HEAD`, and gives
    /// those that are in place. The remote has the release tags `elsewhere` besides the checkout's.
    pub(crate) async fn write_tags(
        &self,
        name: TagName,
        commit: Option<ObjectId>,
        may_replace: MayReplace,
        elsewhere: &[&TagName],
    ) -> Result<Vec<NewTag>, (Record, ShellError)> {
        let Self { context, planned, .. } = *self;
        let (package, repository) = (&self.workspace[planned.id], self.repository());
        let (release, is_new) = match self.write_release_tag(&name, commit, may_replace).await {
            Ok((tag, Tagging::Write)) => (tag, true),
            Ok((tag, Tagging::AlreadyThere)) => (tag, false),
            Ok((tag, Tagging::Misplaced(other))) => {
                let error =
                    format!("{name} is on commit {}, not on {}", other.short(), tag.commit.short());
                return Err((Record::MisplacedTag(name), ShellError(error)));
            }
            Err(error) => return Err((Record::Tag(name), error)),
        };
        // Of the packages that share a tag, the first one has written it.
        let is_by_sibling = !is_new && self.shares_tags();
        if is_new {
            self.report(RecordEvent::Tagged(&name, release.commit));
        } else if !is_by_sibling {
            self.report(RecordEvent::TagExists(&name));
        }

        let mut written = vec![release.clone()];
        let higher = self.higher_versions(elsewhere).await;
        for alias in package.aliases.iter().filter(|alias| alias.channels.admits(&planned.channel))
        {
            let name = alias.format.render(&package.name, &planned.next);
            let has_it = |version: &&Version| {
                alias.channels.admits(&Channel::of(version))
                    && alias.format.render(&package.name, version) == name
            };
            match higher.as_ref().map(|higher| higher.iter().rfind(has_it)) {
                Ok(None) => {}
                Ok(Some(version)) => {
                    self.report(RecordEvent::AliasKept(&name, version));
                    continue;
                }
                Err(error) => {
                    self.report(RecordEvent::AliasFailed(&name, &error.0));
                    continue;
                }
            }
            let tag = NewTag { name, force: may_replace.aliases && alias.force, ..release.clone() };
            if !is_new {
                // What a step has written along with the tag still has to be pushed with it.
                let name = tag.name.to_ref();
                let found = context.step(context.shell.resolve(repository, name.as_str())).await;
                if found.ok().flatten() == Some(tag.commit) {
                    written.push(tag);
                    continue;
                }
                if !is_by_sibling {
                    continue;
                }
            }
            match context.step(context.shell.tag(repository, &tag)).await {
                Ok(()) => {
                    self.report(RecordEvent::Tagged(&tag.name, tag.commit));
                    written.push(tag);
                }
                Err(error) => self.report(RecordEvent::AliasFailed(&tag.name, &error.0)),
            }
        }
        Ok(written)
    }

    /// The package's releases above this one, on any branch. No alias of theirs may move back to it.
    async fn higher_versions(
        &self,
        elsewhere: &[&TagName],
    ) -> Result<BTreeSet<Version>, ShellError> {
        let package = &self.workspace[self.planned.id];
        if package.aliases.is_empty() {
            return Ok(BTreeSet::new());
        }
        let local = self.context.step(self.context.shell.tags(self.repository())).await?;
        let tags = local.iter().map(|tag| &tag.name).chain(elsewhere.iter().copied());
        let versions = tags.filter_map(|tag| package.tags.read(tag.as_str()));
        Ok(versions.filter(|version| *version > self.planned.next).collect())
    }

    fn shares_tags(&self) -> bool {
        let own = &self.workspace[self.planned.id];
        self.workspace
            .packages()
            .any(|(id, other)| id != self.planned.id && other.tag_series() == own.tag_series())
    }

    async fn write_release_tag(
        &self,
        name: &TagName,
        commit: Option<ObjectId>,
        may_replace: MayReplace,
    ) -> Result<(NewTag, Tagging), ShellError> {
        let (context, repository) = (self.context, self.repository());
        let commit = match commit {
            Some(commit) => commit,
            None => self.head().await?,
        };
        let force = may_replace.release_tag && repository.commit.force;
        let tag = NewTag { name: name.clone(), commit, message: format!("release {name}"), force };
        let tagging = context.step(self.tagging(&tag)).await?;
        if let Tagging::Write = tagging {
            context.step(context.shell.tag(repository, &tag)).await?;
        }
        Ok((tag, tagging))
    }

    async fn tagging(&self, tag: &NewTag) -> Result<Tagging, ShellError> {
        let (shell, repository) = (self.context.shell, self.repository());
        Ok(match shell.resolve(repository, tag.name.to_ref().as_str()).await? {
            Some(commit) if commit == tag.commit => Tagging::AlreadyThere,
            Some(commit) if shell.head_reaches(repository, &[commit]).await? == [true] => {
                Tagging::Misplaced(commit)
            }
            _ => Tagging::Write,
        })
    }

    pub(crate) async fn head(&self) -> Result<ObjectId, ShellError> {
        let head = self.context.step(self.context.shell.head(self.repository())).await?;
        head.commit.ok_or_else(|| ShellError("the repository has no commit to tag".into()))
    }

    pub(crate) fn repository(&self) -> &Repository {
        &self.workspace[self.workspace[self.planned.id].repository]
    }

    fn report(&self, event: RecordEvent<'_>) {
        self.context.emit(self.place, Event::Record(event));
    }
}

//! The release tag of a published version, and its aliases.

use std::collections::{BTreeMap, BTreeSet};

use super::Recorder;
use super::error::RecordError;
use crate::base::{Channel, ObjectId, TagName, Version};
use crate::model::workspace::RepositoryId;
use crate::ports::{NewTag, ShellError};
use crate::runtime::event::RecordEvent;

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

/// The tags that are in place in each repository, and have yet to be pushed.
#[derive(Default)]
pub(crate) struct UnpushedTags(BTreeMap<RepositoryId, Vec<NewTag>>);

impl UnpushedTags {
    pub(crate) fn add(&mut self, id: RepositoryId, tags: Vec<NewTag>) {
        self.0.entry(id).or_default().extend(tags);
    }

    /// Packages may share a tag, and an alias may move. The last to be written is the one in place.
    pub(crate) fn take(&mut self, id: RepositoryId) -> Vec<NewTag> {
        let mut seen = BTreeSet::new();
        let latest_first = self.0.remove(&id).unwrap_or_default().into_iter().rev();
        let mut tags: Vec<_> = latest_first.filter(|tag| seen.insert(tag.name.clone())).collect();
        tags.reverse();
        tags
    }
}

impl Recorder<'_> {
    /// Writes the release tag `name` and then the aliases, on `commit` or else on `HEAD`, and gives
    /// those that are in place. The remote has the release tags `elsewhere` besides the checkout's.
    pub(crate) async fn write_tags(
        &self,
        name: &TagName,
        commit: Option<ObjectId>,
        may_replace: MayReplace,
        elsewhere: &[&TagName],
    ) -> Result<Vec<NewTag>, RecordError> {
        let Self { context, planned, .. } = *self;
        let (package, repository) = (&self.workspace[planned.id], self.repository());
        let (release, tagging) = self.write_release_tag(name, commit, may_replace).await?;
        if let Tagging::Misplaced(found) = tagging {
            let wanted = release.commit;
            return Err(RecordError::MisplacedTag { tag: release.name, found, wanted });
        }
        let is_new = matches!(tagging, Tagging::Write);
        // Of the packages that share a tag, the first one has written it.
        let is_by_sibling = !is_new && self.shares_tags();
        if is_new {
            self.report(RecordEvent::Tagged(name, release.commit));
        } else if !is_by_sibling {
            self.report(RecordEvent::TagExists(name));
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
                    self.report(RecordEvent::AliasFailed(&name, &error.to_string()));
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
                Err(error) => self.report(RecordEvent::AliasFailed(&tag.name, &error.to_string())),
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
        let mut packages = self.workspace.packages();
        packages.any(|(id, other)| id != self.planned.id && other.tag_series() == own.tag_series())
    }

    async fn write_release_tag(
        &self,
        name: &TagName,
        commit: Option<ObjectId>,
        may_replace: MayReplace,
    ) -> Result<(NewTag, Tagging), RecordError> {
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
}

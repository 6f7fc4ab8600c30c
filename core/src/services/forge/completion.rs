//! Making a release, or what is missing of one.
//!
//! It starts by looking at what the forge has, so a second try finishes what a first has left half
//! done. A release stays hidden until its files are up, since an immutable one takes none later.

use std::path::Path;

use super::api::{ForgeApi, Release, Search, Visibility};
use super::assets::{self, Asset};
use super::client::{Author, Client, Failed};
use super::draft::Draft;
use crate::model::outcome::ForgeError;
use crate::protocols::ledger::Fingerprint;
use crate::runtime::event::ForgeEvent;

/// The files that a release is to have.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Files<'a> {
    /// The paths that this run has exported, separated by white space.
    pub(crate) paths: &'a str,
    pub(crate) earlier: Option<EarlierFiles<'a>>,
}

/// The files that an earlier run had for a release.
#[derive(Debug, Clone, Copy)]
pub(crate) struct EarlierFiles<'a> {
    pub(crate) names: &'a [String],
    pub(crate) fingerprints: &'a [Fingerprint],
    /// The root of the repository on this machine.
    pub(crate) root: &'a Path,
}

impl<'a> Files<'a> {
    pub(crate) fn at(paths: &'a str) -> Self {
        Self { paths, earlier: None }
    }

    /// The names that only an earlier run has exported.
    pub(super) fn earlier_names(self) -> impl Iterator<Item = &'a str> {
        let own = assets::names_in(self.paths);
        let names = self.earlier.into_iter().flat_map(|earlier| earlier.names);
        names.filter(move |name| !own.contains(name)).map(String::as_str)
    }

    pub(super) fn fingerprint_of(self, name: &str) -> Option<&'a Fingerprint> {
        let is_it = |it: &&Fingerprint| Path::new(&it.path).file_name() == Some(name.as_ref());
        self.earlier?.fingerprints.iter().find(is_it)
    }
}

/// What has become of a release.
#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use]
pub(crate) enum Completion {
    /// It is published, or none was due.
    Done,
    /// It has its files, and may not be published yet.
    Held,
    /// Each of these has failed. Another try may do better.
    Failed(Vec<ForgeError>),
    /// It is a draft that only a person can finish.
    Stuck(ForgeError),
}

impl Completion {
    pub(crate) fn into_errors(self) -> Vec<ForgeError> {
        match self {
            Self::Done | Self::Held => Vec::new(),
            Self::Failed(errors) => errors,
            Self::Stuck(error) => vec![error],
        }
    }
}

/// Sees to it that the forge has the release of `draft`, with its `files`.
pub(super) async fn complete(
    api: &dyn ForgeApi,
    draft: &Draft<'_>,
    files: Files<'_>,
) -> Completion {
    let search = if files.earlier.is_some() { Search::Thorough } else { Search::Recent };
    let completed = Maker { api, draft, search }.make(files).await;
    completed.unwrap_or_else(|failed| Completion::Failed(vec![failed.error]))
}

struct Maker<'a> {
    api: &'a dyn ForgeApi,
    draft: &'a Draft<'a>,
    search: Search,
}

impl Maker<'_> {
    async fn make(&self, files: Files<'_>) -> Result<Completion, Failed> {
        let Self { api, draft, .. } = *self;
        let (tag, Client { http, clock, .. }) = (&draft.tag, api.client());
        let skip = |path: &str, why: &str| self.report(ForgeEvent::AssetSkipped(tag, path, why));
        let assets = assets::find(http, files.paths, skip).await;
        let mut names: Vec<_> = assets.iter().map(|asset| asset.name).collect();
        names.extend(files.earlier_names());
        let release = self.find_or_start(&names).await?;

        let (mut errors, mut missing) = (Vec::new(), Vec::new());
        for name in &names {
            let upload = async {
                if api.has_asset(draft, &release, name, &names).await? {
                    return Ok(true);
                }
                if let Some(asset) = assets.iter().find(|asset| asset.name == *name) {
                    return self.upload(&release, asset, &names).await.map(|()| true);
                }
                let Some((earlier, print)) = files.earlier.zip(files.fingerprint_of(name)) else {
                    return Ok(false);
                };
                let path = earlier.root.join(&print.path);
                match assets::recognise(http, clock, &path, print).await {
                    Some(asset) => self.upload(&release, &asset, &names).await.map(|()| true),
                    None => Ok(false),
                }
            };
            match upload.await {
                Ok(true) => {}
                Ok(false) => missing.push(*name),
                Err(Failed { error, .. }) => {
                    errors.push(ForgeError(format!("cannot upload {name}: {error}")));
                }
            }
        }
        if !errors.is_empty() {
            return Ok(Completion::Failed(errors));
        }

        names.retain(|name| !missing.contains(name));
        let (missing, is_hidden) = (missing.join(", "), release.visibility == Visibility::Hidden);
        if is_hidden && !missing.is_empty() && api.has_drafts() {
            let when = if draft.is_held { " once the tag is pushed" } else { "" };
            return Ok(Completion::Stuck(ForgeError(format!(
                "the release of {tag} stays a draft: an earlier run did not upload {missing}, and \
                 this one does not have the same files. Build them from the tag, add them to the \
                 draft, and publish it{when}"
            ))));
        }
        if is_hidden && draft.is_held {
            return Ok(Completion::Held);
        }
        self.publish(&release, &names).await?;
        if !missing.is_empty() {
            self.report(ForgeEvent::AssetsLost(tag, &missing));
        }
        if draft.is_backport && !draft.is_prerelease() {
            api.restore_latest(draft).await?;
        }
        Ok(Completion::Done)
    }

    async fn find(&self) -> Result<Option<Release>, Failed> {
        self.api.find_release(self.draft, self.search).await
    }

    async fn find_or_start(&self, assets: &[&str]) -> Result<Release, Failed> {
        let is_ready = assets.is_empty() && !self.draft.is_held;
        let state = if is_ready { Visibility::Published } else { Visibility::Hidden };
        let start = async || self.api.start_release(self.draft, state).await;
        let (release, author) = match self.find().await? {
            Some(release) => (release, Author::Other),
            None => self.api.client().land(start, async || self.find().await).await?,
        };
        if release.visibility == Visibility::Published {
            self.report_published(author);
        }
        Ok(release)
    }

    async fn upload(
        &self,
        release: &Release,
        asset: &Asset<'_>,
        all: &[&str],
    ) -> Result<(), Failed> {
        let Self { api, draft, .. } = *self;
        let has_arrived = async || {
            let now = self.find().await?;
            let now = now.as_ref().unwrap_or(release);
            Ok(api.has_asset(draft, now, asset.name, all).await?.then_some(()))
        };
        api.client().land(async || api.upload(draft, release, asset).await, has_arrived).await?;
        self.report(ForgeEvent::Uploaded(&draft.tag, asset.name));
        Ok(())
    }

    async fn publish(&self, release: &Release, assets: &[&str]) -> Result<(), Failed> {
        if release.visibility == Visibility::Published {
            return Ok(());
        }
        let publish = async || self.api.publish(self.draft, release, assets).await;
        let is_published = async || {
            Ok(self.find().await?.filter(|it| it.visibility == Visibility::Published).map(drop))
        };
        let ((), author) = self.api.client().land(publish, is_published).await?;
        self.report_published(author);
        Ok(())
    }

    fn report_published(&self, author: Author) {
        self.report(match author {
            Author::This => ForgeEvent::Created(&self.draft.tag),
            Author::Other => ForgeEvent::Exists(&self.draft.tag),
        });
    }

    fn report(&self, event: ForgeEvent<'_>) {
        (self.api.client().report)(event);
    }
}

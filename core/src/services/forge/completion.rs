//! Making a release, or what is missing of one.
//!
//! It starts by looking at what the forge has, so a second try finishes what a first has left half
//! done. A release stays hidden until its files are up, since an immutable one takes none later.

use super::api::{ForgeApi, Release, Search, Visibility};
use super::assets::{self, Asset};
use super::client::{Author, Failed};
use super::draft::Draft;
use crate::model::outcome::ForgeError;
use crate::runtime::event::ForgeEvent;

/// The files that a release is to have.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Files<'a> {
    /// These paths of this machine, separated by white space.
    Here(&'a str),
    /// Files of these names, which only an earlier run had.
    Gone(&'a [String]),
}

/// What has become of a release.
#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use]
pub(crate) enum Completion {
    /// It is published, or none was due.
    Done,
    /// Each of these has failed. Another try may do better.
    Failed(Vec<ForgeError>),
    /// It is a draft that only a person can finish.
    Stuck(ForgeError),
}

impl Completion {
    pub(crate) fn into_errors(self) -> Vec<ForgeError> {
        match self {
            Self::Done => Vec::new(),
            Self::Failed(errors) => errors,
            Self::Stuck(error) => vec![error],
        }
    }
}

/// Sees to it that the forge has the release of `draft`, with its `files`.
pub(super) async fn complete(api: &dyn ForgeApi, draft: &Draft, files: Files<'_>) -> Completion {
    let completed = match files {
        Files::Here(paths) => Maker { api, draft, search: Search::Recent }.with_files(paths).await,
        Files::Gone(names) => Maker { api, draft, search: Search::Thorough }.without(names).await,
    };
    completed.unwrap_or_else(|failed| Completion::Failed(vec![failed.error]))
}

struct Maker<'a> {
    api: &'a dyn ForgeApi,
    draft: &'a Draft,
    search: Search,
}

impl Maker<'_> {
    async fn with_files(&self, paths: &str) -> Result<Completion, Failed> {
        let tag = &self.draft.tag;
        let skip = |path: &str, why: &str| self.report(ForgeEvent::AssetSkipped(tag, path, why));
        let assets = assets::find(self.api.client().http, paths, skip).await;
        let names: Vec<_> = assets.iter().map(|asset| asset.name).collect();
        let release = self.find_or_start(&names).await?;
        let mut errors = Vec::new();
        for asset in &assets {
            if let Err(Failed { error, .. }) = self.upload(&release, asset, &names).await {
                errors.push(ForgeError(format!("cannot upload {}: {error}", asset.name)));
            }
        }
        if !errors.is_empty() {
            return Ok(Completion::Failed(errors));
        }
        self.publish(&release, &names).await?;
        Ok(Completion::Done)
    }

    /// Finishes the release with those of the files `names` that have reached the forge.
    async fn without(&self, names: &[String]) -> Result<Completion, Failed> {
        let names: Vec<_> = names.iter().map(String::as_str).collect();
        let release = self.find_or_start(&names).await?;
        let (mut present, mut missing) = (Vec::new(), Vec::new());
        for name in &names {
            if self.api.has_asset(self.draft, &release, name, &names).await? {
                present.push(*name);
            } else {
                missing.push(*name);
            }
        }
        let (tag, missing) = (&self.draft.tag, missing.join(", "));
        if !missing.is_empty()
            && release.visibility == Visibility::Hidden
            && self.api.seals_releases().await
        {
            return Ok(Completion::Stuck(ForgeError(format!(
                "the release of {tag} stays a draft: an earlier run did not upload {missing}, and \
                 an immutable release takes no files once it is published"
            ))));
        }
        self.publish(&release, &present).await?;
        if !missing.is_empty() {
            self.report(ForgeEvent::AssetsLost(tag, &missing));
        }
        Ok(Completion::Done)
    }

    async fn find(&self) -> Result<Option<Release>, Failed> {
        self.api.find_release(self.draft, self.search).await
    }

    async fn find_or_start(&self, assets: &[&str]) -> Result<Release, Failed> {
        let state = if assets.is_empty() { Visibility::Published } else { Visibility::Hidden };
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
        if api.has_asset(draft, release, asset.name, all).await? {
            return Ok(());
        }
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

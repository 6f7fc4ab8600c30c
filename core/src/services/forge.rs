//! Releases on GitHub, Gitea and Forgejo, with their assets.
//!
//! Making one is safe to repeat. It starts by looking at what the forge has, and adds only what is
//! missing, so a second try finishes what a first left half done.

mod api;
mod assets;
mod target;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use api::{Api, Draft};
pub use target::Target;

use crate::base::{ObjectId, TagName, Variables};
use crate::model::outcome::ForgeError;
use crate::model::workspace::Workspace;
use crate::planning::notes;
use crate::planning::plan::{Planned, ProviderUpdate};
use crate::planning::variables::release_variables;
use crate::ports::Http;
use crate::runtime::context::Context;
use crate::runtime::event::{Event, ForgeEvent, Place};

/// Checks each repository that a package would be released in, before anything is published.
/// Settings that lack a repository or a token are reported once, and are no error.
pub(crate) async fn verify_all(
    context: Context<'_, dyn Http>,
    workspace: &Workspace,
) -> Result<(), ForgeError> {
    let (mut verified, mut reported) = (Vec::new(), BTreeSet::new());
    for package in workspace.packages.iter().filter(|package| package.forge.enabled) {
        match Target::resolve(&package.forge, context.environment) {
            Ok(target) if verified.contains(&target) => {}
            Ok(target) => {
                verify(context, &target).await?;
                verified.push(target);
            }
            Err(why) if reported.insert(why.clone()) => {
                context.emit(Place::Run, Event::Forge(ForgeEvent::Disabled(&why)));
            }
            Err(_) => {}
        }
    }
    Ok(())
}

/// Checks that the token of `target` can see its repository.
pub async fn verify(context: Context<'_, dyn Http>, target: &Target) -> Result<(), ForgeError> {
    let report = |event: ForgeEvent<'_>| context.emit(Place::Run, Event::Forge(event));
    Api { target, http: context.shell, clock: context.clock, report: &report }.verify().await
}

/// The release of one published version, under its package's `github` settings.
#[derive(Clone, Copy)]
pub(crate) struct ForgeRelease<'a> {
    pub(crate) context: Context<'a, dyn Http>,
    pub(crate) place: Place<'a>,
    pub(crate) workspace: &'a Workspace,
    pub(crate) planned: &'a Planned,
    /// The provider updates that came true.
    pub(crate) updates: &'a [ProviderUpdate],
    /// The value of `DISPAT_EXPORT_GITHUB`, which asks for the release even when it lists no file.
    pub(crate) assets: Option<&'a str>,
    /// The variables of what its scripts exported, for `$NAME` in the configured lines.
    pub(crate) outputs: &'a Variables,
    /// The commit that the notes name. Without one they have no `Release` block.
    pub(crate) commit: Option<ObjectId>,
    /// Where the forge puts the tag if it has none yet. Without it, that is its default branch.
    pub(crate) commitish: Option<&'a str>,
}

impl ForgeRelease<'_> {
    /// Makes whatever is missing of the release, if one is due, and gives each thing that failed.
    ///
    /// Settings that name no [`Target`] make none due. An interrupt does not stop it.
    #[must_use]
    pub(crate) async fn record(&self) -> Vec<ForgeError> {
        let Self { context, planned, .. } = *self;
        let package = &self.workspace[planned.id];
        let (settings, tag) = (&package.forge, package.tags.render(&planned.next));
        let report = |event: ForgeEvent<'_>| context.emit(self.place, Event::Forge(event));
        match Target::resolve(settings, context.environment).ok().filter(|_| settings.enabled) {
            None => {}
            Some(_) if !settings.format.channels.admits(&planned.channel) => {
                report(ForgeEvent::Filtered(&tag, &planned.channel));
            }
            Some(_) if self.assets.is_none() && !settings.all_packages => {
                report(ForgeEvent::NotAsked(&tag));
            }
            Some(target) => {
                let (http, clock) = (context.shell, context.clock);
                let api = Api { target: &target, http, clock, report: &report };
                return complete(&api, &self.draft(tag), self.assets.unwrap_or_default()).await;
            }
        }
        Vec::new()
    }

    fn draft(&self, tag: TagName) -> Draft {
        let Self { context, workspace, planned, updates, .. } = *self;
        let variables = release_variables(workspace, planned);
        let lookup = |name: &str| {
            let own = variables.get(name).or_else(|| self.outputs.get(name));
            let value = own.map(String::as_str).or_else(|| context.environment.get(name))?;
            Some(context.mask.in_template(name, value))
        };
        let (name, body) =
            notes::forge_text(workspace, planned, updates, self.commit, context.mask, &lookup);
        Draft {
            tag_name: tag,
            name: context.mask.apply_to_record(&name).into_owned(),
            body: context.mask.apply_to_record(&body).into_owned(),
            prerelease: !planned.next.pre.is_empty(),
            target_commitish: self.commitish.map(String::from),
        }
    }
}

/// Sees to it that the forge has the release of `draft`, with the files that `paths` lists.
async fn complete(api: &Api<'_>, draft: &Draft, paths: &str) -> Vec<ForgeError> {
    match api.find_or_create(draft).await {
        Ok(release) => assets::upload_missing(api, &draft.tag_name, &release, paths).await,
        Err(error) => vec![error],
    }
}

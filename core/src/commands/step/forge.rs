//! `dispat github`: the release of each package on its forge.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use super::StepSweep;
use crate::base::{Environment, ObjectId, Variables};
use crate::model::workspace::{Package, PackageId};
use crate::planning::plan::Planned;
use crate::ports::ShellError;
use crate::runtime::event::{Event, ForgeEvent};
use crate::runtime::script::FORGE_DIRECTIVE;
use crate::runtime::turns::{Tally, Turns};
use crate::services::forge::{Checks, Completion, Files, ForgeRelease, Hold, targets_of};
use crate::services::records::Recorder;

/// What is asked of the forge.
#[derive(Debug, Clone, Copy, Default)]
pub struct ForgeOptions<'a> {
    /// What the script that calls the step has written to `$DISPAT_OUTPUT` so far.
    pub exported: &'a str,
    /// Where the forge puts a tag that it does not have yet, in place of the commit that is released.
    pub commitish: Option<&'a str>,
    /// The package whose release stays a draft, for the run that has called the step to publish.
    pub held: Option<PackageId>,
}

impl ForgeOptions<'_> {
    /// The line that asks a run for the release of `package`, if this step has been asked for it.
    pub fn export(&self, environment: &Environment, package: &str) -> Option<String> {
        Some(format!("{FORGE_DIRECTIVE}={}", self.assets(environment, package)?))
    }

    /// The files of the release of `package`, if one has been asked for.
    pub(super) fn assets(&self, environment: &Environment, package: &str) -> Option<String> {
        if environment.non_empty("DISPAT_PACKAGE").is_some_and(|asker| asker != package) {
            return None;
        }
        let mut lines = self.exported.lines().rev();
        let own = lines.find_map(|line| line.strip_prefix(FORGE_DIRECTIVE)?.strip_prefix('='));
        let paths = own.or_else(|| environment.get(FORGE_DIRECTIVE))?.split_whitespace();
        let mut seen = BTreeSet::new();
        Some(paths.filter(|path| seen.insert(*path)).collect::<Vec<_>>().join(" "))
    }
}

impl StepSweep<'_> {
    /// Makes the releases. Unlike a run, it fails a package that has no repository or no token.
    pub async fn forge(self, order: ForgeOptions<'_>) -> Tally {
        let context = self.turns.context.for_http();
        let targets = targets_of(self.turns.workspace, context.environment);
        let mut verdicts = BTreeMap::new();
        self.each("github", async |&Recorder { workspace, place, planned, .. }| {
            let package = &workspace[planned.id];
            let has_package =
                |packages: &[&Package]| packages.iter().any(|it| it.name == package.name);
            let Some(at) = targets.iter().position(|(_, packages)| has_package(packages)) else {
                return Ok(false);
            };
            let target =
                targets[at].0.as_ref().map_err(|why| format!("{why}; {}", why.remedy()))?;
            if let Entry::Vacant(verdict) = verdicts.entry(at) {
                verdict.insert(Checks { context, target }.verify().await);
            }
            verdicts[&at]
                .clone()
                .map_err(|error| format!("github verification failed: {error}"))?;

            let (commit, is_backport) =
                self.place_of(planned).await.map_err(|it| it.to_string())?;
            let commit = commit.map(|commit| commit.to_string());
            let commitish = order.commitish.or(commit.as_deref());
            let assets = order.assets(context.environment, package.name.as_str());
            let release = ForgeRelease {
                context,
                place,
                workspace,
                planned,
                updates: &planned.updates,
                is_asked_for: assets.is_some(),
                files: Files::at(assets.as_deref().unwrap_or_default()),
                outputs: &Variables::new(),
                commit: None,
                commitish: commitish.ok_or("the repository has no commit to release")?,
                is_backport,
                hold: (order.held == Some(planned.id)).then_some(Hold::PartialTag),
                reviewed_notes: None,
            };
            let completion = release.record().await;
            if completion == Completion::Held {
                let tag = package.tags.render(&planned.next);
                context.emit(place, Event::Forge(ForgeEvent::AwaitsPackages(&tag)));
            }
            let errors: Vec<_> =
                completion.into_errors().into_iter().map(|error| error.0).collect();
            if errors.is_empty() {
                return Ok(true);
            }
            Err(format!("github release failed: {}", errors.join("; ")))
        })
        .await
    }

    /// The commit of the tag of `planned`, or else `HEAD`, and whether a higher stable version is tagged.
    async fn place_of(self, planned: &Planned) -> Result<(Option<ObjectId>, bool), ShellError> {
        let Turns { context, workspace, .. } = self.turns;
        let package = &workspace[planned.id];
        let repository = &workspace[package.repository];
        let tags = context.step(context.shell.tags(repository)).await?;
        let is_backport =
            package.tags.has_stable_above(&planned.next, tags.iter().map(|tag| &tag.name));
        let own = package.tags.render(&planned.next);
        let commit = match tags.iter().find(|tag| tag.name == own) {
            Some(tag) => Some(tag.target),
            None => context.step(context.shell.head(repository)).await?.commit,
        };
        Ok((commit, is_backport))
    }
}

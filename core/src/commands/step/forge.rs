//! `dispat github`: the release of each package on its forge.

use std::collections::BTreeSet;

use super::StepSweep;
use crate::base::{Environment, Variables};
use crate::model::outcome::ForgeError;
use crate::runtime::script::FORGE_DIRECTIVE;
use crate::runtime::turns::Tally;
use crate::services::forge::{self, ForgeRelease, Target};
use crate::services::records::Recorder;

/// What is asked of the forge.
#[derive(Debug, Clone, Copy, Default)]
pub struct ForgeOptions<'a> {
    /// What the script that calls the step has written to `$DISPAT_OUTPUT` so far.
    pub exported: &'a str,
    /// Where the forge puts a tag that it does not have yet.
    pub commitish: Option<&'a str>,
}

impl ForgeOptions<'_> {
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
        let mut verified: Vec<(Target, Result<(), ForgeError>)> = Vec::new();
        let context = self.turns.context.for_http();
        self.each("github", async |&Recorder { workspace, place, planned, .. }| {
            let package = &workspace[planned.id];
            if !package.forge.enabled {
                return Ok(false);
            }
            let target = Target::resolve(&package.forge, context.environment)
                .map_err(|why| ForgeError(why.to_string()))?;
            let known = verified.iter().find(|(known, _)| *known == target);
            let verdict = if let Some((_, verdict)) = known {
                verdict.clone()
            } else {
                let verdict = forge::verify(context, &target).await;
                verified.push((target, verdict.clone()));
                verdict
            };
            verdict.map_err(|error| ForgeError(format!("github verification failed: {error}")))?;

            let assets = order.assets(context.environment, package.name.as_str());
            let release = ForgeRelease {
                context,
                place,
                workspace,
                planned,
                updates: &planned.updates,
                assets: assets.as_deref(),
                outputs: &Variables::new(),
                commit: None,
                commitish: order.commitish,
            };
            let errors: Vec<_> = release.record().await.into_iter().map(|error| error.0).collect();
            if errors.is_empty() {
                return Ok(true);
            }
            Err(ForgeError(format!("github release failed: {}", errors.join("; "))))
        })
        .await
    }
}

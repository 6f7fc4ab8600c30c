//! `dispat autoversion`, `autowriter` and `autoreplacer`: edits in the packages that a sweep covers.

use dispat_core::formats::manifest::Replacement;
use dispat_core::model::workspace::{PackageId, RangePolicy, ReplaceRule, ScanDepth, Versioning};
use dispat_core::runtime::turns::{Tally, Turns};
use dispat_core::services::reconcile::{
    Linking, ManifestSweep, Overrides, ReplaceTotals, WriteTotals, Writing,
};
use tracing::{error, info, warn};

use super::{files, print_line};
use crate::arguments::manifests::{
    AutoreplacerArgs, AutoversionArgs, AutowriterArgs, FileSweepArgs, Manifests,
};
use crate::commands::run::cover;
use crate::failure::{Exit, Failure, Result};
use crate::machine::Machine;
use crate::session::Session;
use crate::{log, report};

pub(super) async fn auto_version(session: &Session, args: &AutoversionArgs) -> Result<Exit> {
    let overrides = Overrides {
        range: args.range.as_deref().map(RangePolicy::parse),
        matching: args.matching.clone(),
        depth: args.manifests.map(depth),
        drops_manifests: args.manifests == Some(Manifests::None),
        writes_version: args.write_version,
        drops_rules: args.no_replace,
    };
    sweep(session, &args.sweep, args.locks.sync_lock != Some(false), async |sweep| {
        let Tally { ran, failed, skipped, .. } = sweep.auto_version(&overrides).await;
        info!(ran, failed, skipped, "auto-versioning finished");
        Ok(failed > 0)
    })
    .await
}

pub(super) async fn write(session: &Session, args: &AutowriterArgs) -> Result<Exit> {
    let range = args.range.as_deref().unwrap_or("caret");
    let unlinking = args.unlink_local.then_some(Linking::Unlink);
    let writing = Writing {
        edits: args.edits.edits(),
        depth: args.manifests.map_or(ScanDepth::Root, depth),
        local_ranges: args.set_local.then(|| RangePolicy::parse(range)),
        linking: args.link_local.then_some(Linking::Link).or(unlinking),
    };
    sweep(session, &args.sweep, args.locks.sync_lock != Some(false), async |sweep| {
        let is_released = |id: &PackageId| session.workspace[*id].versioning != Versioning::None;
        if args.link_local && sweep.turns.covered.iter().any(is_released) {
            let remedy = "run `dispat autowriter --unlink-local`";
            warn!(remedy, "local links must be removed before publishing");
        }
        let written =
            sweep.write(&writing).await.map_err(|error| Failure::new("invalid edit", error))?;
        let Some(WriteTotals { tally, applied, skipped, missing, unmatched }) = written else {
            info!("nothing to write");
            return Ok(false);
        };
        let packages = tally.ran;
        if log::is_json() {
            info!(packages, applied, skipped, missing, "autowriter complete");
        } else {
            print_line(format_args!(
                "{packages} package(s): {applied} applied, {skipped} skipped, {missing} missing"
            ))?;
        }
        if sweep.turns.covered.is_empty() {
            return Ok(false);
        }
        if packages + tally.failed == 0 && !session.process.interrupt.is_raised() {
            let cause = "no covered package has a manifest this command can write";
            return Err(Failure::new("nothing to write to", cause)
                .hint("--manifests all looks in sub-folders too"));
        }
        let unmatched = if args.edits.strict { &unmatched[..] } else { &[] };
        for name in unmatched {
            error!(name, "edit matched no manifest");
        }
        Ok(tally.failed + unmatched.len() > 0)
    })
    .await
}

pub(super) async fn replace(session: &Session, args: &AutoreplacerArgs) -> Result<Exit> {
    let rule = |Replacement { find, write }| ReplaceRule { files: args.files.clone(), find, write };
    let rules: Vec<_> = args.replace.replacements.iter().cloned().map(rule).collect();
    sweep(session, &args.sweep, false, async |sweep| {
        let (tally, ReplaceTotals { files, occurrences, found }) = sweep.replace(&rules).await;
        let packages = tally.ran;
        if log::is_json() {
            info!(packages, files, occurrences, "autoreplacer complete");
        } else {
            let replaced = format!("{files} file(s), {occurrences} occurrence(s)");
            print_line(format_args!("{packages} package(s): {replaced}"))?;
        }
        Ok((packages > 0 && files::report_unfound(&args.replace, &found)) || tally.failed > 0)
    })
    .await
}

/// Plans, and gives the covered packages to `work`, which says whether anything has failed.
async fn sweep(
    session: &Session,
    args: &FileSweepArgs,
    syncs_locks: bool,
    work: impl AsyncFnOnce(ManifestSweep<'_>) -> Result<bool>,
) -> Result<Exit> {
    let (workspace, selection) = (&session.workspace, session.select(&args.packages.selection)?);
    let plan = &session.sound_plan().await?;
    let packages = cover(session, &selection, plan, &args.packages).await?;
    let machine = Machine::new(&session.process);
    let events = report::events::logger(workspace);
    let on_error = args.packages.on_error();
    let turns =
        Turns { context: machine.context(&events), workspace, covered: &packages, on_error };
    let sweep = ManifestSweep { turns, plan, only_updated: args.only_updated, syncs_locks };
    Ok(Exit::failure_if(work(sweep).await? || session.process.interrupt.is_raised()))
}

fn depth(manifests: Manifests) -> ScanDepth {
    if manifests == Manifests::All { ScanDepth::All } else { ScanDepth::Root }
}

//! `dispat writer` and `dispat replacer`: edits to the files that are named. One that fails is left as
//! it was, and does not stop the others.

use std::collections::BTreeSet;

use dispat_core::formats::manifest::{Effect, Replacement};
use dispat_core::services::reconcile::Folder;
use serde_json::json;
use tracing::{error, info, warn};

use super::print_line;
use crate::arguments::manifests::{ReplaceArgs, ReplacerArgs, WriterArgs};
use crate::failure::{Exit, Failure, Result};
use crate::log;
use crate::report::manifests::{EFFECTS, by_effect, edited};

pub(super) async fn write(folder: Folder<'_>, args: &WriterArgs) -> Result<Exit> {
    let (edits, mut all) = (args.edits(), Vec::new());
    for path in &args.paths {
        match folder.edit(path, &edits).await {
            Ok(written) => {
                if edits.build.is_some() && !written.build {
                    warn!(path, "build counter not written");
                }
                edited(path, &written).map_err(Failure::unwritten)?;
                all.push(written);
            }
            Err(error) => error!(path, %error, "manifest edit failed"),
        }
    }
    let manifests = all.len();
    let [applied, skipped, missing] =
        EFFECTS.map(|(effect, _)| all.iter().map(|it| it.count(effect)).sum::<usize>());
    if log::is_json() {
        info!(manifests, applied, skipped, missing, "write complete");
    } else {
        print_line(format_args!(
            "{manifests} manifest(s): {applied} applied, {skipped} skipped, {missing} missing"
        ))?;
    }
    if args.edits.strict && missing > 0 {
        let cause =
            format_args!("{missing} edit(s) name a dependency that the manifest does not declare");
        return Err(Failure::new("edits are not clean", cause).hint("check each name and its kind"));
    }
    Ok(Exit::failure_if(manifests < args.paths.len()))
}

pub(super) async fn replace(folder: Folder<'_>, args: &ReplacerArgs) -> Result<Exit> {
    let pairs = &args.replace.replacements;
    let (mut files, mut occurrences, mut effects, mut found) = (0, 0, Vec::new(), BTreeSet::new());
    for path in &args.paths {
        match folder.replace(path, pairs).await {
            Ok(results) => {
                let own = results.iter().map(|result| result.occurrences).sum();
                let outcomes: Vec<_> =
                    results.iter().map(|result| result.effect).zip(pairs).collect();
                replaced(path, own, &outcomes)?;
                found.extend((0..pairs.len()).filter(|at| results[*at].effect != Effect::Missing));
                effects.extend(results.iter().map(|result| result.effect));
                (files, occurrences) = (files + 1, occurrences + own);
            }
            Err(error) => error!(path, %error, "replacement failed"),
        }
    }
    let [applied, skipped, missing] =
        EFFECTS.map(|(effect, _)| effects.iter().filter(|it| **it == effect).count());
    if log::is_json() {
        info!(files, occurrences, applied, skipped, missing, "replace complete");
    } else {
        print_line(format_args!(
            "{files} file(s), {occurrences} occurrence(s): {applied} applied, {skipped} skipped, {missing} missing"
        ))?;
    }
    Ok(Exit::failure_if(report_unfound(&args.replace, &found) || files < args.paths.len()))
}

fn replaced(path: &str, occurrences: usize, outcomes: &[(Effect, &Replacement)]) -> Result<()> {
    if log::is_json() {
        let replacements = by_effect(outcomes, |it| json!({ "find": it.find, "write": it.write }));
        let state = if occurrences > 0 { "updated" } else { "unchanged" };
        info!(path, occurrences, replacements, "file {state}");
        return Ok(());
    }
    print_line(path)?;
    for (effect, word) in EFFECTS {
        for (_, Replacement { find, write }) in outcomes.iter().filter(|it| it.0 == effect) {
            print_line(format_args!("  {word}  {find} -> {write}"))?;
        }
    }
    Ok(())
}

/// Under `--strict`, logs each pair whose position is not among `found`, and says whether there is one.
pub(super) fn report_unfound(args: &ReplaceArgs, found: &BTreeSet<usize>) -> bool {
    let unfound: Vec<_> =
        (0..args.replacements.len()).filter(|at| args.strict && !found.contains(at)).collect();
    for at in &unfound {
        error!(find = args.replacements[*at].find, "replacement matched nothing");
    }
    !unfound.is_empty()
}

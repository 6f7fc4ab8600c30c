//! Liveness: runs end, and whatever they have left undone, the documented recovery does.

use super::{Situation, Verdict, require};
use crate::call::Status;
use crate::effect::Effect;
use crate::setup::Role;

pub(super) fn observe(Situation { setup, .. }: Situation<'_>, effect: &Effect) -> Verdict {
    if let Effect::Exited(pid, exit) = effect {
        let name = setup.name(*pid);
        require!(exit.status != Status::Crash, RunsEnd, "a panic ends {name} without a report");
        let is_fine = setup.role(*pid) == Role::Run || exit.status == Status::Success;
        require!(is_fine, OwedIsPublished, "the {name} fails: {}", exit.summary);
    }
    Ok(())
}

/// Judges an execution that is over.
///
/// What is owed is read off the commits, so it does not rest on the planner.
pub(crate) fn conclude(Situation { setup, world }: Situation<'_>) -> Verdict {
    let waiting: Vec<_> = world.alive().map(|pid| setup.name(pid)).collect();
    require!(waiting.is_empty(), RunsEnd, "nothing ends the wait of {}", waiting.join(" and "));
    let is_unlocked = world.origin.locks().next().is_none();
    require!(is_unlocked, OwedIsPublished, "the remote is still locked");

    if !setup.releases() {
        return Ok(());
    }

    // Newest first, so these are the commits that contain the one at hand.
    let mut sources = Vec::new();
    for commit in world.origin.tip().lineage() {
        sources.push(commit.id);
        for package in commit.change.into_iter().flat_map(|change| setup.project.owed_for(change)) {
            let is_published = (world.registry.iter())
                .any(|it| it.package == package && sources.contains(&it.source));
            let message = &commit.message;
            require!(is_published, OwedIsPublished, "no version of {package} holds {message:?}");
        }
    }
    Ok(())
}

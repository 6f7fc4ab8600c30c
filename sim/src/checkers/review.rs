//! What `review: true` promises: a reviewer has seen what is published, and sees the newest proposal.

use std::collections::BTreeMap;

use dispat_core::base::ObjectId;

use super::{Situation, Verdict, require};
use crate::effect::Effect;
use crate::refs::is_lock;
use crate::setup::Pid;
use crate::world::{Upload, World};

#[derive(Clone, Default, Hash)]
pub(super) struct Review {
    /// The commit that the open proposal was made from.
    base: Option<ObjectId>,
    /// For each run that has taken the lock, the merges that a later one had replaced by then.
    replaced: BTreeMap<Pid, Vec<Upload>>,
}

impl Review {
    pub(super) fn observe(&mut self, situation: Situation<'_>, effect: &Effect) -> Verdict {
        let Situation { setup, world } = situation;
        match effect {
            Effect::Published(pid, version) => {
                let mut uploads = world.registry.iter().filter(|it| it.version == *version);
                require!(
                    uploads.all(|upload| world.reviewed.contains(upload)),
                    OnlyReviewed,
                    "{} publishes {version}, which no reviewer has merged with this source in this commit",
                    setup.name(*pid)
                );
                let mut replaced = self.replaced.get(pid).into_iter().flatten();
                require!(
                    !replaced.any(|it| it.version == *version && world.registry.contains(it)),
                    ReplacedStaysOut,
                    "{} publishes {version} from a merge that a later one has replaced",
                    setup.name(*pid)
                );
            }
            Effect::RefChanged(pid, change) if is_lock(&change.name) && change.new.is_some() => {
                self.replaced.insert(*pid, replaced(world));
            }
            // A publish command may outlive its run.
            Effect::Exited(pid, _) | Effect::Died(pid) if !world.has_orphan(*pid) => {
                self.replaced.remove(pid);
            }
            Effect::RefChanged(pid, change) if change.name.as_str().starts_with("refs/heads/") => {
                let base = world.origin.proposal().and_then(|tip| tip.parent.as_ref());
                let earlier = std::mem::replace(&mut self.base, base.map(|base| base.id));
                require!(
                    base.zip(earlier).is_none_or(|(base, earlier)| base.reaches(earlier)),
                    NewerProposalStays,
                    "{} replaces a proposal with one for an older commit",
                    setup.name(*pid)
                );
            }
            _ => {}
        }
        Ok(())
    }
}

/// What was reviewed and is not published, of packages that a later merge has a version of.
fn replaced(world: &World) -> Vec<Upload> {
    let age = |upload: &Upload| world.origin.tip().lineage().position(|it| it.id == upload.source);
    let is_replaced = |upload: &&Upload| {
        !world.registry.contains(upload)
            && world.reviewed.iter().any(|it| it.package == upload.package && age(it) < age(upload))
    };
    world.reviewed.iter().filter(is_replaced).cloned().collect()
}

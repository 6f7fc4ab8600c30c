//! What `review: true` promises: a reviewer has seen what is published, and sees the newest proposal.

use dispat_core::base::ObjectId;

use super::{Situation, Verdict, require};
use crate::effect::Effect;

/// The commit that the open proposal was made from.
#[derive(Clone, Default, Hash)]
pub(super) struct Review(Option<ObjectId>);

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
            }
            Effect::RefChanged(pid, change) if change.name.as_str().starts_with("refs/heads/") => {
                let base = world.origin.proposal().and_then(|tip| tip.parent.as_ref());
                let earlier = std::mem::replace(&mut self.0, base.map(|base| base.id));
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

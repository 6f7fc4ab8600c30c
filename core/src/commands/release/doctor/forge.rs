//! The checks of `dispat doctor` that ask a forge.

use super::{Check, DoctorProblem, Finding, Note, Reporter};
use crate::commands::release::Release;
use crate::commands::release::preparation::PushOutlook;
use crate::model::outcome::ForgeUnconfigured;
use crate::model::workspace::Package;
use crate::ports::Head;
use crate::runtime::refusal::{Refusal, ReviewError};
use crate::services::forge::{Checks, Demand, Target, targets_of};

impl Release<'_> {
    pub(super) async fn examine_forges(self, heads: &[Head], report: Reporter<'_>) {
        let Self { context, workspace, .. } = self;
        for (target, packages) in targets_of(workspace, context.environment) {
            let names_repository = packages.iter().any(|package| package.forge.repo.is_some());
            let is_meant =
                |it: &&Package| !it.forge.is_unstated() || Demand::of(it) == Demand::Stated;
            let finding = match target {
                Ok(target) => self.examine_target(&target, &packages).await,
                Err(why) if why.is_mistake() && packages.iter().any(is_meant) => {
                    Err(Refusal::ForgeSettings(why)).into()
                }
                Err(why @ ForgeUnconfigured::Token(_)) if names_repository => {
                    Finding::Failed(DoctorProblem::NoToken(why))
                }
                Err(why) => Finding::Noted(Note::NoForge(why)),
            };
            report(Check::Forge, finding);
        }
        if workspace.is_reviewed() {
            let finding =
                match Target::of_repository(workspace, workspace.entry_id(), context.environment) {
                    Ok(target) => {
                        let verified =
                            Checks { context: context.for_http(), target: &target }.verify().await;
                        verified.map_err(Refusal::from).into()
                    }
                    Err(why @ ForgeUnconfigured::Repository) => Finding::Noted(Note::NoForge(why)),
                    Err(why) => Err(Refusal::from(ReviewError::NoForge(why))).into(),
                };
            report(Check::Proposals, finding);
        }
        for ((id, repository), head) in workspace.repositories().zip(heads) {
            let Some(branch) = repository.commit.target(head.branch.as_ref()) else { continue };
            let finding = match self.push_outlook(id, branch).await {
                PushOutlook::Unasked => continue,
                PushOutlook::Clear => Finding::Sound,
                PushOutlook::Unknown(why) => Finding::Noted(Note::PushUnknown(branch.clone(), why)),
                PushOutlook::Doubtful(why) => {
                    Finding::Noted(Note::PushInDoubt(branch.clone(), why))
                }
                PushOutlook::Refused(refusal) => Err(refusal).into(),
            };
            report(Check::Push(repository), finding);
        }
    }

    async fn examine_target(self, target: &Target, packages: &[&Package]) -> Finding {
        let checks = Checks { context: self.context.for_http(), target };
        let demand = packages.iter().map(|it| Demand::of(it)).max().unwrap_or(Demand::None);
        match checks.verify().await {
            Ok(()) if demand == Demand::None => return Finding::Sound,
            Ok(()) => {}
            Err(error) if target.is_ambient() && demand != Demand::Stated => {
                return Finding::Noted(Note::ForgeReadOnly(error));
            }
            Err(error) => return Err(Refusal::from(error)).into(),
        }
        match checks.may_write().await {
            Ok(()) => Finding::Sound,
            Err(error) if demand == Demand::Stated => Err(Refusal::ForgeReadOnly(error)).into(),
            Err(error) => Finding::Noted(Note::ForgeReadOnly(error)),
        }
    }
}

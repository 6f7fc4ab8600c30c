//! Finds the packages whose release would ignore what a pending commit has asked for.
//!
//! A request lapses when its commit is released, cancelled, corrected or reverted, and when a later
//! commit decides the same thing. `refusals` refuses the packages for which one is left.

use std::collections::BTreeSet;

use crate::base::{Bump, PackageName, Version, quote};
use crate::formats::commit::{Request, quote_line};
use crate::model::history::{CommitIndex, History};
use crate::planning::plan::PackageDraft;
use crate::planning::plan::commits::{Changes, LostRequest};
use crate::planning::plan::undo::Cancels;

pub(crate) fn apply(
    changes: &Changes,
    cancels: &Cancels,
    reverted: &BTreeSet<CommitIndex>,
    drafts: &mut [PackageDraft],
) {
    let requests = changes.lost.iter().enumerate();
    for (at, lost) in requests.filter(|(_, it)| !reverted.contains(&it.commit)) {
        let LostRequest { request, commit, age, .. } = *lost;
        let mut packages = cancels.live(commit, &lost.packages);
        if packages.is_empty() {
            continue;
        }
        for later in changes.iter().take_while(|change| change.age <= age) {
            if request == Request::Channel && later.unit.channel.is_some() {
                packages = packages - &later.scope;
            } else if request == Request::ReleaseAs && later.unit.release_as.is_some() {
                packages = packages - &later.release_as_scope();
            }
        }
        packages.iter().for_each(|id| drafts[id.0].open_requests.push(at));
    }
}

impl LostRequest {
    /// Whether the release that is planned for `draft` may differ from what was asked for.
    pub(crate) fn is_ignored_by(&self, draft: &PackageDraft) -> bool {
        let is_pinned_since =
            draft.is_pinned() && draft.pin.as_ref().is_some_and(|pin| pin.age < self.age);
        match self.request {
            Request::ReleaseAs | Request::Cancel => true,
            // A branch overrules every channel directive.
            Request::Channel => !is_pinned_since && draft.branch.is_none(),
            Request::Bump(bump) => {
                let is_first_release = draft.baseline.is_none() && !draft.base_is_initial;
                !is_pinned_since && !is_first_release && draft.bump < draft.lowered(bump)
            }
        }
    }

    /// Why `next` of `package` is not released, and what settles it.
    pub(crate) fn explain(
        &self,
        package: &PackageName,
        next: &Version,
        changes: &Changes,
        history: &History,
    ) -> String {
        let line = quote_line(&history[self.commit].message, &self.line);
        let target = changes.label(self.commit, self.commit_id, self.position.unwrap_or(0));
        if let Some(version) = &self.unplaced_pin {
            let header = quote(&format!("chore({package}): pin the version")).to_string();
            return format!(
                "the commit has {line} and selects no package, so {next} is not released. If the pin is for {package}, run `git commit --allow-empty -m {header} -m 'Release-As: {version}' -m 'Edits: {target}'`. To release without the pin, run that without `Release-As`"
            );
        }
        let advice = if self.is_control {
            format!(
                "Commit that again as it was meant. To release without it, run `git commit --allow-empty -m 'chore: withdraw a request' -m 'Deletes: {target}'`"
            )
        } else {
            format!(
                "State the change again as it was meant, in an empty commit with the footer `Edits: {target}`. To release without the request, leave it out of that commit"
            )
        };
        format!(
            "the commit asks for {} in {line}, and a fault in its message keeps that from counting, so {next} is not released. {advice}",
            self.what()
        )
    }

    /// The same for somebody who can still change the `message`.
    pub(crate) fn explain_to_author(&self, package: &PackageName, message: &[u8]) -> String {
        format!(
            "{} asks for {}, but does not count as it is written, so dispat would refuse to release {package}; correct the line, or take it out",
            quote_line(message, &self.line),
            self.what()
        )
    }

    /// The request in words, after "asks for".
    fn what(&self) -> &'static str {
        match self.request {
            Request::ReleaseAs => "a hold or a pin",
            Request::Cancel => "pending work to be discarded",
            Request::Channel => "a channel",
            Request::Bump(Bump::Major) => "the bump of a breaking change",
            Request::Bump(_) => "a higher bump",
        }
    }
}

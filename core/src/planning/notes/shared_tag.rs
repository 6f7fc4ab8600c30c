//! What a release on a forge lists. A tag has one release, so that has the changes of all the packages
//! that share the tag, whichever of them makes it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::group::is_no_changes;
use super::item::Scopes;
use super::sections::{self, Section};
use super::{Notes, blocks};
use crate::model::workspace::PackageId;
use crate::planning::plan::{Note, Planned, ProviderUpdate, Reason};

/// Changelog entries as people have left them in a proposal.
#[derive(Debug, Default)]
pub(crate) struct ReviewedNotes {
    /// What stands below their headings.
    pub(crate) text: String,
    /// The packages that they were written for. Those that share an entry with one need not be named.
    pub(crate) packages: Vec<PackageId>,
}

impl Notes<'_> {
    /// The text of the release, without the configured lines.
    ///
    /// The `reviewed` entries stand in for the changes that were written to them. Those of the other
    /// members follow.
    pub(super) fn forge_changes(&self, reviewed: Option<&ReviewedNotes>) -> String {
        let members = self.planned.tag_members().unwrap_or_default();
        let Some(ReviewedNotes { text: reviewed, packages }) = reviewed else {
            // A member that only rides along does not know why the version was made.
            let cause = members.iter().find(|it| !matches!(it.reason, Reason::Ride(_)));
            return sections::text(&self.forge_sections(), cause.unwrap_or(self.planned));
        };
        let is_listed = |it: &&Planned| {
            let in_entry = it.shared_entry.iter().flat_map(|entry| &entry.due);
            in_entry.chain([&it.id]).any(|id| packages.contains(id))
        };
        let (listed, others): (Vec<_>, Vec<_>) = members.iter().partition(is_listed);
        let others = blocks(self.sections_of(&others, &listed).iter().map(Section::text));
        if others.is_empty() {
            return format!("{}\n", reviewed.trim_end());
        }
        let paragraphs = reviewed.trim_end().split("\n\n");
        let is_untrue = |text: &str| is_no_changes(text) && !text.contains('\n');
        let kept: Vec<_> = paragraphs.filter(|text| !is_untrue(text)).collect();
        blocks([kept.join("\n\n"), others])
    }

    pub(super) fn forge_sections(&self) -> Vec<Section> {
        let Some(members) = self.planned.tag_members() else {
            let format = &self.workspace[self.planned.id].forge.format;
            return sections::of(self, format, Scopes::Telling);
        };
        self.sections_of(&members.iter().collect::<Vec<_>>(), &[])
    }

    /// What `members` have between them and the `listed` ones do not, each unit and provider once.
    ///
    /// An item follows the settings of the first member that has it.
    fn sections_of(&self, members: &[&Planned], listed: &[&Planned]) -> Vec<Section> {
        let format = &self.workspace[self.planned.id].forge.format;
        let known = listed.iter().flat_map(|it| it.notes.iter().chain(&it.notes_without_bump));
        let mut seen: BTreeSet<_> = known.map(|note| Arc::as_ptr(&note.source)).collect();
        let mut updates = self.updates_of(members, listed);
        let mut all: Vec<Section> = Vec::new();
        for member in members {
            let mut own = Planned::clone(member);
            let mut is_new = |note: &Note| seen.insert(Arc::as_ptr(&note.source));
            own.notes.retain(&mut is_new);
            own.notes_without_bump.retain(is_new);
            let updates = &std::mem::take(&mut updates);
            let notes = Notes { planned: &own, updates, lookup: &|_| None, ..*self };
            for section in notes.group_sections(format) {
                match all.iter_mut().find(|it| it.title == section.title) {
                    Some(known) => known.items.extend(section.items),
                    None => all.push(section),
                }
            }
        }
        all.sort_by_key(|section| section.title == format.dependencies_title);
        for section in &mut all {
            section.items.sort();
        }
        all
    }

    /// The move of each provider, from the oldest version that one of `members` had.
    fn updates_of(&self, members: &[&Planned], listed: &[&Planned]) -> Vec<ProviderUpdate> {
        let has = |updates: &[ProviderUpdate], id| updates.iter().any(|it| it.provider == id);
        let own = members.iter().find(|member| member.id == self.planned.id);
        let has_failed = |id| own.is_some_and(|it| has(&it.updates, id)) && !has(self.updates, id);
        let mut moves = BTreeMap::new();
        for update in members.iter().flat_map(|member| &member.updates) {
            let id = update.provider;
            if !has_failed(id) && !listed.iter().any(|it| has(&it.updates, id)) {
                let oldest = moves.entry(id).or_insert(update);
                if update.old < oldest.old {
                    *oldest = update;
                }
            }
        }
        moves.into_values().cloned().collect()
    }
}

//! Refuses the versions that must not be published, and withholds the packages that would need them.
//!
//! A refusal changes no version, so the rest of the plan is the same before and after it is settled.

use std::collections::{BTreeMap, BTreeSet};

use crate::code::Code;
use crate::plan::entry::Entry;
use crate::plan::findings::Findings;
use crate::plan::tags::{Stated, UnreadTag};
use crate::sweep::quote;
use crate::version::{Channel, core_of};
use crate::workspace::{Package, PackageId, SharedNumbers, Versioning, Workspace};

pub(in crate::plan) fn apply(
    workspace: &Workspace,
    order: &[PackageId],
    entries: &mut [Entry],
    findings: &mut Findings,
) {
    let due: Vec<_> = order.iter().copied().filter(|id| entries[id.0].is_releasing()).collect();
    let mut refused: Vec<_> = due
        .iter()
        .filter_map(|id| Some((*id, objection(&workspace[*id], &entries[id.0])?)))
        .collect();
    if refused.is_empty() {
        return;
    }
    // The highest manifest of a fixed group is the one that settles it for all members.
    let stated = |id: PackageId| entries[id.0].stated.as_ref().map(|stated| &stated.spelling);
    refused.sort_by(|(a, _), (b, _)| stated(*b).cmp(&stated(*a)));
    let mut refused_groups = BTreeSet::new();
    for (id, (code, message)) in refused {
        let is_first = workspace.group_of(id).is_none_or(|group| refused_groups.insert(group));
        let versioning = &workspace[id].versioning;
        if is_first || !matches!(versioning, Versioning::Shared { numbers: SharedNumbers::All, .. })
        {
            findings.add(code, message).about(&workspace[id].name);
        }
        entries[id.0].is_refused = true;
    }
    for id in &due {
        let group = workspace.group_of(*id);
        entries[id.0].is_refused |= group.is_some_and(|group| refused_groups.contains(&group));
    }
    withhold(workspace, &due, entries);
}

/// A package also waits with those that share its tags, since a tag would mark their changes released.
fn withhold(workspace: &Workspace, due: &[PackageId], entries: &mut [Entry]) {
    let tags_of = |id: PackageId| (workspace[id].repository, &workspace[id].tags);
    let mut waiting_tags = BTreeMap::new();
    // A pass is repeated only if it has found the tags of further packages waiting.
    for _ in 0..=due.len() {
        let before = waiting_tags.len();
        for &id in due {
            if !entries[id.0].is_kept_back() {
                let providers = workspace[id].distinct_providers();
                let mut awaited: Vec<_> =
                    providers.filter(|it| entries[it.0].is_kept_back()).collect();
                if awaited.is_empty() {
                    awaited.extend(waiting_tags.get(&tags_of(id)));
                }
                entries[id.0].waiting_for = awaited;
            }
            if entries[id.0].is_kept_back() && entries[id.0].shares_tags {
                waiting_tags.entry(tags_of(id)).or_insert(id);
            }
        }
        if waiting_tags.len() == before {
            break;
        }
    }
}

fn objection(package: &Package, entry: &Entry) -> Option<(Code, String)> {
    let next = &entry.next;
    if let Some(tag) = &entry.epoch_tag {
        let message = format!(
            "the tag `{tag}` has an epoch, which puts it above {next} and every other version that dispat can write; release the package by hand, and give it `versioning: none`"
        );
        return Some((Code::E195, message));
    }
    if let Some(stated) = entry.stated.as_ref().filter(|stated| is_too_low(entry, stated)) {
        return Some((Code::E197, describe(package, entry, stated)));
    }
    let line = entry.branch.as_ref()?.line.as_ref().filter(|line| !line.contains(next))?;
    let message = format!(
        "{next} lies outside {line}; make the change on a branch of its own line, or take it back here with `Deletes` or `Edits`"
    );
    Some((Code::E198, message))
}

fn is_too_low(entry: &Entry, stated: &Stated) -> bool {
    if stated.spelling.epoch > 0 {
        return true;
    }
    // A manifest may hold the goal of a train that is known to lead there.
    let goal = core_of(&entry.next);
    let is_under_way = entry.baseline.as_ref().is_some_and(|baseline| core_of(baseline) == goal);
    let is_goal_open = (is_under_way || entry.first.is_some()) && stated.unread.is_none();
    stated.is_above(if is_goal_open || entry.is_pinned { &goal } else { &entry.next })
}

/// The fault, what settles it if the version has been published, and what settles it if not.
fn describe(package: &Package, entry: &Entry, stated: &Stated) -> String {
    let (name, version) = (package.name.as_str(), stated.version());
    let fault = format!(
        "{} states {}, which is above the planned {}",
        stated.file, stated.text, entry.next
    );
    if stated.spelling.epoch > 0 {
        return format!(
            "{fault} and every other version without an epoch; release the package by hand, and give it `versioning: none`"
        );
    }
    let tag = package.tags.render(version);
    let tag = quote(tag.as_str());
    let if_published = match &stated.unread {
        Some(UnreadTag { name: unread, commit, format }) => {
            let or_format =
                format.as_ref().map(|it| format!(", or give the package `tagFormat: {it:?}`"));
            format!(
                "No package reads the tag `{unread}`. If that is this package's release, run `git tag {tag} {}` and push the tag{}",
                commit.short(),
                or_format.unwrap_or_default()
            )
        }
        None if entry.has_stable_tag || package.versioning != Versioning::Independent => format!(
            "If that version is published, run `git tag {tag} <commit>` for the commit that it was built from, and push the tag"
        ),
        None => format!(
            "If that version is published, put `initials: {{{name:?}: \"{version}\"}}` in the root configuration"
        ),
    };
    let pin = match &entry.channel {
        Channel::Stable => stated.ceiling().to_string(),
        Channel::Prerelease(channel) => format!("{}-{channel}.0", stated.ceiling()),
    };
    let header = format!("release({name}): {pin}");
    format!(
        "{fault}. {if_published}. If it is still to be released, run `git commit --allow-empty -m {} -m 'Release-As: {pin}'`",
        quote(&header)
    )
}

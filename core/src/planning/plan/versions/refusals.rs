//! Refuses the versions that must not be published, and withholds the packages that would need them.
//!
//! A refusal changes no version, so the rest of the plan is the same before and after it is settled.

use std::collections::{BTreeMap, BTreeSet};

use semver::Prerelease;

use super::constraints::{self, how_to_pin};
use crate::base::{Bump, Channel, Code, ObjectId, Version, core_of, quote};
use crate::model::history::History;
use crate::model::workspace::{
    CommitErrors, Package, PackageId, SharedNumbers, Versioning, Workspace,
};
use crate::planning::plan::commits::Changes;
use crate::planning::plan::releases::tags::{ManifestVersion, PaddedTag, UnreadTag, ancestors};
use crate::planning::plan::{Diagnostics, PackageDraft, comma_list};

pub(crate) fn apply(
    workspace: &Workspace,
    history: &History,
    changes: &Changes,
    order: &[PackageId],
    drafts: &mut [PackageDraft],
    diagnostics: &mut Diagnostics,
) {
    let due: Vec<_> = order.iter().copied().filter(|id| drafts[id.0].is_releasing()).collect();
    let rejected = |id: PackageId| rejection(&workspace[id], &drafts[id.0], history);
    let mut refused: Vec<_> = due.iter().filter_map(|id| Some((*id, rejected(*id)?))).collect();
    let mut kept_back = held_back(workspace, &due, drafts, diagnostics);
    for id in due.iter().filter(|id| refused.iter().all(|(other, _)| other != *id)) {
        if let Some((code, message)) = constraints::violation(workspace, *id, drafts) {
            diagnostics.add(code, message).about(&workspace[*id].name);
            kept_back.insert(*id);
        }
    }
    let ignored = |id: PackageId| ignored_request(&workspace[id], &drafts[id.0], changes, history);
    let ignoring = due.iter().filter_map(|id| Some((*id, ignored(*id)?)));
    // Where an error refuses the whole release, nothing is left to refuse.
    let refuses_all =
        |commit| workspace.commit_errors == CommitErrors::Error && diagnostics.has_error_at(commit);
    let ignoring: Vec<_> = ignoring.filter(|(_, (_, commit, _))| !refuses_all(*commit)).collect();
    for (id, (code, commit, message)) in ignoring {
        diagnostics.add(code, message).about(&drafts[id.0].name).at(commit);
        kept_back.insert(id);
    }
    if refused.is_empty() && kept_back.is_empty() {
        return;
    }
    // The highest manifest of a fixed group is the one that settles it for all members.
    let stated = |id: PackageId| drafts[id.0].stated.as_ref().map(|stated| &stated.spelling);
    refused.sort_by(|(a, _), (b, _)| stated(*b).cmp(&stated(*a)));
    let mut refused_groups = BTreeSet::new();
    for (id, (code, message)) in refused {
        let is_first = workspace.group_of(id).is_none_or(|group| refused_groups.insert(group));
        let versioning = &workspace[id].versioning;
        if is_first || !matches!(versioning, Versioning::Shared { numbers: SharedNumbers::All, .. })
        {
            diagnostics.add(code, message).about(&workspace[id].name);
        }
        drafts[id.0].is_refused = true;
    }
    for id in kept_back {
        refused_groups.extend(workspace.group_of(id));
        drafts[id.0].is_refused = true;
    }
    for id in &due {
        let group = workspace.group_of(*id);
        drafts[id.0].is_refused |= group.is_some_and(|group| refused_groups.contains(&group));
    }
    withhold(workspace, &due, drafts);
}

/// The due packages whose tag would mark the changes of a held package as released.
fn held_back(
    workspace: &Workspace,
    due: &[PackageId],
    drafts: &[PackageDraft],
    diagnostics: &mut Diagnostics,
) -> BTreeSet<PackageId> {
    let mut sharing = BTreeMap::<_, Vec<_>>::new();
    for &id in due.iter().filter(|id| drafts[id.0].shares_tags) {
        sharing.entry(workspace[id].tag_series()).or_default().push(id);
    }
    let mut held_back = BTreeSet::new();
    for ((_, package), draft) in workspace.packages().zip(drafts) {
        let others = sharing.get(&package.tag_series());
        let Some(others) = others.filter(|_| draft.is_held && draft.is_versioned) else { continue };
        let next = &drafts[others[0].0].next;
        // A stable tag also ends the wait for what the prereleases have carried.
        if draft.is_changed() || draft.bump != Bump::None && next.pre.is_empty() {
            let message = format!(
                "the package is held, and the tag `{}` of {} would mark its changes as released, so none of them is released. To release them all, run `git commit --allow-empty -m {} -m 'Release-As: auto'`. To release the others alone, revert the held changes",
                package.tags.render(next),
                comma_list(others.iter().map(|id| &workspace[*id].name)),
                quote(&format!("release({}): lift the hold", package.name))
            );
            diagnostics.add(Code::E199, message).about(&package.name);
            held_back.extend(others);
        }
    }
    held_back
}

/// A package also waits with those that share its tags, since a tag would mark their changes released.
fn withhold(workspace: &Workspace, due: &[PackageId], drafts: &mut [PackageDraft]) {
    let tags_of = |id: PackageId| workspace[id].tag_series();
    let mut waiting_tags = BTreeMap::new();
    // A pass is repeated only if it has found the tags of further packages waiting.
    for _ in 0..=due.len() {
        let before = waiting_tags.len();
        for &id in due {
            if !drafts[id.0].is_kept_back() {
                let providers = workspace[id].distinct_providers();
                let mut awaited: Vec<_> =
                    providers.filter(|it| drafts[it.0].is_kept_back()).collect();
                if awaited.is_empty() {
                    awaited.extend(waiting_tags.get(&tags_of(id)));
                }
                drafts[id.0].waiting_for = awaited;
            }
            if drafts[id.0].is_kept_back() && drafts[id.0].shares_tags {
                waiting_tags.entry(tags_of(id)).or_insert(id);
            }
        }
        if waiting_tags.len() == before {
            break;
        }
    }
}

/// A pending commit that has asked for something else than the planned version, and what settles it.
fn ignored_request(
    package: &Package,
    draft: &PackageDraft,
    changes: &Changes,
    history: &History,
) -> Option<(Code, ObjectId, String)> {
    let next = &draft.next;
    let mut open = draft.open_requests.iter().map(|at| &changes.lost[*at]);
    if let Some(lost) = open.find(|lost| lost.is_ignored_by(draft)) {
        let message = lost.explain(&package.name, next, changes, history);
        return Some((Code::E201, lost.commit_id, message));
    }
    let is_out = |version: &Version| {
        let mut tagged = history.tags.iter().filter_map(|it| package.tags.read(it.name.as_str()));
        version == draft.previous()
            || draft.base_is_initial && *version <= draft.base
            || tagged.any(|it| it == *version)
    };
    let pin =
        draft.rejected_pin.as_ref().filter(|pin| pin.version != *next && !is_out(&pin.version))?;
    let message = format!(
        "the commit pins {}, which the package cannot take, and {next} is not released in its place. Pin another version, or lift the pin with `git commit --allow-empty -m {} -m 'Release-As: auto'`",
        pin.version,
        quote(&format!("release({}): lift the pin", package.name))
    );
    Some((Code::E202, pin.commit, message))
}

fn rejection(package: &Package, draft: &PackageDraft, history: &History) -> Option<(Code, String)> {
    let next = &draft.next;
    if let Some(tag) = &draft.epoch_tag {
        let message = format!(
            "the tag `{tag}` has an epoch, which puts it above {next} and every other version that dispat can write; release the package by hand, and give it `versioning: none`"
        );
        return Some((Code::E197, message));
    }
    if let Some(stated) = draft.stated.as_ref().filter(|stated| is_too_low(draft, stated, history))
    {
        return Some((Code::E197, describe(package, draft, stated)));
    }
    let is_open = |padded: &&PaddedTag| {
        padded.version > *draft.previous() && !is_pinned_after(draft, &padded.tag, history)
    };
    if let Some(PaddedTag { tag, version }) = draft.padded.as_ref().filter(is_open) {
        let message = format!(
            "the tag `{}` has a leading zero, so the planned {next} does not build on it. If it is this package's release, {}. If it is not, {}",
            tag.name,
            how_to_tag(package, version, tag),
            how_to_pin(&package.name, next)
        );
        return Some((Code::E197, message));
    }
    let line = draft.line_left()?;
    let message = format!(
        "{next} lies outside {line}; make the change on a branch of its own line, or take it back here with `Deletes` or `Edits`"
    );
    Some((Code::E198, message))
}

/// Whether a pin overrules `tag`. One that the tag reaches may be the very pin that led to it.
fn is_pinned_after(draft: &PackageDraft, tag: &UnreadTag, history: &History) -> bool {
    draft.pinned_at.is_some_and(|pin| !ancestors(history, tag.at)(pin))
}

fn is_too_low(draft: &PackageDraft, stated: &ManifestVersion, history: &History) -> bool {
    if stated.spelling.epoch > 0 {
        return true;
    }
    let goal = core_of(&draft.next);
    if let Some(tag) = &stated.unread {
        return if is_pinned_after(draft, tag, history) {
            stated.spelling > goal.into()
        } else {
            *stated.version() >= draft.next
        };
    }
    // A manifest may hold the goal of a train that is known to lead there.
    let is_under_way = draft.baseline.as_ref().is_some_and(|baseline| core_of(baseline) == goal);
    let is_goal_open = is_under_way || draft.first.is_some() || draft.is_pinned();
    stated.is_above(if is_goal_open { &goal } else { &draft.next })
}

/// The fault, what settles it if the version has been published, and what settles it if not.
fn describe(package: &Package, draft: &PackageDraft, stated: &ManifestVersion) -> String {
    let (name, version) = (package.name.as_str(), stated.version());
    let relation = if stated.spelling > draft.next.clone().into() { "above" } else { "also" };
    let fault = format!(
        "{} states {}, which is {relation} the planned {}",
        stated.file, stated.text, draft.next
    );
    if stated.spelling.epoch > 0 {
        return format!(
            "{fault} and every other version without an epoch; release the package by hand, and give it `versioning: none`"
        );
    }
    let tag = package.tags.render(version);
    let tag = quote(tag.as_str());
    let if_published = match &stated.unread {
        Some(unread) => format!(
            "No package reads the tag `{}`. If that is this package's release, {}",
            unread.name,
            how_to_tag(package, version, unread)
        ),
        None if draft.has_stable_tag || package.versioning != Versioning::Independent => format!(
            "If that version is published, run `git tag {tag} <commit>` for the commit that it was built from, and push the tag"
        ),
        None => format!(
            "If that version is published, put `initials: {{{name:?}: \"{version}\"}}` in the root configuration"
        ),
    };
    let mut pin = stated.ceiling();
    if pin.pre.is_empty() && draft.channel != Channel::Stable {
        pin.pre = Prerelease::new(&format!("{}.0", draft.channel)).unwrap_or_default();
    }
    let if_not = if stated.unread.is_some() {
        "If the tag is another package's, and this one is still to be released"
    } else {
        "If it is still to be released"
    };
    format!("{fault}. {if_published}. {if_not}, {}", how_to_pin(&package.name, &pin))
}

fn how_to_tag(package: &Package, version: &Version, unread: &UnreadTag) -> String {
    let or_format =
        unread.format.as_ref().map(|it| format!(", or give the package `tagFormat: {it:?}`"));
    format!(
        "run `git tag {} {}` and push the tag{}",
        quote(package.tags.render(version).as_str()),
        unread.commit.short(),
        or_format.unwrap_or_default()
    )
}

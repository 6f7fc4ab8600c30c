//! The form of the tags that a repository's releases have had so far.

use std::collections::BTreeSet;

use super::members::Member;
use super::recipes::Tool;
use crate::name::TagName;
use crate::version::Version;

/// What commonly stands between a name and its version.
const JOINTS: [&str; 7] = ["@", "-v", "/v", "@v", "_v", "-", "/"];

pub(super) struct TagForm {
    /// A `tagFormat`.
    pub(super) text: String,
    /// Whether the package has a stable release of this form.
    pub(super) is_used: bool,
}

/// The form for each of `members`. One without a release follows the others.
pub(super) fn formats(members: &[Member], tags: &BTreeSet<TagName>) -> Vec<TagForm> {
    let own: Vec<_> = members.iter().map(|member| most_used(member, named(member), tags)).collect();
    let chosen = members.iter().zip(&own).filter(|(member, _)| member.tool != Tool::Go);
    let usual = chosen.filter_map(|(_, own)| own.clone()).find(|it| it.contains("{name}"));
    let form = |(member, own): (&Member, &Option<String>)| {
        let bare =
            || most_used(member, vec!["v".into(), String::new()], tags).filter(|_| usual.is_none());
        let prefix = match (member.tool, member.line_of_versions()) {
            // Go finds a version by no other tag.
            (Tool::Go, "") => "v".into(),
            (Tool::Go, dir) => format!("{dir}/v"),
            _ => (own.clone().or_else(bare).or_else(|| usual.clone()))
                .unwrap_or_else(|| if members.len() == 1 { "v" } else { "{name}@" }.into()),
        };
        let is_used = versions(member, &prefix, tags)
            .any(|it| it.pre.is_empty() && it.major >= member.go_major().unwrap_or_default());
        TagForm { text: prefix + "{version}", is_used }
    };
    members.iter().zip(&own).map(form).collect()
}

fn named(member: &Member) -> Vec<String> {
    let names = ["{name}", &member.manifest_name, member.dir.as_str()];
    let names = names.into_iter().filter(|name| !name.is_empty());
    names.flat_map(|name| JOINTS.map(|joint| format!("{name}{joint}"))).collect()
}

/// The first of the `prefixes` that the most tags have.
fn most_used(member: &Member, prefixes: Vec<String>, tags: &BTreeSet<TagName>) -> Option<String> {
    let counted =
        prefixes.into_iter().map(|prefix| (versions(member, &prefix, tags).count(), prefix));
    counted.rev().filter(|(count, _)| *count > 0).max_by_key(|(count, _)| *count).map(|(_, it)| it)
}

fn versions(
    member: &Member,
    prefix: &str,
    tags: &BTreeSet<TagName>,
) -> impl Iterator<Item = Version> {
    let prefix = prefix.replace("{name}", &member.name);
    let after = tags.range(TagName::new(prefix.as_str())..);
    after
        .map_while(move |tag| tag.as_str().strip_prefix(&prefix))
        .filter_map(|it| Version::parse(it).ok())
}

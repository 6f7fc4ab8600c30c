//! What dispat calls the packages that it finds.

use std::collections::BTreeMap;

use super::{Member, Tool, go};
use crate::base::RepoPath;

/// A name for each member: that of its folder, or its whole path where that is ambiguous or taken.
/// The package at the root is named after its manifest, since a checkout may be called anything.
pub(crate) fn package_names<'a>(
    members: impl Iterator<Item = (&'a RepoPath, Option<Tool>, &'a Member)> + Clone,
    is_taken: impl Fn(&str) -> bool,
) -> Vec<String> {
    let mut uses = BTreeMap::<_, usize>::new();
    for (dir, tool, member) in members.clone() {
        *uses.entry((short_name(dir, tool, member), member.is_private)).or_default() += 1;
    }
    let root = members.clone().find(|(dir, ..)| dir.as_str().is_empty());
    let of_root = root.map(|(dir, tool, member)| short_name(dir, tool, member));
    let name = |(dir, tool, member): (&RepoPath, Option<Tool>, &Member)| {
        let short = short_name(dir, tool, member);
        let is_root = dir.as_str().is_empty();
        // A private package yields, so that adding one renames nothing that has been published.
        let count = |is_private| uses.get(&(short.clone(), is_private)).copied().unwrap_or(0);
        let claims = count(false) + if member.is_private { count(true) } else { 0 };
        let is_only = claims == 1 && of_root.as_ref() != Some(&short);
        if (is_only || is_root) && !is_taken(&short) {
            return short;
        }
        match as_name(dir.as_str()) {
            long if long == short || is_root => {
                format!("{}-{short}", tool.map_or("other", Tool::name))
            }
            long => long,
        }
    };
    members.map(name).collect()
}

fn short_name(dir: &RepoPath, tool: Option<Tool>, member: &Member) -> String {
    let path = match dir.as_str() {
        "" => member.name.as_deref().unwrap_or("root"),
        folder => folder,
    };
    let path = if tool == Some(Tool::Go) { go::split_major(path).0 } else { path };
    as_name(path.rsplit(['/', ':']).next().unwrap_or(path))
}

/// Something that can stand in a scope and in a tag.
fn as_name(text: &str) -> String {
    text.to_lowercase().replace(|c: char| !c.is_alphanumeric() && !"._-".contains(c), "-")
}

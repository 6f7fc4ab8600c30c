//! The settings of the release tool that a repository has used so far.
//!
//! Each tool has a module, which applies what its files say and its defaults where they are silent.
//! Only data is read: a file that would have to be run is named among what is left over.

mod lerna;
mod python_semantic_release;
mod release_please;
mod release_plz;
mod semantic_release;

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::draft::Draft;
use crate::base::{Bump, RepoPath};
use crate::config::members::Reader;
use crate::formats::commit::parse_channel;
use crate::formats::markup::{Node, Result, json};
use crate::model::workspace::{BelowOne, ParserOptions};

/// Applies a tool's settings to the draft, and says whether the repository uses that tool.
type Takeover = fn(&Reader<'_>, &mut Draft) -> Result<bool>;

/// Lerna comes last, because it also serves as a mere task runner beside the others.
const TOOLS: [(&str, Takeover); 5] = [
    ("release-please", release_please::apply),
    ("release-plz", release_plz::apply),
    ("python-semantic-release", python_semantic_release::apply),
    ("semantic-release", semantic_release::apply),
    ("Lerna", lerna::apply),
];

/// Takes over from the first tool that is in use, and names it.
pub(super) fn apply(reader: &Reader<'_>, draft: &mut Draft) -> Result<Option<&'static str>> {
    for (name, takeover) in TOOLS {
        if takeover(reader, draft)? {
            // All of them go by the files that a commit changes.
            draft.set_parser("scopes", json!("topics"));
            let unknown = draft.packages.iter().filter(|package| package.tool.is_none());
            let unknown: Vec<_> = unknown.map(|package| package.name.clone()).collect();
            if !unknown.is_empty() {
                draft.not_taken_over.push(format!(
                    "No preset fits {}, so only tags and changelogs are made until you add scripts",
                    unknown.join(", ")
                ));
            }
            return Ok(Some(name));
        }
    }
    Ok(None)
}

/// The JSON file at `path`, which may have comments, if there is one.
fn read_json(reader: &Reader<'_>, path: &RepoPath) -> Result<Option<Node>> {
    let parse = |text: String| json::parse_with_comments(&text).map_err(|fault| fault.of(path));
    reader.text(path)?.map(parse).transpose()
}

/// The `flow` of packages that are tagged and not uploaded.
fn no_upload() -> Value {
    json!({ "publish": [] })
}

/// A list of texts, or one that stands for such a list.
fn one_or_more(node: &Node) -> Vec<&str> {
    node.text().map_or_else(|| node.texts(), |text| vec![text])
}

impl Draft {
    fn set_parser(&mut self, key: &str, value: Value) {
        self.settings.entry("parser").or_insert(json!({}))[key] = value;
    }

    /// Every type that `bumps` does not name releases nothing.
    fn set_types<'a>(&mut self, bumps: impl IntoIterator<Item = (&'a str, Bump)>) {
        let usual = ParserOptions::default().types;
        let mut types: BTreeMap<_, _> =
            usual.keys().map(|name| (name.clone(), Bump::None)).collect();
        types.extend(bumps.into_iter().map(|(name, bump)| (name.to_lowercase(), bump)));
        if types != usual {
            self.set_parser("types", types.iter().map(|(name, it)| (name, it.as_str())).collect());
        }
    }

    /// A feature is a minor bump, and any other commit a patch.
    fn release_every_change(&mut self) {
        self.set_parser("types", json!({ "feat": "minor" }));
        self.set_parser("otherCommits", json!("patch"));
    }

    /// Whatever depends on a released package gets a patch, by a dependency of any kind.
    fn release_dependents(&mut self) {
        self.set_parser("propagation", json!({ "depth": "all", "kinds": "*" }));
    }

    /// Has every release only tag, since the old tool has uploaded nothing.
    fn publish_nothing(&mut self, file: &str) {
        self.settings.insert("flow".into(), no_upload());
        let what =
            "it uploads nothing, so flow.publish is empty; remove that to have dispat publish";
        self.skip(file, what);
    }

    fn set_below_one(&mut self, rules: BelowOne) {
        self.packages.iter_mut().for_each(|package| package.below_one = rules);
    }

    fn add_branch(&mut self, file: &str, glob: &str, channel: &str) {
        // The old tool's pipeline ran on some branches only. dispat would publish from any.
        if glob.chars().all(|c| c == '*') {
            self.skip(file, "the rule for all other branches; list those that should release");
        } else if parse_channel(channel, None).is_ok() {
            self.settings.entry("branches").or_insert(json!({}))[glob] = json!(channel);
        } else {
            self.skip(file, format_args!("the branch {glob}, as {channel:?} cannot be a channel"));
        }
    }

    fn skip(&mut self, file: &str, what: impl std::fmt::Display) {
        self.not_taken_over.push(format!("{file}: {what}"));
    }

    /// Names the keys of `objects` that are not among those `taken`, which are apart by spaces.
    fn skip_keys<'a>(
        &mut self,
        file: &str,
        objects: impl IntoIterator<Item = &'a Node>,
        taken: &str,
    ) {
        let members = objects.into_iter().flat_map(Node::members);
        let mut keys: Vec<_> = members.map(|member| member.key.as_str()).collect();
        keys.retain(|key| *key != "$schema" && !taken.split(' ').any(|known| known == *key));
        keys.sort_unstable();
        keys.dedup();
        if !keys.is_empty() {
            self.skip(file, keys.join(", "));
        }
    }
}

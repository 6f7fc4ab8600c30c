//! The root file for a draft. What most packages have in common is said once, at the top or for the
//! space of their tool, so that it also holds for the packages that are added later.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::draft::{Candidate, Draft, Start};
use super::tags::{DEFAULT_FORMAT, most_common, named_formats, names_package, pattern};
use crate::base::Bump;
use crate::config::members::{Tool, go_tag_format};
use crate::model::workspace::BelowOne;

type Keys = Map<String, Value>;

/// The keys of each level.
struct Levels<'a> {
    draft: &'a Draft,
    root: Keys,
    spaces: Vec<(Tool, Keys)>,
    /// In the order of the draft's packages.
    entries: Vec<Keys>,
}

pub(super) fn configuration(draft: &Draft) -> Value {
    let tools = draft.tools();
    let space = |tool: &Tool| (*tool, draft.spaces.get(tool).cloned().unwrap_or_default());
    let mut levels = Levels {
        draft,
        root: Keys::new(),
        spaces: tools.iter().map(space).collect(),
        entries: draft.packages.iter().map(|package| location(draft, package)).collect(),
    };
    if !tools.is_empty() {
        levels.root.insert("discover".into(), tools.iter().map(|tool| tool.name()).collect());
    }
    let group_of_tool = levels.write_groups();
    levels.write_tag_formats(&group_of_tool);
    levels.write_below_one();

    let Levels { mut root, spaces, mut entries, .. } = levels;
    for (package, entry) in draft.packages.iter().zip(&mut entries) {
        entry.extend(package.settings.clone());
    }
    root.extend(draft.settings.clone());
    let initial = |package: &Candidate| match &package.start {
        Start::After(version) => Some((package.name.clone(), json!(version.to_string()))),
        Start::AfterManifest | Start::Unstated => None,
    };
    let spaces = spaces.into_iter().map(|(tool, keys)| (tool.name().to_owned(), keys));
    let entries = draft.packages.iter().map(|package| package.name.clone()).zip(entries);
    let sections = [
        ("spaces", not_empty(spaces)),
        ("packages", not_empty(entries)),
        ("initials", draft.packages.iter().filter_map(initial).collect()),
    ];
    root.extend(not_empty(sections.into_iter().map(|(key, keys)| (key.to_owned(), keys))));
    let mut commit = Keys::new();
    if draft.is_reviewed {
        root.insert("review".into(), json!(true));
    } else {
        commit.extend(["enabled", "push"].map(|key| (key.to_owned(), json!(true))));
    }
    if draft.has_tag_workflows {
        // GitHub starts no workflow for a push of more tags.
        commit.insert("tagsPerPush".into(), json!(3));
    }
    root.extend(not_empty([("commit".to_owned(), commit)].into_iter()));
    Value::Object(root)
}

fn not_empty(objects: impl Iterator<Item = (String, Keys)>) -> Keys {
    let stated = objects.filter(|(_, keys)| !keys.is_empty());
    stated.map(|(name, keys)| (name, Value::Object(keys))).collect()
}

/// What a package needs in order to be found, or to be left alone.
fn location(draft: &Draft, package: &Candidate) -> Keys {
    let mut entry = Keys::new();
    if !package.is_listed {
        let path = if package.is_root() { "." } else { package.dir.as_str() };
        entry.insert("path".into(), json!(path));
        entry.extend(package.tool.map(|tool| ("preset".to_owned(), json!(tool.name()))));
    }
    let has_public = draft.packages.iter().any(Candidate::is_public);
    let stays_out = package.member.is_private && package.last_tag.is_none() && has_public;
    if !package.is_released && !stays_out {
        entry.insert("versioning".into(), json!("none"));
    }
    entry
}

/// Whether it matters which versions and tags the package would get.
fn has_releases(package: &Candidate) -> bool {
    package.is_public() || package.is_released && package.last_tag.is_some()
}

impl<'a> Levels<'a> {
    fn released(&self) -> impl Iterator<Item = (usize, &'a Candidate)> + Clone + use<'a> {
        let all = self.draft.packages.iter().enumerate();
        let has_public = all.clone().any(|(_, package)| package.is_public());
        all.filter(move |(_, it)| has_releases(it) || it.is_released && !has_public)
    }

    /// Sets `key` so that each of `packages` ends up with one of the values that it accepts. Each
    /// comes with the values that an upper level may state for it, and with the one for its entry.
    fn hoist(&mut self, key: &str, default: &Value, packages: &[(usize, Vec<Value>, Value)]) {
        let draft = self.draft;
        let common = |tool: Option<Tool>| {
            let is_in = |at: &usize| {
                let package = &draft.packages[*at];
                tool.is_none() || package.is_listed && package.tool == tool
            };
            let members = packages.iter().filter(|(at, ..)| is_in(at));
            most_common(members.flat_map(|(_, values, _)| values))
        };
        let at_root = common(None).unwrap_or(default);
        if at_root != default {
            self.root.insert(key.into(), at_root.clone());
        }
        for (tool, keys) in &mut self.spaces {
            let has_some = packages.iter().any(|(at, ..)| draft.packages[*at].tool == Some(*tool));
            let value = common(Some(*tool)).unwrap_or(default);
            if has_some && value != at_root {
                keys.insert(key.into(), value.clone());
            }
        }
        for (at, accepted, own) in packages {
            let package = &draft.packages[*at];
            let is_its =
                |(tool, _): &&(Tool, Keys)| package.is_listed && package.tool == Some(*tool);
            let of_space = self.spaces.iter().find(is_its).and_then(|(_, keys)| keys.get(key));
            if !accepted.contains(of_space.unwrap_or(at_root)) {
                self.entries[*at].insert(key.into(), own.clone());
            }
        }
    }

    /// Tags that a group shares are stated only for a space whose new packages join that group.
    fn write_tag_formats(&mut self, group_of_tool: &BTreeMap<Tool, &String>) {
        let mut packages = Vec::new();
        for (at, package) in self.released() {
            let format = package.tag_format.clone().unwrap_or_else(|| DEFAULT_FORMAT.into());
            if package.tool == Some(Tool::Go) {
                if format != go_tag_format(&package.dir, &package.member) {
                    self.entries[at].insert("tagFormat".into(), json!(format));
                }
                continue;
            }
            let own = pattern(package, &format);
            let spellings = [format.clone()].into_iter().chain(named_formats(package));
            let of_space = package.tool.and_then(|tool| group_of_tool.get(&tool)).copied();
            let is_of_space =
                package.is_listed && of_space.is_some() && of_space == package.group.as_ref();
            let mut shared = Vec::new();
            for spelling in spellings.filter(|it| names_package(it) || is_of_space) {
                if pattern(package, &spelling) == own && !shared.contains(&json!(spelling)) {
                    shared.push(json!(spelling));
                }
            }
            packages.push((at, shared, json!(format)));
        }
        self.hoist("tagFormat", &json!(DEFAULT_FORMAT), &packages);
    }

    fn write_below_one(&mut self) {
        let spell = |BelowOne { breaking, feature }| {
            let [breaking, feature] = [(breaking, Bump::Major), (feature, Bump::Minor)]
                .map(|(bump, usual)| bump.unwrap_or(usual).as_str());
            json!({ "breaking": breaking, "feature": feature })
        };
        let rules =
            self.released().map(|(at, it)| (at, vec![spell(it.below_one)], spell(it.below_one)));
        self.hoist("belowOne", &spell(BelowOne::default()), &rules.collect::<Vec<_>>());
        // The root has nothing to override.
        if let Some(Value::Object(rules)) = self.root.get_mut("belowOne") {
            rules.retain(|key, bump| spell(BelowOne::default())[key] != *bump);
        }
    }

    /// Gives a space the group that most of its packages are in, and says which those are.
    fn write_groups(&mut self) -> BTreeMap<Tool, &'a String> {
        let draft = self.draft;
        let released: Vec<_> = self.released().collect();
        let mut group_of_tool = BTreeMap::new();
        for (tool, keys) in &self.spaces {
            let members = released.iter().filter(|(_, it)| it.is_listed && it.tool == Some(*tool));
            let group = most_common(members.map(|(_, package)| package.group.as_ref())).flatten();
            group_of_tool
                .extend(group.filter(|_| !keys.contains_key("versioning")).map(|it| (*tool, it)));
        }
        let is_in_space_group = |package: &Candidate| {
            let of_space = package.tool.and_then(|tool| group_of_tool.get(&tool)).copied();
            of_space.filter(|_| package.is_listed) == package.group.as_ref()
        };
        let is_simple = self.spaces.len() == 1
            && draft.groups.len() == 1
            && released.iter().all(|(_, it)| it.group.is_some() && is_in_space_group(it));
        if is_simple {
            self.root.extend(draft.groups.values().map(|mode| ("versioning".into(), json!(mode))));
            return group_of_tool;
        }
        for (tool, keys) in &mut self.spaces {
            let group = group_of_tool.get(tool);
            keys.extend(group.map(|name| ("versionGroup".to_owned(), json!(name))));
        }
        for (at, package) in released.into_iter().filter(|(_, it)| !is_in_space_group(it)) {
            match &package.group {
                Some(name) => self.entries[at].insert("versionGroup".into(), json!(name)),
                None => self.entries[at].insert("versioning".into(), json!("independent")),
            };
        }
        let groups =
            draft.groups.iter().map(|(name, it)| (name.clone(), json!({ "versioning": it })));
        self.root.extend(not_empty([("versionGroups".to_owned(), groups.collect())].into_iter()));
        group_of_tool
    }
}

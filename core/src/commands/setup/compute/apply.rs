//! From accepted suggestions to the new content of the configuration files.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Change, Suggestion};
use crate::config::{self, Amended, Declared, Edge, Files};
use crate::formats::manifest::FileError;
use crate::model::workspace::DependencyKind;

/// Prepares every file that `accepted` changes, or none.
pub fn apply(
    files: &dyn Files,
    declared: &Declared,
    accepted: &[&Suggestion],
) -> Result<Vec<Amended>, FileError> {
    // A removed edge leaves a gap, so that the positions of the others hold.
    let mut lists: BTreeMap<usize, Vec<Option<Edge>>> = BTreeMap::new();
    let mut initials = BTreeMap::new();
    for suggestion in accepted {
        let copy = |at: &usize| declared.lists[*at].edges.iter().cloned().map(Some).collect();
        match &suggestion.change {
            Change::Add(edge) => {
                let own = declared.lists.iter().position(|list| list.owner == edge.consumer.id);
                lists.entry(own.unwrap_or(0)).or_insert_with_key(copy).push(Some(edge.clone()));
            }
            Change::Kind((list, at), kind) => {
                if let Some(edge) = &mut lists.entry(*list).or_insert_with_key(copy)[*at] {
                    edge.kind = Some(kind.to_string());
                }
            }
            Change::Remove((list, at)) => lists.entry(*list).or_insert_with_key(copy)[*at] = None,
            Change::Initial(name, version) => drop(initials.insert(name, version.to_string())),
        }
    }
    let mut values = Vec::new();
    for (at, edges) in &lists {
        let (list, edges) = (&declared.lists[*at], edges.iter().flatten());
        let value =
            if list.owner.is_some() { edges.map(provider).collect() } else { by_consumer(edges) };
        values.push((&list.home, value));
    }
    if !initials.is_empty() {
        initials
            .extend(declared.initials.iter().map(|(name, version)| (name, version.to_string())));
        values.push((&declared.initials_home, json!(initials)));
    }
    config::amend(files, &values)
}

/// A consumer keeps the spelling that it has first.
fn by_consumer<'a>(edges: impl Iterator<Item = &'a Edge>) -> Value {
    let mut consumers = BTreeMap::new();
    for edge in edges {
        let name = &edge.consumer.name;
        consumers.entry(name.to_lowercase()).or_insert((name, Vec::new())).1.push(provider(edge));
    }
    consumers.into_values().collect()
}

fn provider(edge: &Edge) -> Value {
    let kind = edge.kind.as_deref().filter(|kind| *kind != DependencyKind::Runtime.as_str());
    let switches = [("keep", edge.keep), ("external", edge.is_external)];
    let switches =
        switches.into_iter().filter(|(_, is_on)| *is_on).map(|(key, _)| (key, json!(true)));
    let extras: Vec<_> =
        kind.map(|kind| ("kind", json!(kind))).into_iter().chain(switches).collect();
    if extras.is_empty() {
        return json!(edge.provider.name);
    }
    [("provider", json!(edge.provider.name))].into_iter().chain(extras).collect()
}

//! The schema against the readers.

use std::cell::RefCell;
use std::collections::BTreeSet;

use super::*;
use crate::config::Overrides;
use crate::config::tests::Tree;

thread_local! {
    /// The keys that were asked of each object, on this thread.
    pub(in crate::config) static ASKED: RefCell<BTreeSet<BTreeSet<&'static str>>> = RefCell::default();
}

fn keys(section: &str) -> impl Iterator<Item = &'static Key> {
    SECTIONS.iter().find(|(name, _)| *name == section).unwrap().1.iter().copied().flatten()
}

/// A value that has every object which `kind` can have.
fn sample(kind: Kind) -> Value {
    match kind {
        Kind::Any | Kind::Text => json!("a"),
        Kind::Flag => json!(true),
        Kind::Number => json!(1),
        Kind::Word(words) => json!(words.split(' ').next()),
        Kind::Section(name) => keys(name).map(|(key, kind, _)| (*key, sample(*kind))).collect(),
        Kind::List(item) => json!([sample(*item)]),
        Kind::Map(value) => json!({ "b": sample(*value) }),
        Kind::Either(kinds) => sample(kinds[kinds.len() - 1]),
    }
}

#[test]
fn the_schema_has_exactly_the_keys_that_are_read() {
    let mut root = sample(Kind::Section("root"));
    // A group may not have the name of a space.
    root["versionGroups"] = json!({ "c": sample(Kind::Section("group")) });
    let _ = Tree::default().with("dispat.json", root.to_string()).load(&Overrides::default());
    let asked = ASKED.take();
    // An edge is read member by member.
    let sections = SECTIONS.iter().filter(|(name, _)| *name != "provider");
    let sections: Vec<BTreeSet<_>> =
        sections.map(|(name, _)| keys(name).map(|key| key.0).collect()).collect();
    let unread: Vec<_> = sections.iter().filter(|keys| !asked.contains(*keys)).collect();
    // Some levels refuse a key of their section.
    let unknown: Vec<_> =
        asked.iter().filter(|keys| !sections.iter().any(|it| keys.is_subset(it))).collect();
    assert!(
        unread.is_empty() && unknown.is_empty(),
        "in the schema: {unread:?}\nread: {unknown:?}"
    );
}

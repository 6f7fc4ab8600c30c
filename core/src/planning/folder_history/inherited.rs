//! Changes to the entries that packages inherit from `[workspace.dependencies]` or from a catalog.
//!
//! Such an entry ends up in the published manifest of each package that inherits it, its *heirs*.
//! So a commit that gives it another value changes those packages without touching their folders.

use std::collections::BTreeMap;

use serde_json::Value as Json;

use crate::base::RepoPath;
use crate::formats::markup::{Format, Node, Value};
use crate::formats::text::decode;
use crate::model::workspace::{Package, PackageId, RepositoryId, Workspace};

/// A file that packages inherit entries from.
#[derive(Debug, Clone, Default)]
pub struct SharedFile {
    /// Where it is in the workspace.
    pub path: RepoPath,
    /// The keys of each entry, with its heirs.
    entries: BTreeMap<Vec<String>, Vec<PackageId>>,
    /// The [`inherited_path`] of each heir.
    heirs: BTreeMap<PackageId, RepoPath>,
    /// A number for each value seen so far, so that a long history of the file takes little memory.
    numbers: BTreeMap<String, usize>,
}

/// The values of the inherited entries in one version of a [`SharedFile`].
#[derive(Debug, Clone)]
pub struct InheritedValues(Vec<usize>);

/// The changed path that says that an entry of `file` has changed for `heir`.
///
/// It lies below a file, so no real path can be mistaken for it.
pub(crate) fn inherited_path(file: &RepoPath, heir: &Package) -> RepoPath {
    file.join(heir.name.as_str())
}

impl SharedFile {
    /// The files that the packages of `repository` inherit from.
    pub fn all(workspace: &Workspace, repository: RepositoryId) -> Vec<Self> {
        let mut files = BTreeMap::new();
        for (id, package) in workspace.packages().filter(|(_, it)| it.repository == repository) {
            for entry in &package.stated.inherited {
                let new = || Self { path: entry.file.clone(), ..Self::default() };
                let file = files.entry(&entry.file).or_insert_with(new);
                file.entries.entry(entry.keys.clone()).or_default().push(id);
                file.heirs.entry(id).or_insert_with(|| inherited_path(&entry.file, package));
            }
        }
        files.into_values().collect()
    }

    /// The packages that inherit any of its entries.
    pub fn heirs(&self) -> impl Iterator<Item = PackageId> {
        self.heirs.keys().copied()
    }

    /// Reads one version of the file. A version that does not parse has no entries.
    pub fn read(&mut self, content: &[u8]) -> InheritedValues {
        let text = decode(content).map(|decoded| decoded.text).unwrap_or_default();
        let top = Format::of_or_yaml(self.path.as_str()).read(&text);
        let mut numbers = Vec::new();
        for keys in self.entries.keys() {
            let entry = top.as_ref().map(|top| keys.iter().fold(top, |node, key| &node[key]));
            let value = entry.map_or(Json::Null, |entry| meaning(entry, &text));
            let next = self.numbers.len();
            numbers.push(*self.numbers.entry(value.to_string()).or_insert(next));
        }
        InheritedValues(numbers)
    }

    /// The heirs of the entries that differ, each with the changed path that says so.
    pub fn changed(
        &self,
        old: &InheritedValues,
        new: &InheritedValues,
    ) -> BTreeMap<PackageId, RepoPath> {
        let entries = self.entries.values().zip(old.0.iter().zip(&new.0));
        let changed = entries.filter(|(_, (old, new))| old != new).flat_map(|(heirs, _)| heirs);
        changed.map(|heir| (*heir, self.heirs[heir].clone())).collect()
    }
}

/// The value of `node` without its layout, its quotes and the order of its keys.
fn meaning(node: &Node, text: &str) -> Json {
    match &node.value {
        Value::Null => Json::Null,
        Value::Bool(value) => Json::from(*value),
        Value::Other => Json::from(text.get(node.span.clone())),
        Value::Text(value, _) => Json::from(value.as_str()),
        Value::List(items) => items.iter().map(|item| meaning(item, text)).collect(),
        Value::Map(members) => match &members[..] {
            // To Cargo, `{ version = "1" }` is another way to write `"1"`.
            [only] if only.key == "version" => meaning(&only.node, text),
            _ => {
                let sorted: BTreeMap<_, _> =
                    members.iter().map(|it| (&*it.key, &it.node)).collect();
                sorted.into_iter().map(|(key, node)| (key, meaning(node, text))).collect()
            }
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::workspace::InheritedEntry;

    /// Which of the packages `a` and `b`, each heir to the entry of its name in `table`, are changed.
    fn changed(file: &str, table: &str, old: &str, new: &str) -> String {
        let mut workspace = Workspace::default();
        for name in ["a", "b"] {
            let mut package = Package::new(name.into(), name.into());
            let keys = table.split('.').chain([name]).map(str::to_owned).collect();
            package.stated.inherited.push(InheritedEntry { file: file.into(), keys });
            workspace.packages.push(package);
        }
        let mut file = SharedFile::all(&workspace, RepositoryId::default()).remove(0);
        let (old, new) = (file.read(old.as_bytes()), file.read(new.as_bytes()));
        file.changed(&old, &new).into_keys().map(|id| workspace[id].name.as_str()).collect()
    }

    #[test]
    fn a_cargo_entry_changes_with_its_value_and_not_with_its_layout() {
        let old = "[workspace.dependencies]\na = '1'\nb = { version = '2', features = ['x'] }\n";
        for (new, expected) in [
            ("a = '1.1'\nb = { version = '2', features = ['x'] }", "a"),
            ("a = '1'\nb = { version = '2', features = ['x', 'y'] }", "b"),
            ("a = '1'", "b"),
            ("a = \"1\" # why\nc = '3'\nb.features = ['x']\nb.version = '2'", ""),
            (
                "a = { version = '1' }\n[workspace.dependencies.b]\nfeatures = ['x']\nversion = '2'",
                "",
            ),
        ] {
            let new = format!("[workspace.dependencies]\n{new}\n");
            assert_eq!(
                changed("Cargo.toml", "workspace.dependencies", old, &new),
                expected,
                "{new}"
            );
        }
    }

    #[test]
    fn a_catalog_is_read_from_yaml_and_from_json() {
        let old = "catalog:\n  a: &range ^1\n  b: *range\n";
        let yaml = |new| changed("pnpm-workspace.yaml", "catalog", old, new);
        assert_eq!(yaml("# ranges\ncatalog: {b: '^1', a: \"^1\"}"), "");
        assert_eq!(yaml("catalog:\n  a: &range ^2\n  b: *range\n"), "ab");

        let old = r#"{"catalog": {"a": "1", "b": "1"}}"#;
        let new = "\u{feff}{\"catalog\": {\"a\": \"1\", \"b\": \"2\"}}";
        assert_eq!(changed("package.json", "catalog", old, new), "b");
    }

    #[test]
    fn a_version_that_does_not_parse_has_no_entries() {
        for broken in ["", "<<<<<<< HEAD", "\0"] {
            assert_eq!(changed("Cargo.toml", "table", broken, "table.a = '1'"), "a");
        }
    }
}

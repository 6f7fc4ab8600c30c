//! The catalogs of pnpm, Yarn and Bun: ranges that the members of a workspace take by `catalog:`.

use super::{Format, Linker, pubspec};
use crate::formats::manifest::{Declaration, Link, Manifest, Role};
use crate::formats::markup::{Member, Node, Result, yaml};
use crate::model::workspace::DependencyKind::Runtime;

const OVERRIDES: &str = "overrides";

pub(super) const PNPM: Format = Format {
    is_scanned: false,
    linker: Some(&Overrides),
    ..Format::new("npm", "pnpm-workspace", |file| file == "pnpm-workspace.yaml", read)
};

pub(super) const YARN: Format = Format {
    is_scanned: false,
    ..Format::new("npm", "yarnrc", |file| file == ".yarnrc.yml", read)
};

fn read(_: &str, text: &str) -> Result<Manifest> {
    let top = yaml::parse(text)?;
    let links = top[OVERRIDES].members().iter().filter_map(link).collect();
    let entries = entries(&top);
    Ok(Manifest { is_workspace: !entries.is_empty(), entries, links, ..Manifest::default() })
}

/// What the entry of `package` in `catalog` is known by. The default catalog needs no name.
pub(super) fn key(catalog: &str, package: &str) -> String {
    format!("{}:{package}", if catalog.is_empty() { "default" } else { catalog })
}

/// The entries of the catalogs that stand in `parent`.
pub(super) fn entries(parent: &Node) -> Vec<Declaration> {
    let named = parent["catalogs"].members().iter().map(|it| (it.key.as_str(), &it.node));
    let mut entries = Vec::new();
    for (catalog, table) in named.chain([("", &parent["catalog"])]) {
        entries.extend(table.members().iter().map(|member| Declaration {
            role: Role::Shared,
            key: key(catalog, &member.key),
            ..Declaration::of_node(Runtime, &member.key, &member.node)
        }));
    }
    entries
}

/// The link that `member` is, if its range is a folder.
pub(super) fn link(member: &Member) -> Option<Link> {
    let path = local_path(&member.node)?;
    let span =
        member.node.value_span().and_then(|it| it.part(it.text.len() - path.len()..it.text.len()));
    Some(Link { name: member.key.clone(), path: path.to_owned(), span })
}

pub(super) fn local_path(range: &Node) -> Option<&str> {
    let range = range.text()?;
    range.strip_prefix("file:").or_else(|| range.strip_prefix("link:"))
}

struct Overrides;

impl Linker for Overrides {
    fn add(&self, text: &str, name: &str, path: &str) -> Result<Option<String>> {
        if yaml::parse(text)?[OVERRIDES].member(name).is_some() {
            return Ok(None);
        }
        yaml::set(text, &[OVERRIDES, name], &format!("file:{path}").into()).map(Some)
    }

    fn remove(&self, text: &str, name: &str) -> Result<String> {
        pubspec::remove_entry(text, OVERRIDES, name)
    }
}

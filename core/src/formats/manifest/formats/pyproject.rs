//! `pyproject.toml`, in the standard's tables and in Poetry's.

use super::cargo::PathTable;
use super::{Format, pep508};
use crate::formats::manifest::{Declaration, Link, Manifest};
use crate::formats::markup::{Node, Result, toml};
use crate::model::workspace::DependencyKind::{Dev, Optional, Runtime};

const SOURCES: &[&str] = &["tool", "uv", "sources"];

pub(super) const FORMAT: Format = Format {
    range: |policy, version| policy.render(version, Some("==")),
    canonical: pep508::canonical,
    linker: Some(&PathTable(SOURCES)),
    ..Format::new("python", "pyproject", |file| file == "pyproject.toml", read)
};

fn read(_: &str, text: &str) -> Result<Manifest> {
    let top = toml::parse(text)?;
    let (project, poetry) = (&top["project"], &top["tool"]["poetry"]);
    let stated = |key| if project[key].is_null() { &poetry[key] } else { &project[key] };
    let mut manifest = Manifest::identified(stated("name"), stated("version"));
    manifest.name = manifest.name.as_deref().map(pep508::canonical);
    manifest.links = Link::all_in(top.at(SOURCES)).collect();

    let required = [(Runtime, &project["dependencies"])];
    let extras = values(&project["optional-dependencies"]).map(|list| (Optional, list));
    let groups = values(&top["dependency-groups"]).map(|list| (Dev, list));
    for (kind, list) in required.into_iter().chain(extras).chain(groups) {
        for (line, item) in list.items().iter().filter_map(|item| Some((item.text()?, item))) {
            match pep508::declaration(kind, line, item.value_span()) {
                Some(entry) => manifest.entries.push(entry),
                None => manifest.dropped.push(format!("{line}: not a requirement")),
            }
        }
    }

    let tables = [(Runtime, &poetry["dependencies"]), (Dev, &poetry["dev-dependencies"])];
    let groups = values(&poetry["group"]).map(|group| (Dev, &group["dependencies"]));
    for (kind, table) in tables.into_iter().chain(groups) {
        for member in table.members().iter().filter(|member| member.key != "python") {
            let name = pep508::canonical(&member.key);
            manifest.entries.push(Declaration::of_node(kind, &name, &member.node));
        }
    }
    Ok(manifest)
}

fn values(table: &Node) -> impl Iterator<Item = &Node> {
    table.members().iter().map(|member| &member.node)
}

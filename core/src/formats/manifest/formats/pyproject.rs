//! `pyproject.toml`, in the standard's tables and in Poetry's.

use super::cargo::PathTable;
use super::{Format, Linker, pep508};
use crate::base::version::Version;
use crate::formats::manifest::{Declaration, Link, Manifest};
use crate::formats::markup::{Node, Result, toml};
use crate::model::workspace::DependencyKind::{Dev, Optional, Runtime};
use crate::model::workspace::RangePolicy;

const SOURCES: &[&str] = &["tool", "uv", "sources"];

pub(super) struct Pyproject;

impl Format for Pyproject {
    fn id(&self) -> (&'static str, &'static str) {
        ("python", "pyproject")
    }

    fn recognises(&self, file_name: &str) -> bool {
        file_name == "pyproject.toml"
    }

    fn read(&self, _: &str, text: &str) -> Result<Manifest> {
        let top = toml::parse(text)?;
        let (project, poetry) = (&top["project"], &top["tool"]["poetry"]);
        let stated = |key| if project[key].is_null() { &poetry[key] } else { &project[key] };
        let mut manifest = Manifest::identified(stated("name"), stated("version"));
        manifest.name = manifest.name.as_deref().map(pep508::canonical);
        manifest.links = Link::all_in(top.at(SOURCES)).collect();

        let lists = [(Runtime, &project["dependencies"])]
            .into_iter()
            .chain(values(&project["optional-dependencies"]).map(|list| (Optional, list)))
            .chain(values(&top["dependency-groups"]).map(|list| (Dev, list)));
        for (kind, list) in lists {
            for (line, item) in list.items().iter().filter_map(|item| Some((item.text()?, item))) {
                match pep508::declaration(kind, line, item.value_span()) {
                    Some(entry) => manifest.entries.push(entry),
                    None => manifest.dropped.push(format!("{line}: not a requirement")),
                }
            }
        }

        let tables = [(Runtime, &poetry["dependencies"]), (Dev, &poetry["dev-dependencies"])]
            .into_iter()
            .chain(values(&poetry["group"]).map(|group| (Dev, &group["dependencies"])));
        for (kind, table) in tables {
            for member in table.members().iter().filter(|member| member.key != "python") {
                let name = pep508::canonical(&member.key);
                manifest.entries.push(Declaration::of_node(kind, &name, &member.node));
            }
        }
        Ok(manifest)
    }

    fn range(&self, policy: &RangePolicy, version: &Version) -> String {
        policy.render(version, Some("=="))
    }

    fn canonical(&self, name: &str) -> String {
        pep508::canonical(name)
    }

    fn linker(&self) -> Option<&dyn Linker> {
        Some(&PathTable(SOURCES))
    }
}

fn values(table: &Node) -> impl Iterator<Item = &Node> {
    table.members().iter().map(|member| &member.node)
}

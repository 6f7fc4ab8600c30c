//! `pyproject.toml`, in the standard's tables and in Poetry's.

use super::cargo::PathTable;
use super::{Format, pep508, version_file};
use crate::formats::manifest::{Declaration, Link, Manifest, VersionSource};
use crate::formats::markup::{Node, Result, toml};
use crate::formats::range::Syntax;
use crate::model::workspace::DependencyKind::{Dev, Optional, Runtime};

const SOURCES: &[&str] = &["tool", "uv", "sources"];

pub(super) const FORMAT: Format = Format {
    syntax: Syntax::Python,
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
    let dynamic = project["dynamic"].texts();
    manifest.is_partial = dynamic.iter().any(|key| key.ends_with("dependencies"));
    if dynamic.contains(&"version") && manifest.version.is_none() {
        manifest.version_source =
            version_source(&top, manifest.name.as_deref().unwrap_or_default());
    }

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

/// Where the build backend takes a dynamic version from.
fn version_source(top: &Node, name: &str) -> VersionSource {
    let (tool, build) = (&top["tool"], &top["build-system"]);
    let (hatch, pdm) = (&tool["hatch"]["version"], &tool["pdm"]["version"]);
    let setuptools = &tool["setuptools"]["dynamic"]["version"];
    let backend = build["build-backend"].text().unwrap_or_default();
    let source = hatch["source"].text().or(pdm["source"].text());
    let by_tags = |requirement: &&str| {
        let requirement = pep508::canonical(requirement);
        requirement.starts_with("setuptools-scm") || requirement.contains("dynamic-versioning")
    };
    let path = hatch["path"].text().or(pdm["path"].text()).or(setuptools["file"].text());
    if let Some(path) = path.or(setuptools["file"].texts().first().copied()) {
        // A pattern of the project's own may pick another value in that file.
        let is_usual = hatch["pattern"].is_null() && pdm["pattern"].is_null();
        VersionSource::Files(is_usual.then(|| path.to_owned()).into_iter().collect())
    } else if let Some(attribute) = setuptools["attr"].text() {
        VersionSource::Files(version_file::of_attribute(attribute))
    } else if matches!(source, Some("vcs" | "scm")) || build["requires"].texts().iter().any(by_tags)
    {
        VersionSource::Tags
    } else if backend.starts_with("flit") {
        let module = tool["flit"]["module"]["name"].text().unwrap_or(name).replace('-', "_");
        VersionSource::Files(version_file::of_attribute(&format!("{module}.__version__")))
    } else if backend == "maturin" {
        VersionSource::Files(vec![
            tool["maturin"]["manifest-path"].text().unwrap_or("Cargo.toml").into(),
        ])
    } else {
        VersionSource::Files(vec!["setup.cfg".into()])
    }
}

fn values(table: &Node) -> impl Iterator<Item = &Node> {
    table.members().iter().map(|member| &member.node)
}

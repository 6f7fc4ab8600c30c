//! `Cargo.toml`, of a package, a workspace or both.

use super::{Format, Linker};
use crate::formats::manifest::{Declaration, Link, Manifest, Role};
use crate::formats::markup::{Member, Result, double_quoted, toml};
use crate::formats::range::Syntax;
use crate::model::workspace::DependencyKind::{self, Dev, Runtime};

const TABLES: [(&str, DependencyKind); 3] =
    [("dependencies", Runtime), ("build-dependencies", Runtime), ("dev-dependencies", Dev)];
const PATCHES: &[&str] = &["patch", "crates-io"];

pub(super) const FORMAT: Format = Format {
    // `cargo publish` leaves out a dev-dependency that has no version.
    is_edge: |declaration| declaration.kind != Dev || !declaration.range.is_empty(),
    syntax: Syntax::Cargo,
    workspace_files: &["Cargo.toml"],
    linker: Some(&PathTable(PATCHES)),
    ..Format::new("cargo", "cargo", |file| file == "Cargo.toml", read)
};

fn read(_: &str, text: &str) -> Result<Manifest> {
    let top = toml::parse(text)?;
    let (package, workspace) = (&top["package"], &top["workspace"]);
    let shared = &workspace["package"]["version"];
    // A workspace that is no package has no version but the one that it shares.
    let inherits_version =
        package["version"]["workspace"].is_true() || (package.is_null() && !shared.is_null());
    let version = if inherits_version { shared } else { &package["version"] };
    let mut manifest = Manifest {
        inherits_version,
        is_workspace: workspace.is_map(),
        shared_version: shared.value_span().cloned(),
        links: Link::all_in(top.at(PATCHES)).collect(),
        ..Manifest::identified(&package["name"], version)
    };
    let targets = top["target"].members().iter().map(|target| &target.node);
    for scope in [&top].into_iter().chain(targets) {
        for (table, kind) in TABLES {
            let members = scope[table].members().iter();
            manifest.entries.extend(members.map(|member| declaration(kind, member, Role::Own)));
        }
    }
    let shared = workspace["dependencies"].members().iter();
    manifest.entries.extend(shared.map(|member| declaration(Runtime, member, Role::Shared)));
    Ok(manifest)
}

fn declaration(kind: DependencyKind, Member { key, node, .. }: &Member, role: Role) -> Declaration {
    Declaration {
        name: node["package"].text().unwrap_or(key).to_owned(),
        role: if node["workspace"].is_true() { Role::Inherited } else { role },
        ..Declaration::of_node(kind, key, node)
    }
}

/// Links that are lines like `name = { path = "../name" }` in the TOML table at these keys.
pub(super) struct PathTable(pub(super) &'static [&'static str]);

impl Linker for PathTable {
    fn add(&self, text: &str, name: &str, path: &str) -> Result<Option<String>> {
        if toml::parse(text)?.at(self.0).member(name).is_some() {
            return Ok(None);
        }
        toml::add_line(text, self.0, name, &format!("{{ path = {} }}", double_quoted(path)))
            .map(Some)
    }

    fn remove(&self, text: &str, name: &str) -> Result<String> {
        toml::remove_line(text, self.0, name)
    }
}

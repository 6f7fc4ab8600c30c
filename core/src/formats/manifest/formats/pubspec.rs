//! `pubspec.yaml`, of Dart and Flutter.

use super::{Format, Linker};
use crate::formats::manifest::{Declaration, Link, Manifest};
use crate::formats::markup::{FileError, Layout, Result, fill, lines, yaml};
use crate::model::workspace::DependencyKind::{Dev, Runtime};

const OVERRIDES: &str = "dependency_overrides";

pub(super) const FORMAT: Format = Format {
    set_build: Some(set_build),
    linker: Some(&Overrides),
    ..Format::new("pub", "pubspec", |file| matches!(file, "pubspec.yaml" | "pubspec.yml"), read)
};

fn read(_: &str, text: &str) -> Result<Manifest> {
    let top = yaml::parse(text)?.into_map()?;
    let mut manifest = Manifest::identified(&top["name"], &top["version"]);
    if let Some((version, build)) = top["version"].text().and_then(|text| text.split_once('+')) {
        (manifest.version, manifest.build) = (Some(version.into()), Some(build.into()));
        let span = top["version"].value_span().and_then(|span| span.part(0..version.len()));
        manifest.version_spans = span.into_iter().collect();
    }
    for (key, kind) in [("dependencies", Runtime), ("dev_dependencies", Dev)] {
        for member in top[key].members() {
            let entry = Declaration::of_node(kind, &member.key, &member.node);
            manifest.entries.push(Declaration { span: member.node.value_span().cloned(), ..entry });
        }
    }
    for member in top[OVERRIDES].members() {
        let stated = Declaration::of_node(Runtime, &member.key, &member.node);
        match manifest.entries.iter_mut().find(|entry| entry.name == member.key) {
            Some(entry) => entry.local_path = stated.local_path.or(entry.local_path.take()),
            None => manifest.entries.push(Declaration { span: None, ..stated }),
        }
    }
    manifest.links = Link::all_in(&top[OVERRIDES]).collect();
    Ok(manifest)
}

fn set_build(text: &str, build: &str) -> Result<String> {
    let top = yaml::parse(text)?;
    let Some(span) = top["version"].value_span() else { return Ok(text.to_owned()) };
    let version = span.text.split('+').next().unwrap_or_default();
    Ok(fill(text, [span], &format!("{version}+{build}")))
}

struct Overrides;

impl Linker for Overrides {
    fn add(&self, text: &str, name: &str, path: &str) -> Result<Option<String>> {
        if yaml::parse(text)?[OVERRIDES].member(name).is_some() {
            return Ok(None);
        }
        yaml::set(text, &[OVERRIDES, name], &serde_json::json!({ "path": path })).map(Some)
    }

    fn remove(&self, text: &str, name: &str) -> Result<String> {
        remove_entry(text, OVERRIDES, name)
    }
}

/// The YAML `text` without `name` in its `table`, and without the table if that leaves it empty.
pub(super) fn remove_entry(text: &str, table: &str, name: &str) -> Result<String> {
    let top = yaml::parse(text)?;
    let Some(overrides) = top.member(table) else { return Ok(text.to_owned()) };
    let Some(link) = overrides.node.member(name) else { return Ok(text.to_owned()) };
    let is_in_place = top.layout == Layout::Block && link.node.layout != Layout::Elsewhere;
    match (overrides.node.members().len(), overrides.node.layout) {
        (1, _) if is_in_place => Ok(lines::remove(text, overrides.span())),
        (_, Layout::Block) if is_in_place => Ok(lines::remove(text, link.span())),
        _ => Err(FileError::new(format!("write each entry of {table} on lines of its own"))),
    }
}

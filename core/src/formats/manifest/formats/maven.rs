//! `pom.xml`

use roxmltree::Node;

use super::Format;
use crate::formats::manifest::{Declaration, Manifest, Role, VersionSource};
use crate::formats::markup::{Result, xml};
use crate::formats::range::Syntax;
use crate::model::workspace::DependencyKind::{Dev, Optional, Runtime};

pub(super) const FORMAT: Format = Format {
    syntax: Syntax::Maven,
    workspace_files: &["pom.xml"],
    keeps_kinds_apart: false,
    ..Format::new("maven", "maven", |file| file == "pom.xml", read)
};

fn read(_: &str, text: &str) -> Result<Manifest> {
    let text = xml::without_html_entities(text);
    let document = xml::parse(&text, "project")?;
    let project = document.root_element();
    let inherited =
        |name| field(project, name).or_else(|| field(xml::child(project, "parent")?, name));
    let group = inherited("groupId");
    let version_span = |element| xml::child(element, "version").and_then(xml::text_span);
    let mut manifest = Manifest {
        name: coordinates(group.as_deref(), project),
        version: inherited("version"),
        version_spans: version_span(project).into_iter().collect(),
        ..Manifest::default()
    };
    let revision = xml::child(project, "properties").and_then(|it| xml::child(it, "revision"));
    manifest.shared_version = revision.and_then(xml::text_span);
    manifest.is_workspace = manifest.shared_version.is_some();
    if let Some(stated) = manifest.version.as_deref().filter(|it| it.contains("${")) {
        manifest.inherits_version = stated.starts_with("${revision}");
        manifest.version_source = VersionSource::Computed;
        manifest.version_spans.clear();
        if let Some(revision) =
            manifest.shared_version.clone().filter(|_| manifest.inherits_version)
        {
            manifest.version = Some(revision.text.clone());
            manifest.version_spans.push(revision);
        }
    }
    // A module cannot be used without its parent, and may have no version but the parent's.
    if let Some(parent) = xml::child(project, "parent")
        && let Some(name) = coordinates(field(parent, "groupId").as_deref(), parent)
    {
        manifest.entries.push(Declaration::new(Runtime, &name).with_span(version_span(parent)));
    }
    let own = xml::child(project, "dependencies");
    for element in project.descendants().filter(|node| xml::is(*node, "dependency")) {
        let stated = field(element, "groupId");
        let group = if stated.as_deref() == Some("${project.groupId}") { &group } else { &stated };
        let Some(name) = coordinates(group.as_deref(), element) else { continue };
        let is_optional = field(element, "optional").as_deref() == Some("true");
        let kind = match field(element, "scope").as_deref() {
            Some("test") => Dev,
            _ if is_optional => Optional,
            _ => Runtime,
        };
        manifest.entries.push(Declaration {
            range: field(element, "version").unwrap_or_default(),
            span: version_span(element),
            role: if element.parent() == own { Role::Own } else { Role::Managed },
            ..Declaration::new(kind, &name)
        });
    }
    Ok(manifest)
}

fn field(parent: Node<'_, '_>, name: &str) -> Option<String> {
    xml::child(parent, name).and_then(xml::text)
}

fn coordinates(group: Option<&str>, element: Node<'_, '_>) -> Option<String> {
    let artifact = field(element, "artifactId")?;
    Some(group.map_or_else(|| artifact.clone(), |group| format!("{group}:{artifact}")))
}

//! The project files of .NET, and the `Directory.*.props` that they inherit from.

use roxmltree::{Document, Node};

use super::Format;
use crate::formats::manifest::{Declaration, Manifest, Role, VersionSource};
use crate::formats::markup::{Result, ValueSpan, xml};
use crate::formats::range::Syntax;
use crate::model::workspace::DependencyKind::Runtime;

const INHERITED: [&str; 2] = ["Directory.Build.props", "Directory.Packages.props"];

pub(super) const PROJECT: Format = Format {
    syntax: Syntax::NuGet,
    canonical: str::to_lowercase,
    workspace_files: &INHERITED,
    ..Format::new("nuget", "msbuild-project", is_project, project)
};

pub(super) const PROPS: Format = Format {
    syntax: Syntax::NuGet,
    canonical: str::to_lowercase,
    ..Format::new("nuget", "msbuild-props", |file| INHERITED.contains(&file), props)
};

fn is_project(file_name: &str) -> bool {
    matches!(file_name.rsplit_once('.'), Some((_, "csproj" | "fsproj" | "vbproj")))
}

fn project(path: &str, text: &str) -> Result<Manifest> {
    let document = xml::parse(text, "Project")?;
    let literal = |name| property(&document, name).filter(|text| !text.contains("$("));
    let mut manifest = with_version(&document);
    manifest.name = (literal("PackageId").or_else(|| literal("AssemblyName")))
        .or_else(|| Some(stem(path).to_owned()));
    manifest.inherits_version = manifest.version_spans.is_empty();
    manifest.entries.extend(references(&document, "PackageReference").map(|entry| {
        let role = if entry.span.is_some() { Role::Own } else { Role::Inherited };
        Declaration { role, ..entry }
    }));
    for element in all(&document, "ItemGroup", "ProjectReference") {
        let Some(path) = element.attribute("Include") else { continue };
        let path = path.replace('\\', "/");
        let entry = Declaration::new(Runtime, stem(&path));
        manifest.entries.push(Declaration { local_path: Some(path), ..entry });
    }
    Ok(manifest)
}

fn props(_: &str, text: &str) -> Result<Manifest> {
    let document = xml::parse(text, "Project")?;
    let mut manifest = with_version(&document);
    manifest.is_workspace = true;
    manifest.shared_version = manifest.version_spans.first().cloned();
    manifest.entries.extend(references(&document, "PackageReference"));
    let shared = references(&document, "PackageVersion");
    manifest.entries.extend(shared.map(|entry| Declaration { role: Role::Shared, ..entry }));
    Ok(manifest)
}

/// The version is `Version`, or else `VersionPrefix` unless a suffix is always put after that. A package
/// has it unless there is a `PackageVersion`.
fn with_version(document: &Document<'_>) -> Manifest {
    let literal = |name| {
        let mut spans = all(document, "PropertyGroup", name).filter_map(xml::text_span);
        spans.find(|span| !span.text.contains("$("))
    };
    let is_conditional =
        |node: Node<'_, '_>| node.ancestors().any(|it| it.has_attribute("Condition"));
    let mut suffixes = all(document, "PropertyGroup", "VersionSuffix");
    let has_suffix = suffixes.any(|it| xml::text(it).is_some() && !is_conditional(it));
    let stated = property(document, "Version");
    let takes_prefix = stated.as_ref().is_none_or(|text| text.contains("$(VersionPrefix)"));
    let prefix = literal("VersionPrefix").filter(|_| takes_prefix && !has_suffix);
    let of_package =
        property(document, "PackageVersion").filter(|text| !text.starts_with("$(Version"));
    let mut manifest = Manifest::versioned(literal("PackageVersion"));
    if of_package.is_none() || manifest.version.is_some() {
        manifest.version_spans.extend(literal("Version").or(prefix));
    }
    manifest.version = manifest.version_spans.first().map(|span| span.text.clone());
    let stated = of_package.or(stated);
    if manifest.version.is_none() && (stated.is_some() || has_suffix) {
        (manifest.version, manifest.version_source) = (stated, VersionSource::Computed);
    }
    manifest
}

fn references(document: &Document<'_>, item: &'static str) -> impl Iterator<Item = Declaration> {
    let version = |element: Node<'_, '_>| -> Option<ValueSpan> {
        let attribute = |name| xml::attribute_span(element, name);
        (attribute("Version").or_else(|| attribute("VersionOverride")))
            .or_else(|| xml::child(element, "Version").and_then(xml::text_span))
    };
    all(document, "ItemGroup", item).filter_map(move |element| {
        Some(Declaration::new(Runtime, element.attribute("Include")?).with_span(version(element)))
    })
}

fn property(document: &Document<'_>, name: &'static str) -> Option<String> {
    all(document, "PropertyGroup", name).find_map(xml::text)
}

/// The elements called `name` that stand in a `group`.
fn all<'a, 'i>(
    document: &'a Document<'i>,
    group: &'static str,
    name: &'static str,
) -> impl Iterator<Item = Node<'a, 'i>> {
    let is_in_group = move |node: &Node<'_, '_>| node.parent().is_some_and(|it| xml::is(it, group));
    document.descendants().filter(move |node| xml::is(*node, name)).filter(is_in_group)
}

fn stem(path: &str) -> &str {
    let file_name = path.rsplit('/').next().unwrap_or(path);
    file_name.rsplit_once('.').map_or(file_name, |(stem, _)| stem)
}

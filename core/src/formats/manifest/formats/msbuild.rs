//! The project files of .NET.

use roxmltree::Node;

use super::{Format, is_placeholder};
use crate::formats::manifest::{Declaration, Manifest};
use crate::formats::markup::{Result, xml};
use crate::model::workspace::DependencyKind::Runtime;

pub(super) const FORMAT: Format = Format {
    canonical: str::to_lowercase,
    ..Format::new("nuget", "msbuild-project", recognises, read)
};

fn recognises(file_name: &str) -> bool {
    matches!(file_name.rsplit_once('.'), Some((_, "csproj" | "fsproj" | "vbproj")))
}

fn read(file_name: &str, text: &str) -> Result<Manifest> {
    let document = xml::parse(text, "Project")?;
    let all = |group: &'static str, name: &'static str| {
        let is_in_group =
            move |node: &Node<'_, '_>| node.parent().is_some_and(|it| xml::is(it, group));
        document.descendants().filter(move |node| xml::is(*node, name)).filter(is_in_group)
    };
    let property = |name| all("PropertyGroup", name).find_map(xml::text);
    let literal = |name| property(name).filter(|text| !text.contains("$("));
    let mut versions = all("PropertyGroup", "Version").filter_map(xml::text_span);
    let mut manifest = Manifest {
        name: (literal("PackageId").or_else(|| literal("AssemblyName")))
            .or_else(|| Some(stem(file_name).to_owned())),
        version: property("Version"),
        version_spans: versions.find(|span| !is_placeholder(&span.text)).into_iter().collect(),
        ..Manifest::default()
    };
    for element in all("ItemGroup", "PackageReference") {
        let Some(name) = element.attribute("Include") else { continue };
        let span = xml::attribute_span(element, "Version")
            .or_else(|| xml::child(element, "Version").and_then(xml::text_span));
        manifest.entries.push(Declaration::new(Runtime, name).with_span(span));
    }
    for path in all("ItemGroup", "ProjectReference").filter_map(|it| it.attribute("Include")) {
        let path = path.replace('\\', "/");
        let entry = Declaration::new(Runtime, stem(&path));
        manifest.entries.push(Declaration { local_path: Some(path), ..entry });
    }
    Ok(manifest)
}

fn stem(path: &str) -> &str {
    let file_name = path.rsplit('/').next().unwrap_or(path);
    file_name.rsplit_once('.').map_or(file_name, |(stem, _)| stem)
}

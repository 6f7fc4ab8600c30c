//! `*.nuspec`

use super::Format;
use super::version_file::has_type;
use crate::formats::manifest::{Declaration, Manifest};
use crate::formats::markup::{Result, xml};
use crate::formats::range::Syntax;
use crate::model::workspace::DependencyKind::Runtime;

pub(super) const FORMAT: Format = Format {
    syntax: Syntax::NuGet,
    canonical: str::to_lowercase,
    ..Format::new("nuget", "nuspec", |file| has_type(file, "nuspec"), read)
};

fn read(_: &str, text: &str) -> Result<Manifest> {
    let document = xml::parse(text, "package")?;
    let field = |name| xml::child(xml::child(document.root_element(), "metadata")?, name);
    let mut manifest = Manifest::versioned(field("version").and_then(xml::text_span));
    manifest.name = field("id").and_then(xml::text).filter(|id| !id.contains('$'));
    for element in document.descendants().filter(|node| xml::is(*node, "dependency")) {
        let Some(name) = element.attribute("id") else { continue };
        let span = xml::attribute_span(element, "version");
        manifest.entries.push(Declaration::new(Runtime, name).with_span(span));
    }
    Ok(manifest)
}

//! `Chart.yaml`, of Helm.

use super::Format;
use crate::formats::manifest::{Declaration, Manifest};
use crate::formats::markup::{Result, yaml};
use crate::model::workspace::DependencyKind::Runtime;

pub(super) const FORMAT: Format = Format::new("helm", "chart", |file| file == "Chart.yaml", read);

fn read(_: &str, text: &str) -> Result<Manifest> {
    let top = yaml::parse(text)?.into_map()?;
    let mut manifest = Manifest::identified(&top["name"], &top["version"]);
    for item in top["dependencies"].items() {
        let Some(name) = item["name"].text() else { continue };
        let folder = item["repository"].text().and_then(|url| url.strip_prefix("file://"));
        let entry = Declaration::of_node(Runtime, name, item);
        manifest.entries.push(Declaration { local_path: folder.map(String::from), ..entry });
    }
    Ok(manifest)
}

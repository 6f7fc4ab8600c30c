//! `composer.json`

use super::Format;
use crate::base::glob;
use crate::formats::manifest::{Declaration, Manifest};
use crate::formats::markup::{Result, json};
use crate::formats::range::Syntax;
use crate::model::workspace::DependencyKind::{Dev, Runtime};

/// What the machine provides. Unlike a package, it has no vendor.
const PLATFORM: [&str; 6] = ["php", "composer", "php-*", "ext-*", "lib-*", "composer-*"];

pub(super) const FORMAT: Format = Format {
    syntax: Syntax::Composer,
    ..Format::new("composer", "composer", |file| file == "composer.json", read)
};

fn read(_: &str, text: &str) -> Result<Manifest> {
    let top = json::parse(text)?.into_map()?;
    let mut manifest = Manifest::identified(&top["name"], &top["version"]);
    for (key, kind) in [("require", Runtime), ("require-dev", Dev)] {
        for member in top[key].members() {
            let name = member.key.as_str();
            if member.node.text().is_none() {
                manifest.dropped.push(format!("{key} {name}: not a string"));
            } else if name.contains('/') || !PLATFORM.iter().any(|own| glob::matches(own, name)) {
                manifest.entries.push(Declaration::of_node(kind, name, &member.node));
            }
        }
    }
    Ok(manifest)
}

//! `package.json`

use super::{Format, Linker};
use crate::formats::manifest::{Declaration, Link, Manifest};
use crate::formats::markup::{Node, Result, json};
use crate::model::workspace::DependencyKind;

const YARN: &[&str] = &["resolutions"];
const PNPM: &[&str] = &["pnpm", "overrides"];
const NPM: &[&str] = &["overrides"];
const OVERRIDES: [&[&str]; 3] = [YARN, PNPM, NPM];

pub(super) const FORMAT: Format = Format {
    linker: Some(&Overrides),
    ..Format::new("npm", "npm", |file| file == "package.json", read)
};

fn read(_: &str, text: &str) -> Result<Manifest> {
    let top = json::parse(text)?.into_map()?;
    let mut manifest = Manifest::identified(&top["name"], &top["version"]);
    for kind in DependencyKind::ALL {
        for member in top[kind.as_str()].members() {
            if member.node.text().is_none() {
                manifest.dropped.push(format!("{kind} {}: not a string", member.key));
                continue;
            }
            manifest.entries.push(Declaration {
                local_path: local_path(&member.node).map(str::to_owned),
                ..Declaration::of_node(kind, &member.key, &member.node)
            });
        }
    }
    for member in OVERRIDES.iter().flat_map(|keys| top.at(keys).members()) {
        let Some(path) = local_path(&member.node) else { continue };
        let span = (member.node.value_span())
            .and_then(|span| span.part(span.text.len() - path.len()..span.text.len()));
        manifest.links.push(Link { name: member.key.clone(), path: path.to_owned(), span });
    }
    Ok(manifest)
}

struct Overrides;

impl Linker for Overrides {
    fn add(&self, text: &str, name: &str, path: &str) -> Result<Option<String>> {
        let top = json::parse(text)?;
        let by_manager = match top["packageManager"].text().and_then(|text| text.split('@').next())
        {
            Some("yarn") => YARN,
            Some("pnpm") => PNPM,
            _ => NPM,
        };
        let keys = OVERRIDES.into_iter().find(|keys| top.at(keys).is_map()).unwrap_or(by_manager);
        if top.at(keys).member(name).is_some() {
            return Ok(None);
        }
        json::set(text, &[keys, &[name]].concat(), &format!("file:{path}").into()).map(Some)
    }

    fn remove(&self, text: &str, name: &str) -> Result<String> {
        let top = json::parse(text)?;
        let keys = OVERRIDES.into_iter().find(|keys| local_path(&top.at(keys)[name]).is_some());
        json::remove(text, &[keys.unwrap_or(NPM), &[name]].concat())
    }
}

fn local_path(range: &Node) -> Option<&str> {
    let range = range.text()?;
    range.strip_prefix("file:").or_else(|| range.strip_prefix("link:"))
}

//! `package.json`

use super::catalog::{self, link, local_path};
use super::{Format, Linker};
use crate::formats::manifest::{Declaration, Manifest, Role};
use crate::formats::markup::{Member, Node, Result, fill, json};
use crate::model::workspace::DependencyKind;

const YARN: &[&str] = &["resolutions"];
const PNPM: &[&str] = &["pnpm", "overrides"];
const NPM: &[&str] = &["overrides"];
/// Where a dependency that has been linked in place keeps its range.
const SAVED: &str = "dispatLinks";
const OVERRIDES: [&[&str]; 3] = [YARN, PNPM, NPM];
/// Later ones read overrides only in `pnpm-workspace.yaml`.
const LAST_PNPM_WITH_OVERRIDES: u64 = 10;

pub(super) const FORMAT: Format = Format {
    workspace_files: &["pnpm-workspace.yaml", ".yarnrc.yml", "package.json"],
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
            manifest.entries.push(declaration(kind, member));
        }
    }
    let shared = [catalog::entries(&top["workspaces"]), catalog::entries(&top)].concat();
    manifest.is_workspace = !shared.is_empty();
    manifest.entries.extend(shared);
    let in_place = top[SAVED].members().iter().filter_map(|it| installed(&top, &it.key));
    let overrides = OVERRIDES.iter().flat_map(|keys| top.at(keys).members());
    manifest.links = in_place.chain(overrides).filter_map(link).collect();
    let is_read = |keys: &[&str]| {
        keys != NPM && pnpm_major(&top).is_some_and(|it| it <= LAST_PNPM_WITH_OVERRIDES)
    };
    let unread = OVERRIDES.into_iter().filter(|keys| !is_read(keys));
    manifest.ignored_by_pnpm =
        unread.flat_map(|keys| top.at(keys).members()).map(|it| it.key.clone()).collect();
    Ok(manifest)
}

/// The major version of pnpm that the project pins.
fn pnpm_major(top: &Node) -> Option<u64> {
    top["packageManager"].text()?.strip_prefix("pnpm@")?.split('.').next()?.parse().ok()
}

fn declaration(kind: DependencyKind, Member { key, node, .. }: &Member) -> Declaration {
    let mut entry = Declaration::of_node(kind, key, node);
    entry.local_path = local_path(node).map(str::to_owned);
    if let Some(name) = entry.range.strip_prefix("catalog:") {
        (entry.role, entry.key) = (Role::Inherited, catalog::key(name.trim(), key));
    } else if let Some((name, _)) =
        entry.range.strip_prefix("workspace:").and_then(|it| it.rsplit_once('@'))
    {
        entry.name = name.to_owned();
    }
    entry
}

/// The declaration of `name` that a package manager installs.
fn installed<'a>(top: &'a Node, name: &str) -> Option<&'a Member> {
    let kinds = ["optionalDependencies", "dependencies", "devDependencies"];
    kinds.into_iter().find_map(|kind| top[kind].member(name))
}

/// npm refuses to override a direct dependency, and pnpm no longer reads overrides here. So such a
/// dependency is linked in place, unless the project is Yarn's.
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
        let link = format!("file:{path}");
        match installed(&top, name).and_then(|it| it.node.value_span()).filter(|_| keys != YARN) {
            Some(span) => {
                json::set(&fill(text, [span], &link), &[SAVED, name], &span.text.as_str().into())
            }
            None => json::set(text, &[keys, &[name]].concat(), &link.into()),
        }
        .map(Some)
    }

    fn remove(&self, text: &str, name: &str) -> Result<String> {
        let top = json::parse(text)?;
        let span = installed(&top, name).and_then(|it| it.node.value_span());
        if let Some((span, range)) = span.zip(top[SAVED][name].text()) {
            return json::remove(&fill(text, [span], range), &[SAVED, name]);
        }
        let keys = OVERRIDES.into_iter().find(|keys| local_path(&top.at(keys)[name]).is_some());
        json::remove(text, &[keys.unwrap_or(NPM), &[name]].concat())
    }
}

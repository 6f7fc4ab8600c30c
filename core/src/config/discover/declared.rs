//! The dependencies as they are written, with the place of each list, for `dispat compute` to repair.

use super::scan::{Owner, Scan};
use super::{Discovered, discover_with, graph};
use crate::base::Version;
use crate::config::amend::KeyLocation;
use crate::config::error::Result;
use crate::config::files::Files;
use crate::config::keys::dependencies::Declaration;
use crate::config::keys::layer::Layer;
use crate::config::root::RootConfig;
use crate::model::workspace::{DependencyKind, Package, PackageId, SpaceId, Versioning};

/// What a configuration says about dependencies and first versions.
#[derive(Debug)]
pub struct Declared {
    /// The root's list, whether or not it has one, then every other that is not empty.
    pub(crate) lists: Vec<List>,
    pub(crate) initials_home: KeyLocation,
    /// Each key as it is spelt.
    pub(crate) initials: Vec<(String, Version)>,
}

/// One `dependencies` key.
#[derive(Debug)]
pub(crate) struct List {
    pub(crate) home: KeyLocation,
    /// The package whose providers it lists. Without one it is keyed by consumer.
    pub(crate) owner: Option<PackageId>,
    pub(crate) edges: Vec<Edge>,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Edge {
    pub(crate) label: String,
    pub(crate) consumer: End,
    pub(crate) provider: End,
    pub(crate) kind: Option<String>,
    pub(crate) keep: bool,
    pub(crate) is_external: bool,
}

/// A name, and its package if there is one.
#[derive(Debug, Clone, Default)]
pub(crate) struct End {
    pub(crate) name: String,
    pub(crate) id: Option<PackageId>,
}

/// [`discover`](super::discover) for a configuration whose edges may be stale. They come apart, and
/// the packages have only the providers that `discover` gives them.
pub fn discover_declared(files: &dyn Files, config: &RootConfig) -> Result<(Discovered, Declared)> {
    let mut lists = Vec::new();
    let found = discover_with(files, config, |scan, packages| {
        for (owner, layer, home) in layers(scan) {
            let edges = layer.dependencies.iter().map(|it| edge(scan, packages, owner, it));
            let edges = edges.collect::<Result<Vec<_>>>()?;
            if lists.is_empty() || !edges.is_empty() {
                let owner = if let Owner::Package(id) = owner { Some(id) } else { None };
                lists.push(List { home: home.under(&["dependencies"]), owner, edges });
            }
        }
        Ok(Vec::new())
    })?;
    let initials = config.initials.values().cloned().collect();
    Ok((found, Declared { lists, initials_home: top(config).under(&["initials"]), initials }))
}

fn top(config: &RootConfig) -> KeyLocation {
    KeyLocation { file: config.files.first().cloned().unwrap_or_default(), keys: Vec::new() }
}

/// Every layer, in the order that edges are declared in.
fn layers<'s>(scan: &'s Scan<'_>) -> Vec<(Owner, &'s Layer, KeyLocation)> {
    let of_file = |layer: &Layer| Some(KeyLocation { file: layer.file.clone()?, keys: Vec::new() });
    let roots = scan.roots.iter().map(|root| (Owner::Root, &root.config.layer, top(root.config)));
    let mut parents: Vec<_> = roots.collect();
    for (at, space) in scan.spaces.iter().enumerate() {
        let top = top(space.root.config);
        let home =
            |layer| of_file(layer).unwrap_or_else(|| top.under(&["spaces", space.name.as_str()]));
        parents.extend(space.layers().map(|layer| (Owner::Space(SpaceId(at)), layer, home(layer))));
    }
    let mut all = parents.clone();
    for (at, package) in scan.packages.iter().enumerate() {
        let (owner, key) = (Owner::Package(PackageId(at)), package.name.as_str().to_lowercase());
        for layer in scan.layers_of(package) {
            let holds = |parent: &Layer| {
                parent.packages.get(&key).is_some_and(|it| std::ptr::eq(&raw const it.layer, layer))
            };
            let as_entry =
                || Some(parents.iter().find(|it| holds(it.1))?.2.under(&["packages", &key]));
            all.extend(of_file(layer).or_else(as_entry).map(|home| (owner, layer, home)));
        }
    }
    all
}

fn edge(scan: &Scan<'_>, packages: &[Package], owner: Owner, stated: &Declaration) -> Result<Edge> {
    let id_of = |name: &str| scan.names.matching(name).first().map(|(id, _)| *id);
    let end = |name: &str| End { name: name.to_owned(), id: id_of(name) };
    let consumer = match (&stated.consumer, owner) {
        (None, Owner::Package(id)) => End { name: packages[id.0].name.to_string(), id: Some(id) },
        (name, _) => end(name.as_ref().map_or("", |name| &name.value)),
    };
    let (provider, kind) = (end(&stated.provider.value), stated.kind.clone());
    let is_stale = consumer.id.is_none()
        || provider.id.is_none_or(|id| packages[id.0].versioning == Versioning::None)
        || kind.as_deref().is_some_and(|word| DependencyKind::parse(word).is_none());
    if !is_stale {
        graph::edge(scan, packages, owner, stated).map_err(|error| error.of(&stated.label))?;
    }
    let root = format!("{}/", scan.roots[0].config.root.display());
    let label = stated.label.strip_prefix(&root).unwrap_or(&stated.label).to_owned();
    Ok(Edge { label, consumer, provider, kind, keep: stated.keep, is_external: stated.is_external })
}

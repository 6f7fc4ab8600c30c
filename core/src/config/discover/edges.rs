//! The edges that the manifests of discovered packages have.

use std::collections::{BTreeMap, BTreeSet};

use super::manifests::Manifests;
use crate::base::RepoPath;
use crate::config::members::{Member, Requirement};
use crate::model::workspace::{Dependency, DependencyKind, Package, PackageId, Versioning};

/// Adds them to those that the configuration declares. Package managers allow cycles and a release
/// order does not, so an edge that would close one is left out, the weakest kind first.
pub(super) fn connect(packages: &mut [Package], manifests: &[Manifests]) {
    let mut edges = Providers::new(packages, manifests).edges();
    edges.sort_by_key(|(_, edge)| {
        DependencyKind::STRONGEST_FIRST.iter().position(|kind| *kind == edge.kind)
    });
    let leads_to_cycle = leading_to_cycles(packages, &edges);
    for (consumer, edge) in edges {
        let is_known = packages[consumer.0].providers.iter().any(|it| it.provider == edge.provider);
        let closes_cycle =
            || leads_to_cycle[edge.provider.0] && reaches(packages, edge.provider, consumer);
        if !is_known && !closes_cycle() {
            packages[consumer.0].providers.push(edge);
        }
    }
}

/// The packages by what a dependency may call them.
#[derive(Default)]
struct Providers<'a> {
    packages: &'a [Package],
    manifests: &'a [Manifests],
    by_folder: BTreeMap<&'a RepoPath, PackageId>,
    /// `manifestNames`, which hold in every ecosystem.
    by_configured_name: BTreeMap<&'a str, PackageId>,
    by_ecosystem_and_name: BTreeMap<(&'a str, &'a str), Vec<PackageId>>,
}

impl<'a> Providers<'a> {
    fn new(packages: &'a [Package], manifests: &'a [Manifests]) -> Self {
        let mut providers = Self { packages, manifests, ..Self::default() };
        for (at, (package, manifests)) in packages.iter().zip(manifests).enumerate() {
            let id = PackageId(at);
            providers.by_folder.entry(&package.dir).or_insert(id);
            let configured = package.manifest_names.iter().map(|name| (name.as_str(), id));
            providers.by_configured_name.extend(configured);
            for member in &manifests.all {
                let Some(name) = &member.name else { continue };
                let key = (member.ecosystem, name.as_str());
                providers.by_ecosystem_and_name.entry(key).or_default().push(id);
            }
        }
        providers
    }

    fn edges(&self) -> Vec<(PackageId, Dependency)> {
        let is_released = |id: PackageId| self.packages[id.0].versioning != Versioning::None;
        let mut edges = Vec::new();
        for (at, manifests) in self.manifests.iter().enumerate() {
            let Some((tool, _)) = manifests.own else { continue };
            let consumer = PackageId(at);
            for member in &manifests.all {
                for need in &member.needs {
                    let configured = self.by_configured_name.get(need.name.as_str()).copied();
                    let of_tool = || self.sibling(member, need).filter(|_| member.is_of(tool));
                    if let Some(provider) = configured.or_else(of_tool)
                        && provider != consumer
                        && (is_released(provider) || !is_released(consumer))
                    {
                        edges.push((consumer, Dependency { provider, kind: need.kind }));
                    }
                }
            }
        }
        edges
    }

    /// A name that several packages of an ecosystem have stands for none of them.
    fn sibling(&self, member: &'a Member, need: &'a Requirement) -> Option<PackageId> {
        if let Some(folder) = &need.folder {
            return self.by_folder.get(folder).copied();
        }
        match self.by_ecosystem_and_name.get(&(member.ecosystem, need.name.as_str()))?[..] {
            [id] => Some(id),
            _ => None,
        }
    }
}

/// For each package, whether it would lead to a cycle if all `edges` were added. Most lead to none,
/// and an edge to one of those needs no search.
fn leading_to_cycles(packages: &[Package], edges: &[(PackageId, Dependency)]) -> Vec<bool> {
    let consumers = (0..packages.len()).map(PackageId);
    let declared =
        consumers.flat_map(|id| packages[id.0].providers.iter().map(move |it| (id, *it)));
    let mut open_edges = vec![0_usize; packages.len()];
    let mut consumers = vec![Vec::new(); packages.len()];
    for (consumer, edge) in declared.chain(edges.iter().copied()) {
        open_edges[consumer.0] += 1;
        consumers[edge.provider.0].push(consumer.0);
    }
    let mut closed: Vec<_> = (0..packages.len()).filter(|at| open_edges[*at] == 0).collect();
    while let Some(provider) = closed.pop() {
        for &consumer in &consumers[provider] {
            open_edges[consumer] -= 1;
            if open_edges[consumer] == 0 {
                closed.push(consumer);
            }
        }
    }
    open_edges.into_iter().map(|count| count > 0).collect()
}

fn reaches(packages: &[Package], from: PackageId, to: PackageId) -> bool {
    let mut seen = BTreeSet::new();
    let mut unvisited = vec![from];
    while let Some(id) = unvisited.pop() {
        if id == to {
            return true;
        }
        let providers = packages[id.0].providers.iter().map(|edge| edge.provider);
        unvisited.extend(providers.filter(|provider| seen.insert(*provider)));
    }
    false
}

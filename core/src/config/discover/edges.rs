//! The edges that the manifests of discovered packages have.

use std::collections::{BTreeMap, BTreeSet};

use super::manifests::Manifests;
use crate::base::RepoPath;
use crate::config::members::{Member, Requirement};
use crate::formats::range::Reference;
use crate::model::workspace::{Dependency, DependencyKind, Package, PackageId, Versioning};

/// A dependency in a manifest of one package on another.
pub(super) struct Sibling<'a> {
    pub(super) consumer: PackageId,
    pub(super) provider: PackageId,
    pub(super) member: &'a Member,
    pub(super) need: &'a Requirement,
    /// Whether `manifestNames` says that it is.
    is_configured: bool,
}

/// The dependencies that mean a package of the workspace, and not an older release of it.
pub(super) fn siblings<'a>(packages: &[Package], manifests: &'a [Manifests]) -> Vec<Sibling<'a>> {
    let providers = Providers::new(packages, manifests);
    let mut siblings = Vec::new();
    for (at, own) in manifests.iter().enumerate() {
        for member in &own.all {
            for need in &member.needs {
                let configured = providers.configured_names.get(need.name.as_str()).copied();
                if let Some(provider) = configured.or_else(|| providers.sibling(member, need))
                    && provider.0 != at
                    && !means_older_release(need, member, &manifests[provider.0])
                {
                    let (consumer, is_configured) = (PackageId(at), configured.is_some());
                    siblings.push(Sibling { consumer, provider, member, need, is_configured });
                }
            }
        }
    }
    siblings
}

fn means_older_release(need: &Requirement, member: &Member, provider: &Manifests) -> bool {
    let Reference::Versions(range) = need.syntax.read(&need.range) else { return false };
    let theirs = provider.all.iter().filter(|it| it.ecosystem == member.ecosystem);
    let mut stated = theirs.filter_map(|it| it.version.as_ref());
    !need.is_link() && stated.any(|version| range.is_behind(&version.text))
}

/// Adds those of discovered packages to the edges that the configuration declares. Package managers allow cycles and a release
/// order does not, so an edge that would close one is left out, the weakest kind first.
pub(super) fn connect(packages: &mut [Package], manifests: &[Manifests], siblings: &[Sibling<'_>]) {
    let is_released = |id: PackageId| packages[id.0].versioning != Versioning::None;
    let is_edge = |it: &&Sibling<'_>| {
        let own = manifests[it.consumer.0].own.as_ref();
        own.is_some_and(|(tool, _)| it.is_configured || it.member.is_of(*tool))
            && (is_released(it.provider) || !is_released(it.consumer))
    };
    let edge =
        |it: &Sibling<'_>| (it.consumer, Dependency { provider: it.provider, kind: it.need.kind });
    let mut edges: Vec<_> = siblings.iter().filter(is_edge).map(edge).collect();
    edges.sort_by_key(|(_, edge)| {
        DependencyKind::STRONGEST_FIRST.iter().position(|kind| *kind == edge.kind)
    });
    let leads_to_cycle = leading_to_cycles(packages, &edges);
    for (consumer, edge) in edges {
        let is_known = packages[consumer.0].providers.iter().any(|it| it.provider == edge.provider);
        let closes_cycle =
            || leads_to_cycle[edge.provider.0] && reaches(packages, edge.provider, consumer);
        if is_known {
            continue;
        }
        if !closes_cycle() {
            packages[consumer.0].providers.push(edge);
        } else if edge.kind != DependencyKind::Dev {
            packages[consumer.0].stated.later_providers.push(edge.provider);
        }
    }
}

/// The packages by what a dependency may call them.
#[derive(Default)]
struct Providers<'a> {
    folders: BTreeMap<&'a RepoPath, PackageId>,
    /// `manifestNames`, which hold in every ecosystem.
    configured_names: BTreeMap<&'a str, PackageId>,
    /// By ecosystem and name.
    declared_names: BTreeMap<(&'a str, &'a str), Vec<PackageId>>,
}

impl<'a> Providers<'a> {
    fn new(packages: &'a [Package], manifests: &'a [Manifests]) -> Self {
        let mut providers = Self::default();
        for (at, (package, manifests)) in packages.iter().zip(manifests).enumerate() {
            let id = PackageId(at);
            providers.folders.entry(&package.dir).or_insert(id);
            let configured = package.manifest_names.iter().map(|name| (name.as_str(), id));
            providers.configured_names.extend(configured);
            for member in &manifests.all {
                let Some(name) = &member.name else { continue };
                let key = (member.ecosystem, name.as_str());
                providers.declared_names.entry(key).or_default().push(id);
            }
        }
        providers
    }

    /// A name that several packages of an ecosystem have stands for none of them.
    fn sibling(&self, member: &'a Member, need: &'a Requirement) -> Option<PackageId> {
        if let Some(folder) = &need.folder {
            return self.folders.get(folder).copied();
        }
        match self.declared_names.get(&(member.ecosystem, need.name.as_str()))?[..] {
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

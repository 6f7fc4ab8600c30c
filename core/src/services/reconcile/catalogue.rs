//! Which package a declaration in a manifest means.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use super::folder::{Folder, Scan};
use super::paths;
use crate::base::{PackageName, RepoPath};
use crate::formats::manifest::{Declaration, Document, Manifest, Role};
use crate::formats::range::{Reference, Syntax};
use crate::model::workspace::{Package, PackageId, ScanDepth, Workspace};
use crate::ports::Editing;
use crate::runtime::context::Context;
use crate::runtime::event::{Event, ManifestEvent, Place};

/// The packages by what manifests call them.
pub(crate) struct Catalogue {
    /// The names of `manifestNames`, which hold in every ecosystem.
    configured: BTreeMap<String, PackageId>,
    /// By name, then by ecosystem. A name that several packages hold equally is here with none.
    names: BTreeMap<String, BTreeMap<&'static str, Option<PackageId>>>,
    packages: BTreeMap<PackageName, PackageId>,
    folders: BTreeMap<RepoPath, PackageId>,
    /// The faults that have been reported. A file is read many times, and complained of once.
    reported: RefCell<BTreeSet<String>>,
}

/// A manifest of a package.
pub(crate) struct Source {
    pub(crate) document: Document,
    /// Whether it lies in the package's folder itself.
    pub(crate) is_root: bool,
    /// Its version, or the one that it inherits.
    pub(crate) version: Option<String>,
    /// The path of the manifest of its workspace, which may be its own.
    pub(super) home: Option<String>,
    /// The file that holds its version in its place.
    pub(super) version_file: Option<String>,
    /// Whether a lock file lies beside it.
    pub(super) has_lock: bool,
    pub(crate) needs: Vec<Need>,
    /// The entries that only say which version to take if something needs it.
    pub(super) managed: Vec<Need>,
}

/// A declaration, with what it inherits filled in.
#[derive(Clone)]
pub(crate) struct Need {
    pub(crate) declaration: Declaration,
    pub(super) ecosystem: &'static str,
    pub(super) syntax: Syntax,
    /// The manifest that holds its range.
    pub(super) file: String,
    /// Where its local path leads, from the root.
    pub(super) target: Option<String>,
}

/// The grounds on which a package holds a name, best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Root,
    Nested,
}

impl Catalogue {
    /// Reads the manifests of every package, and gives them too, by package.
    pub(crate) async fn load(
        context: Context<'_, dyn Editing>,
        workspace: &Workspace,
        depth: ScanDepth,
    ) -> (Self, Vec<Vec<Source>>) {
        let mut catalogue = Self {
            configured: BTreeMap::new(),
            names: BTreeMap::new(),
            packages: workspace.packages().map(|(id, it)| (it.name.clone(), id)).collect(),
            folders: workspace.packages().map(|(id, it)| (it.dir.clone(), id)).collect(),
            reported: RefCell::default(),
        };
        let (mut all, mut claims) = (Vec::new(), BTreeMap::<_, BTreeSet<_>>::new());
        for (id, package) in workspace.packages() {
            let sources = catalogue.read(context, workspace, id, depth).await;
            catalogue.configured.extend(package.manifest_names.iter().map(|it| (it.clone(), id)));
            for Source { document, is_root, .. } in sources.iter().filter(|it| it.is_about(package))
            {
                let Some(name) = &document.manifest().name else { continue };
                let name = spelling(document.ecosystem(), name);
                let rank = if *is_root { Rank::Root } else { Rank::Nested };
                claims.entry((name, document.ecosystem())).or_default().insert((rank, id));
            }
            all.push(sources);
        }
        for ((name, ecosystem), mut holders) in claims {
            let best = holders.pop_first();
            let is_contested = holders.first().map(|it| it.0) == best.map(|it| it.0);
            if is_contested && !catalogue.configured.contains_key(&name) {
                context.emit(Place::Run, Event::Manifest(ManifestEvent::Ambiguous(&name)));
            }
            let holder = best.filter(|_| !is_contested).map(|(_, id)| id);
            catalogue.names.entry(name).or_default().insert(ecosystem, holder);
        }
        (catalogue, all)
    }

    /// The manifests of one package as they are now. Those of a package inside it are not its own.
    pub(crate) async fn read(
        &self,
        context: Context<'_, dyn Editing>,
        workspace: &Workspace,
        id: PackageId,
        depth: ScanDepth,
    ) -> Vec<Source> {
        let package = &workspace[id];
        let folder = Folder { files: context.shell, root: &workspace.root };
        let scan = folder.scan(&package.dir, depth, &|path| self.is_package(path)).await;
        for fault in &scan.faults {
            if self.reported.borrow_mut().insert(fault.to_string()) {
                let event = Event::Manifest(ManifestEvent::Unreadable(fault));
                context.emit(Place::Package(&package.name), event);
            }
        }
        Source::all(folder, scan, &package.dir).await
    }

    pub(super) fn is_package(&self, folder: &str) -> bool {
        self.folders.contains_key(folder)
    }

    /// The package that the manifests of `ecosystem` call `name`.
    pub(super) fn named(&self, ecosystem: &str, name: &str) -> Option<PackageId> {
        self.configured
            .get(name)
            .copied()
            .or_else(|| *self.names.get(&spelling(ecosystem, name))?.get(ecosystem)?)
    }

    /// The one package that manifests of any ecosystem call `name`.
    pub(super) fn named_anywhere(&self, name: &str) -> Option<PackageId> {
        let stated = || {
            let mut holders =
                self.names.get(name).or_else(|| self.names.get(&spelling("nuget", name)))?.values();
            let first = *holders.next()?;
            first.filter(|_| holders.all(|other| *other == first))
        };
        self.configured.get(name).copied().or_else(stated)
    }

    /// The package that `need`, which is one of `consumer`'s, stands for.
    pub(crate) fn provider(
        &self,
        consumer: PackageId,
        need: &Need,
        by_last_part: bool,
    ) -> Option<PackageId> {
        self.meant_by(need, by_last_part).filter(|id| *id != consumer)
    }

    /// The package that `need` stands for, whoever has it.
    pub(super) fn meant_by(&self, need: &Need, by_last_part: bool) -> Option<PackageId> {
        let name = &need.declaration.name;
        // Gradle names a project by its path, as in `:libs:core`.
        let by_last_part = by_last_part || name.starts_with(':');
        let by_path = || self.containing(need.target.as_deref()?);
        let last_resort = || {
            let is_held = self
                .names
                .get(&spelling(need.ecosystem, name))
                .is_some_and(|by| by.contains_key(need.ecosystem));
            let is_open = by_last_part && !is_held;
            self.packages.get(paths::last_part(name)).copied().filter(|_| is_open)
        };
        self.named(need.ecosystem, name).or_else(by_path).or_else(last_resort)
    }

    /// The innermost package that holds `path`.
    pub(super) fn containing(&self, path: &str) -> Option<PackageId> {
        let above = path.rmatch_indices('/').map(|(at, _)| &path[..at]);
        [path].into_iter().chain(above).chain([""]).find_map(|it| self.folders.get(it)).copied()
    }
}

/// The spelling that `name` is looked up by. The names of .NET packages ignore case.
fn spelling(ecosystem: &str, name: &str) -> String {
    if ecosystem == "nuget" { name.to_lowercase() } else { name.to_owned() }
}

impl Source {
    /// The manifests of a `scan` of `dir`, each with what it takes from other files.
    pub(super) async fn all(folder: Folder<'_>, scan: Scan, dir: &RepoPath) -> Vec<Self> {
        let mut sources = Vec::new();
        for document in scan.documents {
            let outer = folder.workspaces_of(&document).await;
            let holders: Vec<_> =
                document.version_paths().iter().map(RepoPath::to_string).collect();
            let holder = folder.first_of(&holders, Manifest::has_version_to_write).await;
            let mut source = Self::new(document, &outer, dir);
            source.has_lock = scan.locked.contains(source.document.folder());
            if let Some(holder) = holder {
                source.version.clone_from(&holder.manifest().version);
                source.version_file = Some(holder.path().to_owned());
            }
            sources.push(source);
        }
        sources
    }

    fn new(document: Document, outer: &[Document], dir: &RepoPath) -> Self {
        let manifest = document.manifest();
        let homes = || outer.iter().chain(manifest.is_workspace.then_some(&document));
        let need = |declaration: &Declaration| {
            let is_it = |it: &&Declaration| {
                it.role == Role::Shared && document.is_same_name(&it.key, &declaration.key)
            };
            let mut homes = homes().filter(|_| declaration.role == Role::Inherited);
            let inherited =
                homes.find_map(|home| Some((home, home.manifest().entries.iter().find(is_it)?)));
            let (holder, stated) = inherited.unwrap_or((&document, declaration));
            let Declaration { kind, role, .. } = *declaration;
            let local_path = stated.local_path.as_deref();
            Need {
                declaration: Declaration { kind, role, ..stated.clone() },
                ecosystem: document.ecosystem(),
                syntax: document.syntax(),
                file: holder.path().to_owned(),
                target: local_path.and_then(|it| paths::resolve(holder.folder(), it)),
            }
        };
        let home =
            homes().find(|it| it.manifest().shared_version.is_some()).or_else(|| homes().next());
        let inherited = home.filter(|_| manifest.inherits_version);
        let inherited = inherited.and_then(|home| home.manifest().shared_version.as_ref());
        let managed = manifest.entries.iter().filter(|entry| entry.role == Role::Managed);
        Self {
            is_root: document.folder() == dir.as_str(),
            version: inherited.map(|span| span.text.clone()).or(manifest.version.clone()),
            home: home.map(|home| home.path().to_owned()),
            version_file: None,
            has_lock: false,
            needs: manifest.declarations().into_iter().map(need).collect(),
            managed: managed.map(need).collect(),
            document,
        }
    }

    /// Whether one of its entries leads the package manager to a folder for `name`.
    pub(super) fn links(&self, name: &str) -> bool {
        self.needs.iter().any(|need| need.declaration.name == name && need.is_link())
    }

    /// Whether `need`, which is one of another package's, asks only for older releases of this one.
    pub(crate) fn is_ahead_of(&self, need: &Need) -> bool {
        let Reference::Versions(range) = need.reference() else { return false };
        let is_same_kind = self.is_root && self.document.ecosystem() == need.ecosystem;
        is_same_kind
            && !need.is_link()
            && self.version.as_ref().is_some_and(|it| range.is_behind(it))
    }

    /// Whether its name and version are the package's. A Compose file that builds nothing may only
    /// start a database, whose tag is not the package's to write.
    pub(crate) fn is_about(&self, package: &Package) -> bool {
        let manifest = self.document.manifest();
        !manifest.is_name_a_guess
            || manifest.name.as_ref().is_some_and(|name| {
                package.manifest_names.contains(name)
                    || paths::last_part(name)
                        .eq_ignore_ascii_case(paths::last_part(package.name.as_str()))
            })
    }
}

impl Need {
    pub(crate) fn reference(&self) -> Reference<'_> {
        self.syntax.read(&self.declaration.range)
    }

    /// Whether it leads the package manager to a folder.
    pub(super) fn is_link(&self) -> bool {
        self.target.is_some() || self.declaration.range.starts_with("workspace:")
    }

    /// Whether the package manager fails unless the range admits the version in that folder.
    pub(super) fn is_bound(&self) -> bool {
        self.is_link() && matches!(self.syntax, Syntax::Npm | Syntax::Cargo)
    }

    /// Whether the published package gets the version that the provider's manifest has then.
    pub(super) fn is_filled_in(&self) -> bool {
        let is_project =
            self.declaration.range.is_empty() && matches!(self.ecosystem, "nuget" | "gradle");
        is_project || self.reference() == Reference::FilledIn
    }

    /// Whether `entry`, of the manifest that holds its range, is where that range stands.
    pub(super) fn is_at(&self, entry: &Declaration) -> bool {
        let own = &self.declaration;
        entry.name == own.name
            && match (own.role, entry.role) {
                (Role::Inherited, role) => role == Role::Shared && entry.key == own.key,
                (_, Role::Managed) => true,
                (role, other) => (role, own.kind, &own.range) == (other, entry.kind, &entry.range),
            }
    }
}

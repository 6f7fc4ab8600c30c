//! `dispat autowriter`: the same edits in the manifests of many packages.

use std::collections::BTreeSet;

use super::{Catalogue, ManifestSweep, Reconciler, Source, paths};
use crate::formats::manifest::{Edits, Effect, FileError, LinkEdit, RangeEdit, Role};
use crate::model::workspace::{Package, PackageId, RangePolicy, ScanDepth, Versioning};
use crate::planning::plan::Planned;
use crate::runtime::event::{ManifestEvent, Place};
use crate::runtime::turns::Tally;

const VERSION: &str = "{version}";

/// What to write in each package.
#[derive(Debug, Clone)]
pub struct Writing {
    /// The edits that were spelt out. `{version}` in one is the version of the package it is about.
    pub edits: Edits,
    /// Which manifests take them.
    pub depth: ScanDepth,
    /// How to write the range of every dependency that is a package, if at all.
    pub local_ranges: Option<RangePolicy>,
    /// What to do about the links of those dependencies, if anything.
    pub linking: Option<Linking>,
}

/// What becomes of the links to other packages.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Linking {
    /// They are set.
    Link,
    /// They are removed.
    Unlink,
}

/// What writing has come to.
#[derive(Debug, Clone, Default)]
pub struct WriteTotals {
    /// How the packages ended. One without a manifest has not run.
    pub tally: Tally,
    /// The edits that changed a file.
    pub applied: usize,
    /// Those whose target has no literal.
    pub skipped: usize,
    /// Those that a file had no target for.
    pub missing: usize,
    /// The names in the edits that were spelt out, and that no manifest has a target for.
    pub unmatched: Vec<String>,
}

impl ManifestSweep<'_> {
    /// Writes in every covered package. It gives nothing if no edit is left to make, and a fault, before
    /// anything is written, if a version is asked for that does not exist.
    pub async fn write(self, writing: &Writing) -> Result<Option<WriteTotals>, FileError> {
        let reconciler = &self.reconciler();
        let catalogue = &reconciler.index().await.catalogue;
        let stated = &self.settle(reconciler, catalogue, &writing.edits)?;
        if stated.is_empty() && writing.local_ranges.is_none() && writing.linking.is_none() {
            return Ok(None);
        }
        let mut totals = WriteTotals::default();
        let mut unmatched: BTreeSet<_> =
            (stated.ranges.iter().map(|it| (Some(it.kind), it.name.clone())))
                .chain(stated.links.iter().map(|it| (None, it.name.clone())))
                .collect();
        let visit = async |planned: &Planned, place: Place<'_>| {
            let sources = catalogue
                .read(reconciler.context, self.turns.workspace, planned.id, writing.depth)
                .await;
            if writing.linking.is_some() && sources.iter().any(|it| it.document.format() == "npm") {
                reconciler.emit(place, ManifestEvent::NpmNotLinked);
            }
            let mut prepared = Vec::new();
            for source in &sources {
                let deriver =
                    Deriver { sweep: self, reconciler, catalogue, writing, planned, source };
                let mut document = source.document.clone();
                prepared.push((deriver.edits(stated).apply(&mut document)?, document));
            }
            for (written, document) in &prepared {
                reconciler.folder().store(document).await?;
                reconciler.emit(place, ManifestEvent::Edited(document.path(), written));
                if written.is_change() {
                    reconciler.claim(planned.id, document.path()).await;
                    reconciler.mark_unsynced(planned.id);
                }
                totals.applied += written.count(Effect::Applied);
                totals.skipped += written.count(Effect::Skipped);
                totals.missing += written.count(Effect::Missing);
                let ranges =
                    written.ranges.iter().map(|(effect, it)| (effect, Some(it.kind), &it.name));
                let links = written.links.iter().map(|(effect, it)| (effect, None, &it.name));
                for (_, kind, name) in ranges.chain(links).filter(|it| *it.0 != Effect::Missing) {
                    unmatched.remove(&(kind, name.clone()));
                }
            }
            Ok(!sources.is_empty())
        };
        let tally = self.each(reconciler, "autowriter", visit).await;
        let unmatched = unmatched.into_iter().map(|(_, name)| name).collect();
        Ok(Some(WriteTotals { tally, unmatched, ..totals }))
    }

    /// `edits` with the providers' versions filled in, and without those that `only_updated` drops.
    fn settle(
        self,
        reconciler: &Reconciler<'_>,
        catalogue: &Catalogue,
        edits: &Edits,
    ) -> Result<Edits, FileError> {
        let package = |name: &str| {
            let mut packages = self.turns.workspace.packages();
            let by_own_name = packages.find(|(_, it)| it.name.as_str().eq_ignore_ascii_case(name));
            catalogue.named_anywhere(name).or(by_own_name.map(|(id, _)| id))
        };
        let is_kept = |name: &str| {
            !self.only_updated || package(name).is_some_and(|id| self.takes_up(reconciler, id))
        };
        let mut settled = edits.clone();
        let templates = settled.ranges.iter_mut().filter(|it| it.range.contains(VERSION));
        for RangeEdit { name, range, .. } in templates {
            let fault = |cause| {
                FileError::new(format_args!("--set {name:?} asks for {VERSION}, and {cause}"))
            };
            let id = package(name).ok_or_else(|| fault("names no package in this workspace"))?;
            if !is_versioned(&self.turns.workspace[id], reconciler.planned[&id]) {
                return Err(fault(
                    "names a package with versioning \"none\", or a private one without a release, which carries no version",
                ));
            }
            *range = range.replace(VERSION, &reconciler.planned[&id].final_version().to_string());
        }
        settled.ranges.retain(|edit| is_kept(&edit.name));
        settled.links.retain(|edit| is_kept(&edit.name));
        Ok(settled)
    }
}

/// Works out the edits of one manifest.
struct Deriver<'a> {
    sweep: ManifestSweep<'a>,
    reconciler: &'a Reconciler<'a>,
    catalogue: &'a Catalogue,
    writing: &'a Writing,
    planned: &'a Planned,
    source: &'a Source,
}

impl Deriver<'_> {
    fn edits(&self, stated: &Edits) -> Edits {
        let (mut edits, document) = (stated.clone(), &self.source.document);
        edits.version = edits.version.and_then(|version| self.own_version(&version));
        let is_taken_up = |id: &PackageId| self.sweep.takes_up(self.reconciler, *id);
        for need in &self.source.needs {
            let (kind, name) = (need.declaration.kind, &need.declaration.name);
            let provider = self.catalogue.provider(self.planned.id, need, false);
            let Some(provider) = provider.filter(is_taken_up) else { continue };
            if let Some(policy) = &self.writing.local_ranges
                && let Some(version) = self.reconciler.end_version(provider, false)
                && !stated.ranges.iter().any(|edit| document.is_same_name(&edit.name, name))
            {
                let edit =
                    RangeEdit { kind, name: name.clone(), range: document.range(policy, version) };
                edits.ranges.extend(Some(edit).filter(|edit| !edits.ranges.contains(edit)));
            }
            self.link(&mut edits, name, provider);
        }
        // Go ignores the links of a dependency, so the module that builds must link those too.
        for entry in document.manifest().entries.iter().filter(|it| it.role == Role::Indirect) {
            let provider = self.catalogue.named(document.ecosystem(), &entry.name);
            if let Some(provider) = provider.filter(|id| *id != self.planned.id && is_taken_up(id))
            {
                self.link(&mut edits, &entry.name, provider);
            }
        }
        edits
    }

    fn own_version(&self, template: &str) -> Option<String> {
        let package = &self.sweep.turns.workspace[self.planned.id];
        let has_none = template.contains(VERSION) && !is_versioned(package, self.planned);
        (self.source.is_root && self.source.is_about(package) && !has_none)
            .then(|| template.replace(VERSION, &self.planned.final_version().to_string()))
    }

    fn link(&self, edits: &mut Edits, name: &str, provider: PackageId) {
        let document = &self.source.document;
        let is_it = |other: &str| document.is_same_name(other, name);
        if document.format() == "npm" || edits.links.iter().any(|it| is_it(&it.name)) {
            return;
        }
        let is_linked = document.manifest().links.iter().any(|it| is_it(&it.name));
        let path = match self.writing.linking {
            Some(Linking::Link) => {
                let way = paths::between(
                    document.folder(),
                    self.sweep.turns.workspace[provider].dir.as_str(),
                );
                Some(if way.split('/').next() == Some("..") { way } else { format!("./{way}") })
            }
            Some(Linking::Unlink) if is_linked => None,
            _ => return,
        };
        edits.links.push(LinkEdit { name: name.to_owned(), path });
    }
}

/// Whether `{version}` can stand for a version of `package`.
fn is_versioned(package: &Package, planned: &Planned) -> bool {
    let has_release = planned.baseline.is_some() || planned.base_is_initial;
    package.versioning != Versioning::None && (has_release || !package.stated.is_private)
}

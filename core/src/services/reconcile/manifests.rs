//! Writing a package's version and its providers' versions into its manifests.

use super::batch::{Batch, Draft};
use super::catalogue::Need;
use super::{Index, Reconciler, Source, Turn, names, paths};
use crate::base::{Version, glob};
use crate::formats::manifest::{Effect, FileError};
use crate::model::workspace::{PackageId, ScanDepth};
use crate::runtime::event::ManifestEvent;

impl Reconciler<'_> {
    pub(super) async fn reconcile_manifests(
        &self,
        index: &mut Index,
        turn: Turn<'_>,
        depth: ScanDepth,
    ) -> Result<(), FileError> {
        let (id, policy) = (turn.planned.id, turn.policy);
        let sources = index.catalogue.read(self.context, self.workspace, id, depth).await;
        let mut batch = Batch::new(self.folder(), &sources);
        for need in sources.iter().flat_map(|source| &source.needs) {
            let declared = &need.declaration;
            let is_admitted = (policy.kinds.is_empty() || policy.kinds.contains(&declared.kind))
                && (policy.matching.is_empty()
                    || policy.matching.iter().any(|it| glob::matches(it, &declared.range)));
            if is_admitted
                && let Some(provider) = index.catalogue.provider(id, need, policy.matches_last_part)
                && let Some(version) = self.version_for(turn, provider)
            {
                if self.is_updated(turn, provider) {
                    self.note(id, |notes| notes.in_manifests.insert(provider));
                }
                self.write_range(&mut batch, turn, need, provider, version).await?;
            }
        }
        for source in sources.iter().filter(|source| source.is_root && policy.writes_version) {
            self.write_version(&mut batch, index, turn, source).await?;
        }
        self.store(&batch, index, turn).await?;
        // Another member may have written what this one inherits.
        let paths = sources
            .iter()
            .flat_map(|it| it.home.as_deref().into_iter().chain([it.document.path()]));
        for path in paths {
            if index.members.rewritten.contains(path) {
                self.mark_unsynced(id);
            }
            self.claim(id, path).await;
        }
        Ok(())
    }

    /// `match` is not asked again: it would now see the range that the first turn wrote.
    pub(super) async fn retreat_manifests(
        &self,
        index: &mut Index,
        turn: Turn<'_>,
        depth: ScanDepth,
    ) -> Result<(), FileError> {
        let id = turn.planned.id;
        let taken = self.note(id, |notes| notes.in_manifests.clone());
        let sources = index.catalogue.read(self.context, self.workspace, id, depth).await;
        let mut batch = Batch::new(self.folder(), &sources);
        for need in sources.iter().flat_map(|source| &source.needs) {
            if let Some(provider) =
                index.catalogue.provider(id, need, turn.policy.matches_last_part)
                && taken.contains(&provider)
                && (turn.has_fallen)(provider)
                && names(&need.declaration.range, &self.planned[&provider].next)
                && let Some(version) = self.version_for(turn, provider)
            {
                self.write_range(&mut batch, turn, need, provider, version).await?;
            }
        }
        self.store(&batch, index, turn).await
    }

    async fn write_range(
        &self,
        batch: &mut Batch<'_>,
        turn: Turn<'_>,
        need: &Need,
        provider: PackageId,
        version: &Version,
    ) -> Result<(), FileError> {
        let draft = batch.draft(&need.file).await?;
        let range = draft.document.range(&turn.policy.range, version);
        if draft.document.set_ranges(&range, |entry| need.is_at(entry))? == Effect::Applied {
            draft.ranges += 1;
            let change = format!("{} -> {range}", need.declaration.range);
            self.remark(turn, provider, version, Some((&self.shown(turn, &need.file), &change)));
        }
        Ok(())
    }

    async fn write_version(
        &self,
        batch: &mut Batch<'_>,
        index: &Index,
        turn: Turn<'_>,
        source: &Source,
    ) -> Result<(), FileError> {
        let (planned, path) = (turn.planned, source.document.path());
        let (baseline, next) = (planned.previous(), planned.next.to_string());
        let drifted =
            source.version.as_deref().filter(|it| *it != baseline.to_string() && *it != next);
        if drifted.is_some() && !source.is_about(&self.workspace[planned.id]) {
            return Ok(());
        }
        let inherits = source.document.manifest().inherits_version;
        let draft = match &source.home {
            Some(home) if inherits => {
                self.check_heirs(&index.members, planned, home)?;
                batch.draft(home).await?
            }
            None if inherits => {
                let cause =
                    "it inherits its version, and no readable workspace manifest lies above it";
                return Err(FileError::new(cause).of(path));
            }
            _ => batch.draft(path).await?,
        };
        let document = &mut draft.document;
        let effect =
            if inherits { document.set_shared_version(&next) } else { document.set_version(&next) };
        if effect? != Effect::Applied {
            return Ok(());
        }
        draft.version_written = true;
        if let Some(found) = drifted {
            let manifest = &self.shown(turn, draft.document.path());
            self.emit(turn.place, ManifestEvent::Drifted { manifest, found, baseline });
        }
        match &source.home {
            Some(home) => self.follow(batch, index, planned, home, inherits).await,
            None => Ok(()),
        }
    }

    async fn store(
        &self,
        batch: &Batch<'_>,
        index: &mut Index,
        turn: Turn<'_>,
    ) -> Result<(), FileError> {
        for draft in batch.changed() {
            let Draft { ref document, ranges, version_written } = *draft;
            let path = document.path();
            self.folder().store(document).await?;
            self.mark_unsynced(turn.planned.id);
            let manifest = &self.shown(turn, path);
            self.emit(turn.place, ManifestEvent::Reconciled { manifest, ranges, version_written });
            index.members.rewritten.insert(path.to_owned());
            self.claim(turn.planned.id, path).await;
        }
        Ok(())
    }

    /// `path` as the package of `turn` sees it.
    pub(super) fn shown(&self, turn: Turn<'_>, path: &str) -> String {
        paths::between(self.workspace[turn.planned.id].dir.as_str(), path)
    }
}

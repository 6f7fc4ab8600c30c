//! Writing a package's version and its providers' versions into its manifests.

use super::batch::{Batch, Draft};
use super::catalogue::Need;
use super::ranges::{is_selected, needs_planned};
use super::{Index, Reconciler, Source, Turn, paths};
use crate::base::read_stated;
use crate::formats::manifest::{Effect, FileError};
use crate::formats::range::Syntax;
use crate::model::workspace::{PackageId, ScanDepth};
use crate::planning::plan::{Planned, State};
use crate::runtime::event::ManifestEvent;

impl Reconciler<'_> {
    pub(super) async fn reconcile_manifests(
        &self,
        index: &mut Index,
        turn: Turn<'_>,
        depth: ScanDepth,
    ) -> Result<(), FileError> {
        let (id, policy) = (turn.planned.id, turn.policy);
        if !turn.only_updated {
            let providers = self.workspace.providers_of(id, |_| true).into_iter();
            for provider in providers.filter(|it| !self.planned[it].is_releasing()) {
                self.restore_release(index, turn, provider).await?;
            }
        }
        let sources = index.catalogue.read(self.context, self.workspace, id, depth).await;
        let mut batch = Batch::new(self.folder(), &sources);
        for (source, need) in needs_of(&sources) {
            if is_selected(policy, need.declaration.kind, index.original(need))
                && let Some(provider) = index.catalogue.provider(id, need, policy.matches_last_part)
            {
                self.write_range(&mut batch, index, turn, (source, need), provider).await?;
            }
        }
        for source in sources.iter().filter(|source| source.is_root && policy.writes_version) {
            self.write_version(&mut batch, index, turn, turn.planned, source).await?;
        }
        self.store(&batch, index, turn).await?;
        // Another member may have written what this one inherits.
        let paths = sources.iter().flat_map(|it| {
            it.home.iter().chain(&it.version_file).map(String::as_str).chain([it.document.path()])
        });
        for path in paths {
            if index.members.rewritten.contains(path) {
                self.mark_unsynced(id);
            }
            self.claim(id, path).await;
        }
        Ok(())
    }

    /// Gives the manifests of `provider` the version of its last release, if they are behind that. A
    /// package manager takes the number from there.
    pub(super) async fn restore_release(
        &self,
        index: &mut Index,
        turn: Turn<'_>,
        provider: PackageId,
    ) -> Result<(), FileError> {
        let (package, planned) = (&self.workspace[provider], self.planned[&provider]);
        let writes = package
            .auto_version
            .as_ref()
            .is_some_and(|it| it.writes_version && it.manifests.is_some());
        let Some(published) = planned.published.as_ref().filter(|_| writes) else { return Ok(()) };
        let is_behind = |text: &String| read_stated(text).is_some_and(|stated| stated < *published);
        let mut stated =
            index.stated.range((provider, "")..).take_while(|((id, _), _)| *id == provider);
        if package.repository != self.workspace[turn.planned.id].repository
            || !stated.any(|(_, text)| is_behind(text))
        {
            return Ok(());
        }
        let sources =
            index.catalogue.read(self.context, self.workspace, provider, ScanDepth::Root).await;
        let mut batch = Batch::new(self.folder(), &sources);
        let released = Planned { state: State::Unchanged, ..planned.as_it_stands() };
        for source in sources.iter().filter(|it| it.version.as_ref().is_some_and(is_behind)) {
            let home = source.home.as_ref().filter(|_| source.document.manifest().inherits_version);
            // The release of another heir writes the version that they share.
            if home.is_none_or(|home| self.check_heirs(&index.members, &released, home).is_ok()) {
                self.write_version(&mut batch, index, turn, &released, source).await?;
            }
        }
        self.store(&batch, index, turn).await
    }

    /// `match` is not asked again: it has let through whatever the first turn wrote.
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
        for (source, need) in needs_of(&sources) {
            if let Some(provider) =
                index.catalogue.provider(id, need, turn.policy.matches_last_part)
                && taken.contains(&provider)
                && (turn.has_fallen)(provider)
                && needs_planned(need.syntax, &need.declaration.range, self.planned[&provider])
            {
                self.write_range(&mut batch, index, turn, (source, need), provider).await?;
            }
        }
        self.store(&batch, index, turn).await
    }

    async fn write_range(
        &self,
        batch: &mut Batch<'_>,
        index: &mut Index,
        turn: Turn<'_>,
        (source, need): (&Source, &Need),
        provider: PackageId,
    ) -> Result<(), FileError> {
        let Some(version) = self.version_for(turn, provider) else { return Ok(()) };
        let Some(range) = self.range_for(index, turn, (source, need), (provider, version)) else {
            return Ok(());
        };
        if self.is_updated(turn, provider) {
            self.note(turn.planned.id, |notes| notes.in_manifests.insert(provider));
        }
        let draft = batch.draft(&need.file).await?;
        if draft.document.set_ranges(&range, |entry| need.is_at(entry))? == Effect::Applied {
            draft.ranges += 1;
            let change = format!("{} -> {range}", index.original(need));
            self.remark(turn, provider, version, Some((&self.shown(turn, &need.file), &change)));
            index.note_moved(need, &range);
        }
        Ok(())
    }

    /// Writes the version of `planned` for `source`, which is one of that package's manifests.
    async fn write_version(
        &self,
        batch: &mut Batch<'_>,
        index: &mut Index,
        turn: Turn<'_>,
        planned: &Planned,
        source: &Source,
    ) -> Result<(), FileError> {
        let path = source.document.path();
        let (baseline, next) = (planned.previous(), planned.next.to_string());
        let drifted =
            source.version.as_deref().filter(|it| *it != baseline.to_string() && *it != next);
        if drifted.is_some() && !source.is_about(&self.workspace[planned.id]) {
            return Ok(());
        }
        let inherits = source.document.manifest().inherits_version;
        let draft = match &source.home {
            Some(home) if inherits && source.version.is_some() => {
                self.check_heirs(&index.members, planned, home)?;
                batch.draft(home).await?
            }
            None if inherits && source.document.syntax() == Syntax::Cargo => {
                let cause =
                    "it inherits its version, and no readable workspace manifest lies above it";
                return Err(FileError::new(cause).of(path));
            }
            _ => batch.draft(source.version_file.as_deref().unwrap_or(path)).await?,
        };
        let document = &mut draft.document;
        let effect =
            if inherits { document.set_shared_version(&next) } else { document.set_version(&next) };
        if effect? != Effect::Applied {
            return Ok(());
        }
        draft.version_written = true;
        let proposed = self.workspace[planned.id].stated.proposed.as_ref().map(|it| &it.version);
        if let Some(found) =
            drifted.filter(|it| proposed.is_none() || read_stated(it).as_ref() != proposed)
        {
            let manifest = &self.shown(turn, draft.document.path());
            self.emit(turn.place, ManifestEvent::Drifted { manifest, found, baseline });
        }
        self.follow(batch, index, planned, source).await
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

fn needs_of(sources: &[Source]) -> impl Iterator<Item = (&Source, &Need)> {
    sources.iter().flat_map(|source| source.needs.iter().map(move |need| (source, need)))
}

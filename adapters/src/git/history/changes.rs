//! The paths that commits change, named as the checkout names them.

use std::collections::BTreeMap;

use dispat_core::base::RepoPath;
use dispat_core::model::history::{ChangedPaths, CommitIndex};
use dispat_core::model::workspace::PackageId;
use dispat_core::planning::folder_history::{
    FolderHistory, FolderTracker, InheritedValues, Probe, SharedFile,
};
use gix::ObjectId;

use super::folders::Folders;
use super::outline::{Descent, Outline};
use super::reader::{Found, Reader, Step, TopTrees};
use crate::git::local::LocalError;

/// What the trees of some commits say.
#[derive(Debug, Default)]
pub(super) struct Changes {
    /// The paths of each commit.
    pub(super) paths: Vec<ChangedPaths>,
    /// Each new package with the last commit before its folder.
    pub(super) new_packages: Vec<(CommitIndex, PackageId)>,
}

/// The commits of one repository that are to be compared with their first parents.
pub(super) struct Comparison {
    /// In ascending order, each with its top trees.
    pub(super) commits: Vec<(CommitIndex, Step)>,
    pub(super) trees: TopTrees,
    pub(super) outline: Outline,
    pub(super) tracker: FolderTracker,
    /// Each with its path from the top of the work tree.
    pub(super) shared: Vec<(SharedFile, RepoPath)>,
}

/// All that the first pass reads at one commit.
#[derive(Default)]
struct Job<'a> {
    step: Option<Step>,
    probes: Vec<&'a Probe>,
}

impl Comparison {
    pub(super) fn run(&self, reader: &mut Reader) -> Result<Changes, LocalError> {
        let named_early = self.named_early(reader)?;
        let may_reach_new_packages = self.tracker.unreleased().may_reach_new_packages;
        if self.commits.is_empty() && named_early.is_empty() && !may_reach_new_packages {
            return Ok(Changes::default());
        }
        let (mut paths, followed) = self.assume_no_moves(reader)?;
        let mut folders = Folders { reader, trees: &self.trees };
        let folder_history = self.tracker.walk(&followed, &named_early, &mut folders)?;
        // This looks for the shared files by today's paths, so it comes before any are replaced.
        let inherited = self.inherited(reader, &folder_history, &paths)?;

        let has_moves = |at: &usize| folder_history.places(self.commits[*at].0).has_moves();
        let before_moves: Vec<usize> = (0..paths.len()).filter(has_moves).collect();
        let renamed = reader.in_parallel(&before_moves, |reader, at| {
            let (commit, step) = self.commits[*at];
            let (places, files) = (folder_history.places(commit), reader.files(step)?);
            Ok(files.iter().flat_map(|file| places.paths_today(&file.path)).collect())
        })?;
        for (at, renamed) in before_moves.into_iter().zip(renamed) {
            paths[at] = renamed;
        }
        for (at, path) in inherited {
            paths[at].push(path);
        }
        Ok(Changes { paths, new_packages: folder_history.new_packages })
    }

    /// The packages that a commit names which does not have their folder.
    fn named_early(&self, reader: &mut Reader) -> Result<Vec<PackageId>, LocalError> {
        let mut packages = Vec::new();
        for probe in self.tracker.probes() {
            if let Some(commit) = probe.first_named
                && matches!(reader.find(self.trees.of(commit), &probe.folder)?, Found::Nothing)
            {
                packages.push(probe.package);
            }
        }
        Ok(packages)
    }

    /// The paths of each commit if no package has moved, and the packages that may have.
    ///
    /// One pass finds both, because unpacking an old tree is the costly part of either.
    fn assume_no_moves(
        &self,
        reader: &mut Reader,
    ) -> Result<(Vec<ChangedPaths>, Vec<PackageId>), LocalError> {
        let mut jobs: BTreeMap<Option<CommitIndex>, Job> = BTreeMap::new();
        for (commit, step) in &self.commits {
            jobs.entry(Some(*commit)).or_default().step = Some(*step);
        }
        for probe in self.tracker.probes() {
            jobs.entry(probe.release).or_default().probes.push(probe);
        }
        let jobs: Vec<Job> = jobs.into_values().collect();
        let at_head = Folders { reader, trees: &self.trees }.at_head(self.tracker.today())?;
        let done = reader.in_parallel(&jobs, |reader, job| {
            let paths = job.step.map(|step| self.paths(reader, step)).transpose()?;
            let (mut folders, mut followed) = (Folders { reader, trees: &self.trees }, Vec::new());
            for probe in &job.probes {
                if let Some(now) = at_head.get(&probe.package)
                    && folders.is_in_doubt(probe, *now)?
                {
                    followed.push(probe.package);
                }
            }
            Ok((paths, followed))
        })?;
        let (paths, followed): (Vec<_>, Vec<_>) = done.into_iter().unzip();
        Ok((paths.into_iter().flatten().collect(), followed.concat()))
    }

    fn paths(&self, reader: &mut Reader, step: Step) -> Result<ChangedPaths, LocalError> {
        let (outline, mut folders, mut files) = (&self.outline, Vec::new(), Vec::new());
        let enter = |folder: &str, _| {
            let descent = outline.descent(folder);
            if descent == Descent::Stop {
                folders.extend(outline.in_workspace(folder));
            }
            descent == Descent::Enter
        };
        reader.compare(step, enter, |file| files.extend(outline.in_workspace(&file.path)))?;
        files.append(&mut folders);
        Ok(files)
    }

    /// The paths that stand for changed inherited entries, each with its commit's place in `paths`.
    fn inherited(
        &self,
        reader: &mut Reader,
        folder_history: &FolderHistory,
        paths: &[ChangedPaths],
    ) -> Result<Vec<(usize, RepoPath)>, LocalError> {
        let mut found = Vec::new();
        for (file, path) in &self.shared {
            let mut versions = Versions { file: file.clone(), path, parsed: BTreeMap::new() };
            for (at, &(commit, step)) in self.commits.iter().enumerate() {
                let is_reached = |heir: PackageId| {
                    self.tracker.unreleased().contains(commit, heir)
                        && !folder_history.lacks(commit, heir)
                };
                if paths[at].contains(&file.path) && file.heirs().any(is_reached) {
                    let changed = versions.changed(reader, step)?.into_iter();
                    found.extend(changed.filter(|it| is_reached(it.0)).map(|(_, path)| (at, path)));
                }
            }
        }
        Ok(found)
    }
}

/// The versions of one shared file. Each is parsed once.
struct Versions<'a> {
    file: SharedFile,
    /// The file's path from the top of the work tree.
    path: &'a RepoPath,
    /// By blob. `None` is for a commit without the file.
    parsed: BTreeMap<Option<ObjectId>, InheritedValues>,
}

impl Versions<'_> {
    /// The heirs of the entries that differ between two top trees, each with its changed path.
    fn changed(
        &mut self,
        reader: &mut Reader,
        trees: Step,
    ) -> Result<BTreeMap<PackageId, RepoPath>, LocalError> {
        let old = self.parse(reader, trees.old)?;
        let new = self.parse(reader, trees.new)?;
        Ok(self.file.changed(&self.parsed[&old], &self.parsed[&new]))
    }

    /// Parses the version in `tree` unless that is done, and returns its key in `parsed`.
    fn parse(
        &mut self,
        reader: &mut Reader,
        tree: Option<ObjectId>,
    ) -> Result<Option<ObjectId>, LocalError> {
        let blob = match tree.map(|tree| reader.find(tree, self.path)).transpose()? {
            Some(Found::File(blob)) => Some(blob),
            _ => None,
        };
        if !self.parsed.contains_key(&blob) {
            let content = blob.map(|blob| reader.blob(blob)).transpose()?.flatten();
            self.parsed.insert(blob, self.file.read(&content.unwrap_or_default()));
        }
        Ok(blob)
    }
}

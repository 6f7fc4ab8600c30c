//! The configuration while it is being worked out.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};

use crate::base::{Bump, RepoPath, TagName, Version};
use crate::config::members::{Member, Reader, Tool, package_names};
use crate::formats::markup::Result;
use crate::model::workspace::BelowOne;

#[derive(Default)]
pub(super) struct Draft {
    pub(super) packages: Vec<Candidate>,
    /// Keys of the root file that concern no single package.
    pub(super) settings: Map<String, Value>,
    /// The `versioning` of each group.
    pub(super) groups: BTreeMap<String, &'static str>,
    /// The tag format of an old tool that has given the whole repository one version.
    pub(super) whole_repository: Option<String>,
    /// Whether that tool has published the package at the top and no other.
    pub(super) publishes_only_root: bool,
    /// Whether the upload of some package is left to GitHub's workflows, which its tag has to start.
    pub(super) has_tag_workflows: bool,
    /// Whether the old tool has released through a pull request.
    pub(super) is_reviewed: bool,
    /// Keys for the space of a tool, which also hold for the packages that are added later.
    pub(super) spaces: BTreeMap<Tool, Map<String, Value>>,
    /// The packages that were found and not taken, each with its tool.
    pub(super) skipped_folders: Vec<(RepoPath, Tool)>,
    pub(super) not_taken_over: Vec<String>,
}

/// A package, and the settings that it needs.
#[derive(Clone, Default)]
pub(super) struct Candidate {
    pub(super) name: String,
    pub(super) dir: RepoPath,
    pub(super) tool: Option<Tool>,
    pub(super) member: Member,
    /// Whether `discover` finds it. Any other needs an entry with a path.
    pub(super) is_listed: bool,
    pub(super) is_released: bool,
    /// First that of the old tool, if it has one, and in the end the one that is written.
    pub(super) tag_format: Option<String>,
    pub(super) last_tag: Option<TagName>,
    pub(super) group: Option<String>,
    pub(super) below_one: BelowOne,
    pub(super) start: Start,
    /// Further keys of its entry.
    pub(super) settings: Map<String, Value>,
}

/// Where a package without a stable tag starts.
#[derive(Clone, Default, PartialEq)]
pub(super) enum Start {
    /// Above its manifest's version, which may have been published.
    #[default]
    AfterManifest,
    /// Above this version.
    After(Version),
    /// It needs no entry in `initials`.
    Unstated,
}

impl Candidate {
    fn new(dir: RepoPath, tool: Option<Tool>, member: Member, is_listed: bool) -> Self {
        // Cargo takes 0.y.z to be compatible with all of 0.y.
        let feature = (tool == Some(Tool::Cargo)).then_some(Bump::Patch);
        let below_one = BelowOne { breaking: Some(Bump::Minor), feature };
        Self { dir, tool, member, is_listed, is_released: true, below_one, ..Self::default() }
    }

    pub(super) fn is_root(&self) -> bool {
        self.dir.as_str().is_empty()
    }

    /// The manifests in its folder that another tool would publish.
    pub(super) fn other_manifests(&self, reader: &Reader<'_>) -> Vec<String> {
        let is_other = |it: &Member| {
            self.tool.is_some_and(|own| !it.is_of(own))
                && Tool::NAMES.iter().any(|(_, tool)| it.is_of(*tool))
        };
        let files = reader.file_names(&self.dir).unwrap_or_default();
        let others = Member::all_in(reader, &self.dir, &files).into_iter().filter(is_other);
        let public = others.filter(|it| self.is_released && it.name.is_some() && !it.is_private);
        public.map(|it| it.file.to_string()).collect()
    }

    pub(super) fn is_public(&self) -> bool {
        self.is_released && !self.member.is_private
    }
}

impl Draft {
    /// The packages of the tools that start at the top. Those in the folders directly below are taken
    /// if the top has nothing to publish, or if they have had releases.
    pub(super) fn find(
        reader: &Reader<'_>,
        has_release: &dyn Fn(&Candidate) -> bool,
    ) -> Result<Self> {
        let top = RepoPath::default();
        let at_top = tools_starting_in(reader, &top)?.into_iter();
        let mut lists = at_top.map(|tool| listed_by(reader, tool)).collect::<Result<Vec<_>>>()?;
        lists.retain(|list| !list.is_empty());
        let of_top = lists.len();
        let has_public = lists.iter().flatten().any(Candidate::is_public);

        let mut below = BTreeSet::from([Tool::Go]);
        for dir in reader.source_folders(&top)? {
            // These folders may hold anything, samples of broken manifests too.
            below.extend(tools_starting_in(reader, &dir).unwrap_or_default());
        }
        let mut draft = Self::default();
        for tool in below {
            // Folders side by side may each have their own tool for `package.json`.
            let rivals =
                if tool.manifest() == Tool::Npm.manifest() { &lists[..of_top] } else { &lists };
            if rivals.iter().flatten().any(|it| it.member.is_of(tool)) {
                continue;
            }
            let list = match listed_by(reader, tool) {
                Err(_) if has_public => continue,
                list => list?,
            };
            if !has_public || list.iter().any(has_release) {
                lists.push(list);
            } else {
                let public = list.into_iter().filter(Candidate::is_public);
                draft.skipped_folders.extend(public.map(|package| (package.dir, tool)));
            }
        }

        if lists.iter().any(|list| is_published(list)) {
            let is_released =
                |list: &[Candidate]| list.iter().any(|it| !it.is_root() && has_release(it));
            lists.retain(|list| is_published(list) || is_released(list));
        }
        for package in lists.into_iter().flatten() {
            if draft.packages.iter().all(|other| other.dir != package.dir) {
                draft.packages.push(package);
            }
        }
        draft.name_packages();
        Ok(draft)
    }

    /// Whether some package lies below the top.
    pub(super) fn has_members(&self) -> bool {
        self.packages.iter().any(|package| !package.is_root())
    }

    /// Whether a release uploads `package`.
    pub(super) fn publishes(&self, package: &Candidate) -> bool {
        let space =
            package.tool.and_then(|tool| self.spaces.get(&tool)).filter(|_| package.is_listed);
        let mut levels =
            [Some(&package.settings), space, Some(&self.settings)].into_iter().flatten();
        let stated = levels.find_map(|keys| keys.get("flow")?.get("publish"));
        package.is_public() && package.tool.is_some() && stated != Some(&json!([]))
    }

    /// The tools for `discover`, in the order that decides whose a shared folder is.
    pub(super) fn tools(&self) -> Vec<Tool> {
        let listed = self.packages.iter().filter(|package| package.is_listed);
        let mut tools: Vec<_> = listed.filter_map(|package| package.tool).collect();
        tools.dedup();
        tools
    }

    /// The package in `dir`, which is added if no tool lists it. `manifest` says which tool's it is.
    pub(super) fn package_at(
        &mut self,
        reader: &Reader<'_>,
        dir: &RepoPath,
        manifest: Option<&str>,
    ) -> Result<&mut Candidate> {
        if let Some(at) = self.packages.iter().position(|package| package.dir == *dir) {
            return Ok(&mut self.packages[at]);
        }
        let mut tools = tools_starting_in(reader, dir)?;
        tools.retain(|tool| manifest.is_none_or(|name| name == tool.manifest()));
        let mut package = Candidate::new(dir.clone(), None, Member::default(), false);
        for tool in tools {
            if let Some(member) = Member::read(reader, dir, tool.manifest())? {
                package = Candidate::new(dir.clone(), Some(tool), member, false);
                break;
            }
        }
        let at = self.packages.len();
        self.packages.push(package);
        self.name_packages();
        Ok(&mut self.packages[at])
    }

    /// Makes the package at the top the only one, so that a change anywhere counts for it.
    pub(super) fn keep_only_root(&mut self) {
        if self.packages.len() > 1 {
            self.packages.retain(Candidate::is_root);
            self.packages.iter_mut().for_each(|root| root.is_listed = false);
            self.name_packages();
        }
    }

    /// Gives the packages the names that `discover` will, once the entries with a path have theirs.
    fn name_packages(&mut self) {
        let (listed, entries): (Vec<_>, Vec<_>) =
            self.packages.iter().cloned().partition(|package| package.is_listed);
        let names = |packages: &[Candidate], taken: &[String]| {
            let members = packages.iter().map(|it| (&it.dir, it.tool, &it.member));
            package_names(members, |name| taken.iter().any(|other| other == name))
        };
        let of_entries = names(&entries, &names(&listed, &[]));
        let mut of_listed = names(&listed, &of_entries).into_iter();
        let mut of_entries = of_entries.into_iter();
        for package in &mut self.packages {
            let names = if package.is_listed { &mut of_listed } else { &mut of_entries };
            package.name = names.next().unwrap_or_default();
        }
    }
}

fn listed_by(reader: &Reader<'_>, tool: Tool) -> Result<Vec<Candidate>> {
    let mut list = Vec::new();
    for dir in tool.folders(reader, &RepoPath::default())? {
        let Some(member) = Member::read(reader, &dir, tool.manifest())? else { continue };
        let name = package_names([(&dir, Some(tool), &member)].into_iter(), |_| false).concat();
        list.push(Candidate { name, ..Candidate::new(dir, Some(tool), member, true) });
    }
    Ok(list)
}

/// Beside the packages of another tool, a lone `package.json` only installs programs, and a workspace
/// that is all private only serves the others.
fn is_published(list: &[Candidate]) -> bool {
    let is_tooling = matches!(list, [one] if one.is_root() && one.member.ecosystem == "npm");
    list.iter().any(Candidate::is_public) && !is_tooling
}

fn tools_starting_in(reader: &Reader<'_>, dir: &RepoPath) -> Result<Vec<Tool>> {
    let tools = Tool::in_use(reader, dir)?.into_iter();
    Ok(tools.filter(|tool| tool.starts_in(reader, dir)).collect())
}

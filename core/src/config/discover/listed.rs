//! The packages that the tools of `discover` list.
//!
//! Each tool is a space of its own name, which an entry of `spaces` may give settings. A folder that
//! the configuration has made a package already keeps its name and its space.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::scan::{FoundSpace, Root, Scan, ignore_layer};
use crate::base::RepoPath;
use crate::config::error::{ConfigError, Result};
use crate::config::folder::Folder;
use crate::config::members::{Member, Tool, package_names};
use crate::model::workspace::{IgnoreLayer, SpaceId};

impl<'a> Scan<'a> {
    pub(super) fn add_listed(&mut self, root: Root<'a>, ignore: &[Arc<IgnoreLayer>]) -> Result<()> {
        let mut listed = self.list(root)?;
        for package in &mut self.packages {
            let tool = listed.remove(&package.dir).map(|(tool, _)| tool);
            package.listed_by = package.listed_by.or(tool);
        }
        let members = listed.iter().map(|(dir, (tool, member))| (root.local(dir), *tool, member));
        let members: Vec<_> = members.collect();
        let members = members.iter().map(|(dir, tool, member)| (dir, Some(*tool), *member));
        let names = package_names(members, |name| !self.names.matching(name).is_empty());
        for ((dir, (tool, _)), name) in listed.into_iter().zip(names) {
            if !self.names.matching(&name).is_empty() {
                return Err(ConfigError::new(format_args!(
                    "discover: two packages would be called {name:?}; give this one another name, as in packages: {{other-name: {{path: {dir}}}}}"
                )));
            }
            let space = self.space_of(root, tool);
            let own = ignore_layer(root.base, self.spaces[space.0].layers(), Vec::new());
            let ignore: Vec<_> = ignore.iter().cloned().chain(own).collect();
            let folder = self.enter(root, &dir)?;
            self.add_package(&name, space, dir, &folder, &ignore)?.listed_by = Some(tool);
        }
        Ok(())
    }

    /// Where two tools list one folder, it is a package of the first.
    fn list(&mut self, root: Root<'a>) -> Result<BTreeMap<RepoPath, (Tool, Member)>> {
        let mut listed = BTreeMap::new();
        let mut parents = BTreeMap::new();
        for stated in &root.config.discover {
            let (tool, name) = (&stated.value, stated.value.name());
            let fail = |problem| stated.error(format_args!("discover: {name}: {problem}"));
            let folders = tool.folders(&self.reader, root.base).map_err(fail)?;
            if folders.is_empty() {
                return Err(stated.error(format_args!(
                    "discover: {name} lists no package; check its {}, or take it out of discover",
                    tool.manifest()
                )));
            }
            for dir in folders {
                if self.composition.excludes(&dir)
                    || self.is_hidden(root, *tool, &dir, &mut parents)?
                {
                    continue;
                }
                let member = Member::read(&self.reader, &dir, tool.manifest()).map_err(fail)?;
                if let Some(member) = member {
                    listed.entry(dir).or_insert((*tool, member));
                }
            }
        }
        Ok(listed)
    }

    /// Whether the `.dispatexclude` beside `dir` names it.
    fn is_hidden(
        &mut self,
        root: Root<'a>,
        tool: Tool,
        dir: &RepoPath,
        parents: &mut BTreeMap<RepoPath, Folder<'a>>,
    ) -> Result<bool> {
        let Some(parent) = dir.parent().filter(|_| dir != root.base) else { return Ok(false) };
        if !parents.contains_key(&parent) {
            parents.insert(parent.clone(), self.enter(root, &parent)?);
        }
        let name = parent.relative(dir.as_str()).unwrap_or_default();
        let is_hidden = parents[&parent].excludes(name);
        if is_hidden {
            self.excluded.push((tool.name().into(), name.to_owned()));
        }
        Ok(is_hidden)
    }

    fn space_of(&mut self, root: Root<'a>, tool: Tool) -> SpaceId {
        let is_it = |space: &FoundSpace<'_>| {
            space.root.repository == root.repository
                && !space.is_standalone
                && space.name.as_str() == tool.name()
        };
        SpaceId(self.spaces.iter().position(is_it).unwrap_or_else(|| {
            let entry = root.config.spaces.get(tool.name()).map(|entry| &entry.layer);
            let paths = vec![root.base.clone()];
            self.spaces.push(FoundSpace { paths, ..FoundSpace::new(root, tool.name(), entry) });
            self.spaces.len() - 1
        }))
    }
}

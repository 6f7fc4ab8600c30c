//! The release whose script has called a step, as its variables describe it.
//!
//! The step plans for itself, from a history that the run has been adding to. Where the two plans
//! differ the run's holds, since that is what is being published.

use std::collections::BTreeMap;

use crate::base::{Channel, Environment, TagName, Version};
use crate::model::history::HistoryView;
use crate::model::workspace::{PackageId, RepositoryId, Workspace};
use crate::planning::plan::{Plan, ProviderUpdate, State};

/// The package that a running release is at.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct OuterRun {
    /// That package.
    pub package: PackageId,
    /// Its tag.
    pub tag: TagName,
    version: Version,
    /// The provider updates that it was told of, if it was.
    updates: Option<Vec<ProviderUpdate>>,
    /// The tags that the run writes for other packages.
    others: Vec<(RepositoryId, TagName)>,
}

/// Something that a step would have recorded otherwise than the run.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Drift {
    /// The version.
    Version {
        /// The step's.
        planned: Version,
        /// The run's.
        run: Version,
    },
    /// The provider updates.
    Updates {
        /// The step's.
        planned: Vec<ProviderUpdate>,
        /// The run's.
        run: Vec<ProviderUpdate>,
    },
}

/// Why a step cannot follow the run.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Mismatch {
    /// This variable is missing, or holds no version.
    #[error("${0} does not hold a version")]
    NoVersion(String),
    /// This variable is missing, or names no package.
    #[error("${0} does not name a package of this workspace")]
    NoPackage(String),
    /// The history calls for no release of this package.
    #[error("the run releases {0}, and the plan of this step does not")]
    NotReleasing(String),
    /// The configuration spells the tag otherwise.
    #[error("the run's tag is {run}, and this step would write {planned}")]
    Tag {
        /// The step's.
        planned: TagName,
        /// The run's.
        run: TagName,
    },
}

impl OuterRun {
    /// The run that `environment` describes, if it describes one.
    pub fn read(
        workspace: &Workspace,
        environment: &Environment,
    ) -> Result<Option<Self>, Mismatch> {
        let [Some(_), Some(_), Some(tag)] = ["DISPAT_PACKAGE", "DISPAT_NEW_VERSION", "DISPAT_TAG"]
            .map(|name| environment.non_empty(name))
        else {
            return Ok(None);
        };
        let version = |variable: String| {
            let version = environment.get(&variable).and_then(|text| text.parse().ok());
            version.ok_or(Mismatch::NoVersion(variable))
        };
        let ids: BTreeMap<_, _> =
            workspace.packages().map(|(id, package)| (package.name.as_str(), id)).collect();
        let package = |variable: String| {
            let id = environment.get(&variable).and_then(|name| ids.get(name).copied());
            id.ok_or(Mismatch::NoPackage(variable))
        };
        let keys = |listing: &str| environment.get(listing).map(str::split_whitespace);

        let update = |key: &str| {
            let old = format!("DISPAT_UPDATED_{key}_OLD_VERSION");
            let is_known = environment.get(&old) != Some("");
            Ok(ProviderUpdate {
                provider: package(format!("DISPAT_UPDATED_{key}_NAME"))?,
                old: is_known.then(|| version(old)).transpose()?,
                new: version(format!("DISPAT_UPDATED_{key}_NEW_VERSION"))?,
            })
        };
        let tag_of = |key: &str| {
            let variable = |field| format!("DISPAT_WORKSPACE_{key}_{field}");
            environment.get(&variable("RELEASING")).filter(|value| *value == "true")?;
            let id = package(variable("NAME")).ok()?;
            let package = &workspace[id];
            Some((package.repository, package.tags.render(&version(variable("VERSION")).ok()?)))
        };
        let members = keys("DISPAT_WORKSPACE_PACKAGES").into_iter().flatten();
        Ok(Some(Self {
            package: package("DISPAT_PACKAGE".into())?,
            tag: tag.into(),
            version: version("DISPAT_NEW_VERSION".into())?,
            updates: (keys("DISPAT_UPDATED_PACKAGES"))
                .map(|keys| keys.map(update).collect::<Result<_, Mismatch>>())
                .transpose()?,
            others: members.filter_map(tag_of).collect(),
        }))
    }

    /// The repository without the tags of this run, which is how the run saw it.
    pub fn view(&self, workspace: &Workspace) -> HistoryView {
        let own = (workspace[self.package].repository, self.tag.clone());
        let hidden = self.others.iter().cloned().chain([own]).collect();
        HistoryView { hidden, ..HistoryView::default() }
    }

    /// Whether `plan` gives its tag to other packages too.
    pub fn shares_tag(&self, workspace: &Workspace, plan: &Plan) -> bool {
        let series = workspace[self.package].tag_series();
        plan.releasing().any(|it| {
            it.id != self.package
                && it.next == self.version
                && workspace[it.id].tag_series() == series
        })
    }

    /// Makes `plan` say of the package what the run does, and gives what that has changed.
    pub fn align(&self, workspace: &Workspace, plan: &mut Plan) -> Result<Vec<Drift>, Mismatch> {
        let package = &workspace[self.package];
        let planned = (plan.packages.iter_mut())
            .find(|planned| planned.id == self.package && planned.is_due())
            .ok_or_else(|| Mismatch::NotReleasing(package.name.to_string()))?;
        let tag = package.tags.render(&self.version);
        if tag != self.tag {
            return Err(Mismatch::Tag { planned: tag, run: self.tag.clone() });
        }
        // The run's scripts may have changed the manifests that a refusal goes by.
        planned.state = State::Releasing;
        let mut drifts = Vec::new();
        if planned.next != self.version {
            let own = std::mem::replace(&mut planned.next, self.version.clone());
            planned.channel = Channel::of(&self.version);
            drifts.push(Drift::Version { planned: own, run: self.version.clone() });
        }
        if let Some(updates) = self.updates.as_ref().filter(|run| **run != planned.updates) {
            let own = std::mem::replace(&mut planned.updates, updates.clone());
            drifts.push(Drift::Updates { planned: own, run: updates.clone() });
        }
        Ok(drifts)
    }
}

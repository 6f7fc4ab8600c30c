//! The `DISPAT_*` variables that describe one package's release.

use crate::base::{Channel, Variables, Version, core_of, counter_of};
use crate::model::workspace::{PackageId, Workspace};
use crate::planning::plan::Planned;

/// The package, its versions and its tag.
pub(crate) fn release_variables(workspace: &Workspace, planned: &Planned) -> Variables {
    let previous = planned.previous();
    let mut variables = version_variables(workspace, planned.id, &planned.next);
    let baseline = planned.baseline.as_ref().map(|it| ("DISPAT_BASELINE", it.to_string()));
    let counter = counter_of(previous).map(|it| ("DISPAT_OLD_COUNTER", it.into()));
    let always = [
        ("DISPAT_OLD_VERSION", previous.to_string()),
        ("DISPAT_STABLE_BASELINE", planned.base.to_string()),
        ("DISPAT_IS_LATEST", (planned.next.pre.is_empty() && !planned.is_backport).to_string()),
        ("DISPAT_BUMP", planned.bump.to_string()),
        ("DISPAT_CHANNEL", planned.channel.to_string()),
        ("DISPAT_OLD_CHANNEL", planned.old_channel.to_string()),
    ];
    let all = always.into_iter().chain(baseline).chain(counter);
    variables.extend(all.map(|(name, value)| (name.into(), value)));
    variables
}

/// What can be said of one version of a package without a plan.
pub(crate) fn version_variables(workspace: &Workspace, id: PackageId, next: &Version) -> Variables {
    let package = &workspace[id];
    let always = [
        ("DISPAT_PACKAGE", package.name.as_str().into()),
        ("DISPAT_SPACE", workspace[package.space].name.as_str().into()),
        ("DISPAT_NEW_VERSION", next.to_string()),
        ("DISPAT_VERSION", core_of(next).to_string()),
        ("DISPAT_MAJOR", next.major.to_string()),
        ("DISPAT_MINOR", next.minor.to_string()),
        ("DISPAT_PATCH", next.patch.to_string()),
        ("DISPAT_CHANNEL", Channel::of(next).to_string()),
        ("DISPAT_IS_PRERELEASE", (!next.pre.is_empty()).to_string()),
        ("DISPAT_TAG", package.tags.render(next).to_string()),
        ("DISPAT_TAG_VERSION", package.tags.version_text(next)),
        ("DISPAT_SEMVER_TAG", format!("{}@{next}", package.name)),
    ];
    let counter = counter_of(next).map(|it| ("DISPAT_COUNTER", it.into()));
    always.into_iter().chain(counter).map(|(name, value)| (name.into(), value)).collect()
}

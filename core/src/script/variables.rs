//! The `DISPAT_*` variables that describe one package's release.

use std::collections::BTreeMap;

use crate::plan::Planned;
use crate::version::{core_of, counter_of};
use crate::workspace::Workspace;

/// Variables by their full name.
pub type Variables = BTreeMap<String, String>;

/// The package, its versions and its tag.
pub fn release_variables(workspace: &Workspace, planned: &Planned) -> Variables {
    let package = &workspace[planned.id];
    let (next, previous) = (&planned.next, planned.previous());
    let always = [
        ("DISPAT_PACKAGE", package.name.as_str().into()),
        ("DISPAT_SPACE", workspace[package.space].name.as_str().into()),
        ("DISPAT_NEW_VERSION", next.to_string()),
        ("DISPAT_VERSION", core_of(next).to_string()),
        ("DISPAT_MAJOR", next.major.to_string()),
        ("DISPAT_MINOR", next.minor.to_string()),
        ("DISPAT_PATCH", next.patch.to_string()),
        ("DISPAT_OLD_VERSION", previous.to_string()),
        ("DISPAT_STABLE_BASELINE", planned.base.to_string()),
        ("DISPAT_BUMP", planned.bump.to_string()),
        ("DISPAT_CHANNEL", planned.channel.to_string()),
        ("DISPAT_OLD_CHANNEL", planned.old_channel.to_string()),
        ("DISPAT_IS_PRERELEASE", (!next.pre.is_empty()).to_string()),
        ("DISPAT_TAG", package.tags.render(next).to_string()),
        ("DISPAT_TAG_VERSION", package.tags.version_text(next)),
        ("DISPAT_SEMVER_TAG", format!("{}@{next}", package.name)),
    ];
    let sometimes = [
        ("DISPAT_BASELINE", planned.baseline.as_ref().map(ToString::to_string)),
        ("DISPAT_COUNTER", counter_of(next).map(String::from)),
        ("DISPAT_OLD_COUNTER", counter_of(previous).map(String::from)),
    ];
    let present = sometimes.into_iter().filter_map(|(name, value)| Some((name, value?)));
    always.into_iter().chain(present).map(|(name, value)| (name.into(), value)).collect()
}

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
        ("PACKAGE", package.name.to_string()),
        ("SPACE", workspace[package.space].name.to_string()),
        ("NEW_VERSION", next.to_string()),
        ("VERSION", core_of(next).to_string()),
        ("MAJOR", next.major.to_string()),
        ("MINOR", next.minor.to_string()),
        ("PATCH", next.patch.to_string()),
        ("OLD_VERSION", previous.to_string()),
        ("STABLE_BASELINE", planned.base.to_string()),
        ("BUMP", planned.bump.to_string()),
        ("CHANNEL", planned.channel.to_string()),
        ("OLD_CHANNEL", planned.old_channel.to_string()),
        ("IS_PRERELEASE", (!next.pre.is_empty()).to_string()),
        ("TAG", package.tags.render(next).to_string()),
        ("TAG_VERSION", package.tags.version_text(next)),
        ("SEMVER_TAG", format!("{}@{next}", package.name)),
    ];
    let sometimes = [
        ("BASELINE", planned.baseline.as_ref().map(ToString::to_string)),
        ("COUNTER", counter_of(next).map(String::from)),
        ("OLD_COUNTER", counter_of(previous).map(String::from)),
    ];
    let present = sometimes.into_iter().filter_map(|(name, value)| Some((name, value?)));
    always
        .into_iter()
        .chain(present)
        .map(|(name, value)| (format!("DISPAT_{name}"), value))
        .collect()
}

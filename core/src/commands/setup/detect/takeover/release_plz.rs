//! `release-plz.toml`.

use serde_json::json;

use super::no_upload;
use crate::base::{Bump, RepoPath};
use crate::commands::setup::detect::draft::{Draft, Start};
use crate::config::members::{Reader, Tool};
use crate::formats::markup::{Node, Result};
use crate::model::workspace::BelowOne;

const FILES: [&str; 2] = ["release-plz.toml", ".release-plz.toml"];
/// The tool needs no settings, and then its workflow is the only sign of it.
const WORKFLOWS: [&str; 2] =
    [".github/workflows/release-plz.yml", ".github/workflows/release-plz.yaml"];
const TAKEN: &str = "name release publish git_only git_tag_name version_group changelog_update \
    features_always_increment_minor";

pub(super) fn apply(reader: &Reader<'_>, draft: &mut Draft) -> Result<bool> {
    let has = |file: &&str| reader.has(&RepoPath::from(*file));
    if !FILES.iter().chain(&WORKFLOWS).any(has) {
        return Ok(false);
    }
    let file = FILES.into_iter().find(has).unwrap_or(FILES[0]);
    let top = reader.tree(&file.into())?;
    let (workspace, entries) = (&top["workspace"], top["package"].items());
    let uploads_by_default = !workspace["publish"].is_false() && !workspace["git_only"].is_true();
    let space = draft.spaces.entry(Tool::Cargo).or_default();
    if !uploads_by_default {
        space.insert("flow".into(), no_upload());
    }
    if workspace["release"].is_false() {
        space.insert("versioning".into(), json!("none"));
    }
    let crates = draft.packages.iter_mut().filter(|package| package.tool == Some(Tool::Cargo));
    let mut crates: Vec<_> = crates.collect();
    let is_alone = crates.iter().filter(|package| package.is_public()).count() == 1;
    for package in &mut crates {
        let own =
            entries.iter().find(|entry| entry["name"].text() == package.member.name.as_deref());
        let own = own.unwrap_or(Node::absent());
        let setting = |key: &str| if own[key].is_null() { &workspace[key] } else { &own[key] };
        package.is_released = !setting("release").is_false();
        package.tag_format = match setting("git_tag_name").text() {
            Some(template) => tag_format(template),
            None if is_alone && package.is_public() => Some("v{version}".into()),
            None => Some("{manifestName}-v{version}".into()),
        };
        let lowers_features = !setting("features_always_increment_minor").is_true();
        let feature = lowers_features.then_some(Bump::Patch);
        package.below_one = BelowOne { breaking: Some(Bump::Minor), feature };
        // It publishes a new crate at the version of its manifest, as `discover` does.
        if !setting("git_tag_enable").is_false() {
            package.start = Start::Unstated;
        }
        if let Some(group) = own["version_group"].text() {
            package.group = Some(format!("{group}-versions"));
            draft.groups.insert(format!("{group}-versions"), "fixedSparse");
        }
        let uploads = !setting("publish").is_false() && !setting("git_only").is_true();
        if package.is_public() && uploads != uploads_by_default {
            let mut flow = no_upload();
            if uploads {
                flow["publish"] = json!("cargo-publish");
                if package.member.registry.is_none() {
                    flow["verifyPublish"] = json!("cargo-verify");
                }
            }
            package.settings.insert("flow".into(), flow);
        }
        if package.is_public() && workspace["release"].is_false() && package.group.is_none() {
            let mode = if package.member.version_home.is_some() { "fixed" } else { "independent" };
            package.settings.insert("versioning".into(), json!(mode));
        }
        if package.is_public() && setting("changelog_update").is_false() {
            package.settings.insert("changelog".into(), json!({ "enabled": false }));
        }
    }
    draft.release_every_change();
    draft.release_dependents();
    draft.skip_keys(file, entries.iter().chain([workspace]), TAKEN);
    draft.skip_keys(file, [&*top], "workspace package");
    draft.skip(file, "cargo-semver-checks is not run, so a breaking change has to be marked");
    draft.is_reviewed = true;
    Ok(true)
}

/// A Tera template as a `tagFormat`, unless it does more than fill in the name and the version.
fn tag_format(template: &str) -> Option<String> {
    let compact = template.replace(' ', "");
    let format =
        compact.replace("{{package}}", "{manifestName}").replace("{{version}}", "{version}");
    (!format.contains("{{") && !format.contains("{%")).then_some(format)
}

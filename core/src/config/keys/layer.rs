//! The keys that the root, a space and a package may each set.

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::aliases::AliasEntry;
use super::auto_version::AutoVersionKeys;
use super::dependencies::Declaration;
use super::forge::{ForgeKeys, GithubKeys};
use super::paths::{IgnorePatterns, SourceFolder};
use super::placement::{OutputRoots, Platforms, StageNodes};
use super::records::ChangelogKeys;
use super::scheduling::Slots;
use super::scripts::{Hooks, ScriptMap, Variables};
use super::versioning::{BelowOneKeys, VersionRule, mode_names};
use super::webhooks::Webhooks;
use crate::config::error::Result;
use crate::config::preset::PresetChoice;
use crate::config::spanned::{Spanned, checked};
use crate::model::tag_format::TagFormat;
use crate::model::workspace::{FlowKey, Relation, Timeout};

/// What one level states. Whatever it leaves out is inherited.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Layer {
    /// The tool whose built-in scripts and version rules apply.
    pub(crate) preset: Option<PresetChoice>,
    /// Commands, each under a name that `flow` and `run` can use.
    pub(crate) scripts: ScriptMap,
    /// The scripts that run at each stage of a package's release.
    pub(crate) flow: Hooks<FlowKey>,
    /// Environment variables for scripts.
    #[schemars(extend("keepNull" = true))]
    pub(crate) env: Variables,
    /// How long one command of a script may run, such as `30m`.
    pub(crate) timeout: Option<Timeout>,
    /// The form of a release tag, with `{version}`, and `{name}` or `{manifestName}`.
    pub(crate) tag_format: Option<TagFormat>,
    /// Extra tags for each release, such as `v2`.
    pub(crate) alias_tags: Option<Vec<AliasEntry>>,
    /// Whether packages have their own versions, share one, or are never released.
    #[schemars(extend("examples" = mode_names()))]
    pub(super) versioning: Option<Spanned>,
    /// Smaller bumps for versions below 1.0.0.
    pub(crate) below_one: BelowOneKeys,
    /// Whether the packages that depend on this one wait until it is published, or only built.
    #[serde(rename = "isBuildWaitingPublish")]
    pub(crate) relation: Option<Relation>,
    /// Undo what a run has changed in the folder of a package that fails.
    pub(crate) revert_on_fail: Option<bool>,
    /// How a release writes versions into manifests.
    pub(crate) auto_version: Option<Box<AutoVersionKeys>>,
    /// The changelog of each package.
    pub(crate) changelog: Option<Box<ChangelogKeys>>,
    /// The repository on GitHub, Gitea, Forgejo or GitLab, and the releases there.
    pub(crate) forge: Option<Box<ForgeKeys>>,
    /// Like `forge`, for GitHub, Gitea or Forgejo only. `forge` overrides it.
    pub(crate) github: Option<Box<GithubKeys>>,
    /// Addresses that are told about a release.
    pub(crate) webhooks: Option<Webhooks>,
    /// Which machines build and publish a package: one value for both, or `[build, publish]`.
    #[schemars(extend("code" = "E225"))]
    pub(crate) run_only: StageNodes,
    /// The kinds of machine that may build a package, such as `linux/amd64`.
    #[schemars(extend("code" = "E225"))]
    pub(crate) build_platforms: Option<Platforms>,
    /// The files and folders that a build makes, relative to the package, such as `dist`.
    #[schemars(extend("code" = "E225"))]
    pub(crate) build_outputs: Option<OutputRoots>,
    /// The only folder of a package whose changes count.
    pub(crate) src: Option<SourceFolder>,
    /// Files whose changes cause no release, as patterns of a `.gitignore`.
    pub(crate) ignore: IgnorePatterns,
    /// At the root, how many slots there are for builds and for publications. On a space or a
    /// package, how many of those slots one task takes.
    pub(crate) concurrency: Slots,
    /// Anything you like. dispat does not read it.
    #[schemars(with = "serde_json::Value")]
    _custom: IgnoredAny,

    // Each level writes the rest in a way of its own, so `levels` fills it in.
    /// The file of a space or a package, if the layer is the whole of one.
    #[serde(skip)]
    pub(crate) file: Option<PathBuf>,
    #[serde(skip)]
    pub(crate) version_rule: Option<VersionRule>,
    #[serde(skip)]
    pub(crate) dependencies: Vec<Declaration>,
    #[serde(skip)]
    pub(crate) manifest_names: Vec<Spanned>,
    #[serde(skip)]
    pub(crate) scopes: Option<Vec<String>>,
    /// By lower-case name.
    #[serde(skip)]
    pub(crate) packages: BTreeMap<String, PackageEntry>,
}

checked!(TagFormat, String, |text: Spanned| text.parse(TagFormat::parse));

/// An entry of a `packages` map.
#[derive(Debug)]
pub(crate) struct PackageEntry {
    /// Its key, as it was spelt.
    pub(crate) key: Spanned,
    /// The folder of a standalone package.
    pub(crate) path: Option<Spanned>,
    pub(crate) layer: Layer,
}

impl PackageEntry {
    /// What messages call it.
    pub(crate) fn label(&self) -> String {
        self.key.place.path()
    }
}

impl Layer {
    pub(crate) fn script_names(&self) -> impl Iterator<Item = String> {
        self.scripts.0.keys().cloned()
    }

    /// The variables that its keys name as holding a secret.
    pub(crate) fn secret_variables(&self) -> impl Iterator<Item = &String> {
        let webhooks = self.webhooks.iter().flat_map(|list| list.0.iter());
        let github = self.github.iter().filter_map(|keys| keys.token_variable());
        let forge = self.forge.iter().filter_map(|keys| keys.token_variable());
        webhooks.flat_map(|webhook| &webhook.secret_env).chain(github).chain(forge)
    }
}

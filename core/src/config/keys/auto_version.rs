//! `autoVersion`.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::config::error::Result;
use crate::config::spanned::{Spanned, checked};
use crate::model::workspace::{AutoVersion, DependencyKind, RangePolicy, ReplaceRule, ScanDepth};

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct AutoVersionKeys {
    /// Whether a release writes versions into manifests.
    pub(crate) enabled: Option<bool>,
    /// The manifests to write: those in the package's own folder, those below it too, or none.
    manifests: Option<Manifests>,
    /// Write the package's own version.
    write_version: Option<bool>,
    /// How to write a range: `keep`, `caret`, `tilde`, `exact`, or text with `{version}`.
    range: Option<String>,
    /// The kinds of dependency to rewrite.
    kinds: Vec<DependencyKind>,
    /// Rewrite only the dependencies on these packages.
    pub(crate) only: Vec<Spanned>,
    /// Rewrite only the ranges that match one of these globs.
    r#match: Vec<String>,
    /// With `substring`, an unknown name such as `@acme/ui` stands for the package `ui`.
    name_match: Option<NameMatch>,
    /// Rules that replace text in files that are not manifests.
    replace: Vec<ReplaceRule>,
    /// Scripts that update lock files.
    pub(crate) sync_lock: Vec<Spanned>,
    /// How many packages may run their `syncLock` scripts at once.
    sync_lock_concurrency: usize,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
enum Manifests {
    Root,
    All,
    None,
}

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
enum NameMatch {
    Exact,
    Substring,
}

impl AutoVersionKeys {
    /// The policy without `only` and `syncLock`, whose names discovery looks up.
    pub(crate) fn policy(&self) -> AutoVersion {
        AutoVersion {
            manifests: match self.manifests {
                None | Some(Manifests::Root) => Some(ScanDepth::Root),
                Some(Manifests::All) => Some(ScanDepth::All),
                Some(Manifests::None) => None,
            },
            kinds: self.kinds.clone(),
            matches_last_part: self.name_match == Some(NameMatch::Substring),
            matching: self.r#match.clone(),
            range: self.range.as_deref().map(RangePolicy::parse).unwrap_or_default(),
            writes_version: self.write_version.unwrap_or(true),
            rules: self.replace.clone(),
            sync_lock_concurrency: self.sync_lock_concurrency,
            ..AutoVersion::default()
        }
    }
}

#[derive(Deserialize, JsonSchema)]
struct ReplaceKeys {
    /// Globs of the files to edit.
    files: Vec<String>,
    /// The text to look for.
    find: String,
    /// The text to write in its place.
    write: String,
}

checked!(ReplaceRule, ReplaceKeys, replace_rule);

fn replace_rule(Spanned { value: keys, place }: Spanned<ReplaceKeys>) -> Result<ReplaceRule> {
    if keys.files.is_empty() {
        return Err(place.error_in("files is required"));
    }
    Ok(ReplaceRule { files: keys.files, find: keys.find, write: keys.write })
}

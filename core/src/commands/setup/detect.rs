//! `dispat init --detect`: a first configuration, from the manifests and tags that are there.
//!
//! `draft` finds the tools and their packages, `takeover` applies the settings of the release tool
//! that was used so far, `tags` finds the form of past releases, and `writer` says all that in as few
//! lines as it can.

mod draft;
mod tags;
mod takeover;
mod writer;

use std::path::Path;

use draft::Draft;
use serde_json::Value;

use crate::commands::setup::compute::reachable_tags;
use crate::config::members::Reader;
use crate::config::{Files, Format};
use crate::formats::manifest::FileError;
use crate::model::workspace::Repository;
use crate::runtime::context::Context;

/// A configuration for a repository, and what there is to tell about it.
#[derive(Debug, Clone)]
pub struct Detected {
    config: Value,
    /// The packages that were found.
    pub packages: Vec<DetectedPackage>,
    /// The folders of packages that have never had a release and are in no workspace, with their tools.
    pub skipped_folders: Vec<(String, &'static str)>,
    /// The release tool whose settings were taken over.
    pub old_tool: Option<&'static str>,
    /// What could not be taken over, a sentence each.
    pub not_taken_over: Vec<String>,
}

/// One row of the account that `init` gives.
#[derive(Debug, Clone)]
pub struct DetectedPackage {
    /// What the configuration calls it.
    pub name: String,
    /// The tool that it is handled with, if dispat knows one.
    pub tool: Option<&'static str>,
    /// Whether its tool would refuse to publish it.
    pub is_private: bool,
    /// Whether a release uploads it.
    pub is_published: bool,
    /// The tag of its highest release.
    pub last_tag: Option<String>,
    /// The manifests in its folder that another tool would publish, and its own does not.
    pub other_manifests: Vec<String>,
}

impl Detected {
    /// The content of the file.
    pub fn text(&self, format: Format) -> Result<String, FileError> {
        format.write(&self.config)
    }
}

/// Looks at the repository at `root`. It changes nothing, and finds no package where it knows none.
pub async fn detect(
    context: Context<'_>,
    files: &dyn Files,
    root: &Path,
) -> Result<Detected, FileError> {
    let repository = Repository { root: root.to_owned(), ..Repository::default() };
    let known = reachable_tags(context, &repository).await?.unwrap_or_default();
    let reader = Reader::new(files, root);
    let mut draft = Draft::find(&reader, &|package| tags::has_release(package, &known))?;
    let old_tool = takeover::apply(&reader, &mut draft)?;
    tags::assign(&reader, &mut draft, &known)?;
    let leaves_upload = |it: &draft::Candidate| it.is_public() && !draft.publishes(it);
    draft.has_tag_workflows =
        draft.packages.iter().any(leaves_upload) && reader.has(&".github/workflows".into());
    let row = |package: &draft::Candidate| DetectedPackage {
        other_manifests: package.other_manifests(&reader),
        name: package.name.clone(),
        tool: package.tool.map(crate::config::members::Tool::name),
        is_private: package.member.is_private,
        is_published: draft.publishes(package),
        last_tag: package.last_tag.as_ref().map(ToString::to_string),
    };
    let skipped = draft.skipped_folders.iter();
    let skipped = skipped.filter(|(dir, _)| draft.packages.iter().all(|it| it.dir != *dir));
    Ok(Detected {
        config: writer::configuration(&draft),
        packages: draft.packages.iter().map(row).collect(),
        old_tool,
        skipped_folders: skipped.map(|(dir, tool)| (dir.to_string(), tool.name())).collect(),
        not_taken_over: draft.not_taken_over,
    })
}

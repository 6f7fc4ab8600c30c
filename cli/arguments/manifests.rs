//! The commands that read and write manifests.

use std::path::PathBuf;

use clap::builder::BoolishValueParser;
use clap::{Args, Subcommand, ValueEnum};
use dispat_core::formats::manifest::{Edits, LinkEdit, RangeEdit, Replacement};
use dispat_core::model::workspace::DependencyKind;

use super::{SelectionArgs, SweepArgs, heading};

#[derive(Debug, Subcommand)]
pub(crate) enum ManifestCommand {
    /// Suggest dependencies and first versions for the configuration, from manifests
    Compute(ComputeArgs),
    /// Write the planned versions into the manifests, as a release would
    Autoversion(AutoversionArgs),
    /// Edit the manifests of the changed packages
    Autowriter(AutowriterArgs),
    /// Replace text in the files of the changed packages
    Autoreplacer(AutoreplacerArgs),
    /// List what the manifests in a folder declare
    Scanner(ScannerArgs),
    /// Set versions, ranges and links in the manifests that you name
    Writer(WriterArgs),
    /// Replace text in the files that you name
    Replacer(ReplacerArgs),
}

#[derive(Debug, Args)]
pub(crate) struct ComputeArgs {
    #[command(flatten)]
    pub(crate) selection: SelectionArgs,
    /// Apply every suggestion
    #[arg(long)]
    pub(crate) write: bool,
    /// Ask about each suggestion
    #[arg(long, short)]
    pub(crate) interactive: bool,
    /// Change nothing, and exit with 1 if there is a suggestion
    #[arg(long)]
    pub(crate) check: bool,
}

/// The flags that say which packages a sweep over files visits, and for which providers.
#[derive(Debug, Args)]
pub(crate) struct FileSweepArgs {
    #[command(flatten)]
    pub(crate) packages: SweepArgs,
    /// Leave out the dependencies that are not being released
    #[arg(long)]
    pub(crate) only_updated: bool,
}

#[derive(Debug, Args)]
pub(crate) struct AutoversionArgs {
    #[command(flatten)]
    pub(crate) sweep: FileSweepArgs,
    /// How to write ranges: keep, caret, tilde, exact, or a text with {version}
    #[arg(long, value_name = "policy", help_heading = heading::EDITS)]
    pub(crate) range: Option<String>,
    /// Rewrite only the ranges that match one of these globs
    #[arg(long = "match", value_name = "glob", value_delimiter = ',')]
    #[arg(help_heading = heading::EDITS)]
    pub(crate) matching: Vec<String>,
    /// Which manifests of a package to edit: root, all or none
    #[arg(long, value_name = "which", help_heading = heading::EDITS)]
    pub(crate) manifests: Option<Manifests>,
    /// Write each package's own version; =false leaves it as it is
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(help_heading = heading::EDITS)]
    #[arg(value_parser = BoolishValueParser::new())]
    pub(crate) write_version: Option<bool>,
    /// Do not apply the rules of autoVersion.replace
    #[arg(long, help_heading = heading::EDITS)]
    pub(crate) no_replace: bool,
    #[command(flatten)]
    pub(crate) locks: SyncLockArgs,
}

#[derive(Debug, Args)]
pub(crate) struct SyncLockArgs {
    /// Run the syncLock scripts after an edit (the default); =false does not
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(value_parser = BoolishValueParser::new())]
    pub(crate) sync_lock: Option<bool>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Manifests {
    Root,
    All,
    None,
}

/// The edits that are spelt out.
#[derive(Debug, Args)]
pub(crate) struct EditArgs {
    /// Set the manifest's own version
    #[arg(long, value_name = "version", value_parser = non_empty)]
    #[arg(help_heading = heading::EDITS)]
    pub(crate) set_version: Option<String>,
    /// Set the range of a dependency; may be repeated
    #[arg(long = "set", value_name = "[kind:]name=range", value_parser = range_edit)]
    #[arg(help_heading = heading::EDITS)]
    pub(crate) ranges: Vec<RangeEdit>,
    /// Point a dependency at a folder; an empty path removes the link; may be repeated
    #[arg(long = "link", value_name = "name=path", value_parser = link_edit)]
    #[arg(help_heading = heading::EDITS)]
    pub(crate) links: Vec<LinkEdit>,
    /// Exit with 1 if a dependency that you name is not declared
    #[arg(long)]
    pub(crate) strict: bool,
}

#[derive(Debug, Args)]
pub(crate) struct AutowriterArgs {
    #[command(flatten)]
    pub(crate) sweep: FileSweepArgs,
    #[command(flatten)]
    pub(crate) edits: EditArgs,
    /// Set the range of every dependency that is one of your packages
    #[arg(long, help_heading = heading::EDITS)]
    pub(crate) set_local: bool,
    /// The range for --set-local: caret (the default), tilde, exact, or a text with {version}
    #[arg(long, value_name = "policy", help_heading = heading::EDITS)]
    pub(crate) range: Option<String>,
    /// Point every dependency that is one of your packages at its folder
    #[arg(long, help_heading = heading::EDITS)]
    pub(crate) link_local: bool,
    /// Remove the links that --link-local makes
    #[arg(long, help_heading = heading::EDITS)]
    pub(crate) unlink_local: bool,
    /// Which manifests of a package to edit: root (the default) or all
    #[arg(long, value_name = "which")]
    pub(crate) manifests: Option<Manifests>,
    #[command(flatten)]
    pub(crate) locks: SyncLockArgs,
}

#[derive(Debug, Args)]
pub(crate) struct ReplaceArgs {
    /// Replace every occurrence of a text; required, and may be repeated
    #[arg(long = "replace", value_name = "find=>write", value_parser = replacement, required = true)]
    pub(crate) replacements: Vec<Replacement>,
    /// Exit with 1 if a text is found nowhere
    #[arg(long)]
    pub(crate) strict: bool,
}

#[derive(Debug, Args)]
pub(crate) struct AutoreplacerArgs {
    #[command(flatten)]
    pub(crate) sweep: FileSweepArgs,
    #[command(flatten)]
    pub(crate) replace: ReplaceArgs,
    /// The files, relative to each package; required, and may be repeated
    #[arg(long, value_name = "glob", value_parser = non_empty, required = true)]
    pub(crate) files: Vec<String>,
}

#[derive(Debug, Args)]
#[expect(clippy::struct_excessive_bools, reason = "each is a switch")]
pub(crate) struct ScannerArgs {
    /// Where to look; the current folder by default
    #[arg(value_name = "folder")]
    pub(crate) folder: Option<PathBuf>,
    /// Do not look into subfolders
    #[arg(long)]
    pub(crate) root_only: bool,
    /// Exit with 1 if a manifest does not parse
    #[arg(long, help_heading = heading::CHECKS)]
    pub(crate) strict: bool,
    /// Exit with 1 if a manifest links to a local folder
    #[arg(long, help_heading = heading::CHECKS)]
    pub(crate) verify_unlinked: bool,
    /// Exit with 1 if no manifest links to a local folder
    #[arg(long, help_heading = heading::CHECKS)]
    pub(crate) verify_linked: bool,
    /// Exit with 1 if a range matches this glob; may be repeated
    #[arg(long, value_name = "glob", help_heading = heading::CHECKS)]
    pub(crate) forbid_range: Vec<String>,
    /// Exit with 1 if no range matches this glob; may be repeated
    #[arg(long, value_name = "glob", help_heading = heading::CHECKS)]
    pub(crate) require_range: Vec<String>,
}

#[derive(Debug, Args)]
pub(crate) struct WriterArgs {
    /// The manifests to edit
    #[arg(value_name = "manifest", required = true)]
    pub(crate) paths: Vec<String>,
    #[command(flatten)]
    pub(crate) edits: EditArgs,
    /// Set the build number
    #[arg(long, value_name = "number", value_parser = non_empty)]
    #[arg(help_heading = heading::EDITS)]
    pub(crate) set_build: Option<String>,
    /// Remove every link
    #[arg(long, help_heading = heading::EDITS)]
    pub(crate) drop_links: bool,
}

#[derive(Debug, Args)]
pub(crate) struct ReplacerArgs {
    /// The files to edit
    #[arg(value_name = "file", required = true)]
    pub(crate) paths: Vec<String>,
    #[command(flatten)]
    pub(crate) replace: ReplaceArgs,
}

impl ManifestCommand {
    /// What is wrong with the flags taken together, if anything is.
    pub(super) fn mistake(&self) -> Option<String> {
        let opposites = |one, other| Some(format!("--{one} and --{other} ask for opposite things"));
        let nothing =
            |more| Some(format!("nothing to write; give --set-version, --set, --link, {more}"));
        match self {
            Self::Scanner(args) if args.verify_linked && args.verify_unlinked => {
                opposites("verify-linked", "verify-unlinked")
            }
            Self::Scanner(args)
                if args.forbid_range.iter().any(|it| args.require_range.contains(it)) =>
            {
                opposites("forbid-range", "require-range")
            }
            Self::Writer(args) if args.drop_links && !args.edits.links.is_empty() => {
                opposites("link", "drop-links")
            }
            Self::Writer(args) if args.edits().is_empty() => nothing("--set-build or --drop-links"),
            Self::Autowriter(args) if args.link_local && args.unlink_local => {
                opposites("link-local", "unlink-local")
            }
            Self::Autowriter(args) if args.manifests == Some(Manifests::None) => {
                Some("--manifests is either root or all".into())
            }
            Self::Autowriter(args)
                if args.edits.edits().is_empty()
                    && !(args.set_local || args.link_local || args.unlink_local) =>
            {
                nothing("--set-local, --link-local or --unlink-local")
            }
            _ => None,
        }
    }
}

impl EditArgs {
    pub(crate) fn edits(&self) -> Edits {
        let (version, ranges, links) =
            (self.set_version.clone(), self.ranges.clone(), self.links.clone());
        Edits { version, ranges, links, ..Edits::default() }
    }
}

impl WriterArgs {
    pub(crate) fn edits(&self) -> Edits {
        Edits { build: self.set_build.clone(), drops_links: self.drop_links, ..self.edits.edits() }
    }
}

pub(super) fn non_empty(text: &str) -> Result<String, &'static str> {
    if text.is_empty() { Err("it must not be empty") } else { Ok(text.to_owned()) }
}

fn range_edit(text: &str) -> Result<RangeEdit, &'static str> {
    let (name, range) = text.split_once('=').unwrap_or_default();
    // Maven's names have a colon of their own.
    let prefixed =
        name.split_once(':').and_then(|(kind, name)| Some((DependencyKind::parse(kind)?, name)));
    let (kind, name) = prefixed.unwrap_or((DependencyKind::default(), name));
    if name.is_empty() || range.is_empty() {
        return Err("write it like left-pad=^1.3.0");
    }
    Ok(RangeEdit { kind, name: name.to_owned(), range: range.to_owned() })
}

fn link_edit(text: &str) -> Result<LinkEdit, &'static str> {
    let (name, path) =
        text.split_once('=').filter(|it| !it.0.is_empty()).ok_or("write it like core=../core")?;
    Ok(LinkEdit { name: name.to_owned(), path: non_empty(path).ok() })
}

fn replacement(text: &str) -> Result<Replacement, &'static str> {
    let (find, write) =
        text.split_once("=>").filter(|it| !it.0.is_empty()).ok_or("write it like 'old=>new'")?;
    Ok(Replacement { find: find.to_owned(), write: write.to_owned() })
}

//! `[tool.semantic_release]` of `pyproject.toml`.

use crate::base::{Bump, RepoPath};
use crate::commands::setup::detect::draft::Draft;
use crate::config::members::{Reader, Tool};
use crate::formats::markup::{Node, Result};
use crate::model::workspace::BelowOne;

const TAKEN: &str = "tag_format major_on_zero allow_zero_version branches branch commit_parser \
    commit_parser_options version_toml build_command upload_to_pypi upload_to_repository";

/// In a monorepo each package has a table of its own.
pub(super) fn apply(reader: &Reader<'_>, draft: &mut Draft) -> Result<bool> {
    let manifest = Tool::Uv.manifest();
    let mut folders = vec![RepoPath::default()];
    folders.extend(draft.packages.iter().filter(|it| !it.is_root()).map(|it| it.dir.clone()));
    let mut is_in_use = false;
    for dir in folders {
        let file = dir.join(manifest);
        let top = reader.tree(&file)?;
        let table = &top["tool"]["semantic_release"];
        if !table.is_map() {
            continue;
        }
        let format = table["tag_format"].text().unwrap_or("v{version}").to_owned();
        let breaking = table["major_on_zero"].is_false().then_some(Bump::Minor);
        let below_one = BelowOne { breaking, feature: None };
        if dir.as_str().is_empty() && draft.has_members() {
            draft.whole_repository = Some(format);
            draft.set_below_one(below_one);
        } else {
            let package = draft.package_at(reader, &dir, Some(manifest))?;
            package.tag_format = Some(format);
            package.below_one = below_one;
        }
        // The keys of the root file can hold only one package's rules.
        if !is_in_use {
            add_branches(draft, file.as_str(), table);
            add_types(draft, file.as_str(), table);
            if table["upload_to_pypi"].is_false() || table["upload_to_repository"].is_false() {
                draft.publish_nothing(file.as_str());
            }
        }
        draft.skip_keys(file.as_str(), [table], TAKEN);
        is_in_use = true;
    }
    Ok(is_in_use)
}

fn add_branches(draft: &mut Draft, file: &str, table: &Node) {
    let groups = table["branches"].members();
    if groups.is_empty() {
        for branch in table["branch"].text().map_or(vec!["main", "master"], |name| vec![name]) {
            draft.add_branch(file, branch, "stable");
        }
    }
    for group in groups.iter().map(|member| &member.node) {
        let pattern = group["match"].text().unwrap_or("(main|master)");
        let token = group["prerelease_token"].text().unwrap_or("rc");
        let channel = if group["prerelease"].is_true() { token } else { "stable" };
        match globs(pattern) {
            Some(globs) => globs.iter().for_each(|glob| draft.add_branch(file, glob, channel)),
            None => draft.skip(file, format_args!("the branches {pattern}")),
        }
    }
}

/// A regular expression as globs, if it is no more than names and `.*` with `|` between.
fn globs(pattern: &str) -> Option<Vec<String>> {
    let inner = pattern.trim_start_matches('^').trim_end_matches('$');
    let inner = inner.strip_prefix('(').and_then(|it| it.strip_suffix(')')).unwrap_or(inner);
    let glob = |name: &str| {
        let glob = name.replace(".*", "*").replace(".+", "*").replace("\\.", ".");
        (!glob.contains(['(', ')', '[', '{', '?', '+', '\\', '^', '$'])).then_some(glob)
    };
    inner.split('|').map(glob).collect()
}

fn add_types(draft: &mut Draft, file: &str, table: &Node) {
    let parser = table["commit_parser"].text().unwrap_or("conventional");
    if !matches!(parser, "angular" | "conventional" | "conventional-monorepo") {
        let what = format_args!("the commit_parser {parser}; dispat reads conventional commits");
        draft.skip(file, what);
        return;
    }
    let options = &table["commit_parser_options"];
    let tags = |key: &str, default: &[&'static str]| {
        if options[key].is_null() { default.to_vec() } else { options[key].texts() }
    };
    let patches = tags("patch_tags", &["fix", "perf"]).into_iter().chain(["revert"]);
    let minors = tags("minor_tags", &["feat"]).into_iter();
    draft.set_types(patches.map(|it| (it, Bump::Patch)).chain(minors.map(|it| (it, Bump::Minor))));
    draft.skip_keys(file, [options], "minor_tags patch_tags allowed_tags other_allowed_tags");
}

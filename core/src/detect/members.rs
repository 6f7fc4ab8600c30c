//! The packages that the workspace files at the top of a repository list.

use std::collections::BTreeSet;

use serde_json::Value;

use super::recipes::Tool;
use crate::glob;
use crate::manifest::{Document, Fault, Folder};
use crate::name::RepoPath;
use crate::ports::EntryKind;

/// How far `**` descends.
const DEEPEST: usize = 8;
const SKIPPED: [&str; 3] = ["node_modules", "target", "vendor"];
const MAX_BYTES: usize = 16 << 20;

pub(super) struct Member {
    /// What the configuration calls it: its folder's name, if that tells it from the others.
    pub(super) name: String,
    pub(super) dir: RepoPath,
    pub(super) tool: Tool,
    /// What its manifest calls it.
    pub(super) manifest_name: String,
    /// Whether its manifest forbids publishing it.
    pub(super) is_private: bool,
    /// `publishConfig.registry`
    pub(super) registry: Option<String>,
}

impl Member {
    pub(super) fn path(&self) -> &str {
        if self.dir.as_str().is_empty() { "." } else { self.dir.as_str() }
    }

    /// The major version that the path of a Go module ends in.
    pub(super) fn go_major(&self) -> Option<u64> {
        major(self.manifest_name.rsplit_once('/')?.1).filter(|_| self.tool == Tool::Go)
    }

    /// Its folder, without the last part if that only repeats the major version.
    pub(super) fn line_of_versions(&self) -> &str {
        let (above, last) = self.dir.as_str().rsplit_once('/').unwrap_or(("", self.dir.as_str()));
        if major(last).is_some_and(|it| self.go_major() == Some(it)) {
            above
        } else {
            self.dir.as_str()
        }
    }
}

fn major(part: &str) -> Option<u64> {
    part.strip_prefix('v')?.parse().ok()
}

/// The members of every workspace. Without any, the package at the top.
pub(super) async fn find(folder: Folder<'_>) -> Result<Vec<Member>, Fault> {
    let mut members: Vec<Member> = Vec::new();
    for tool in Tool::ALL {
        for dir in expand(folder, &patterns(folder, tool).await?).await {
            if members.iter().all(|member| member.dir != dir) {
                members.extend(read(folder, tool, dir).await?);
            }
        }
    }
    for tool in Tool::ALL {
        if members.is_empty()
            && (tool != Tool::Pnpm || text(folder, "pnpm-lock.yaml").await.is_some())
        {
            members.extend(read(folder, tool, RepoPath::default()).await?);
        }
    }
    // The major versions of a Go module share their tags, so only the newest can be planned.
    let lines: Vec<_> =
        members.iter().map(|it| (it.line_of_versions().to_owned(), it.go_major())).collect();
    for member in members.iter_mut().filter(|member| member.tool == Tool::Go) {
        member.is_private = (lines.iter())
            .any(|(line, major)| line == member.line_of_versions() && *major > member.go_major());
    }
    let names: Vec<_> = members.iter().map(|member| member.name.clone()).collect();
    for member in &mut members {
        if names.iter().filter(|name| **name == member.name).count() > 1 && member.path() != "." {
            member.name = as_name(&member.dir.as_str().replace('/', "-"));
        }
    }
    Ok(members)
}

/// The globs of the members of `tool`'s workspace. One that starts with `!` takes some out.
async fn patterns(folder: Folder<'_>, tool: Tool) -> Result<Vec<String>, Fault> {
    let texts = |list: &Value| -> Vec<String> {
        list.as_array().into_iter().flatten().filter_map(Value::as_str).map(String::from).collect()
    };
    // The root is a member too, if its manifest names a package.
    let table = |workspace: &Value| {
        let excluded = texts(&workspace["exclude"]).into_iter().map(|it| format!("!{it}"));
        let root = workspace.is_object().then(|| ".".to_owned());
        root.into_iter().chain(texts(&workspace["members"])).chain(excluded).collect()
    };
    Ok(match tool {
        Tool::Pnpm => texts(&data(folder, "pnpm-workspace.yaml").await?["packages"]),
        Tool::Npm => {
            let listed = &data(folder, "package.json").await?["workspaces"];
            texts(listed.get("packages").unwrap_or(listed))
        }
        Tool::Cargo => table(&data(folder, "Cargo.toml").await?["workspace"]),
        Tool::Uv => table(&data(folder, "pyproject.toml").await?["tool"]["uv"]["workspace"]),
        Tool::Go => used_modules(&text(folder, "go.work").await.unwrap_or_default()),
    })
}

fn used_modules(go_work: &str) -> Vec<String> {
    let (mut used, mut is_in_block) = (Vec::new(), false);
    for line in go_work.lines().filter_map(|line| line.split("//").next()).map(str::trim) {
        let stated = line.strip_prefix("use").map(str::trim).filter(|_| !is_in_block);
        match stated.or(is_in_block.then_some(line)) {
            Some("(") => is_in_block = true,
            Some(")") => is_in_block = false,
            Some("") | None => {}
            Some(path) => used.push(path.trim_matches(['"', '`']).to_owned()),
        }
    }
    used
}

async fn expand(folder: Folder<'_>, patterns: &[String]) -> BTreeSet<RepoPath> {
    let mut found = BTreeSet::new();
    let (excluded, included): (Vec<_>, Vec<_>) =
        patterns.iter().partition(|it| it.starts_with('!'));
    for pattern in included {
        found.extend(matching(folder, pattern).await);
    }
    for pattern in excluded {
        let gone = matching(folder, &pattern[1..]).await;
        found.retain(|dir| gone.iter().all(|gone| gone.relative(dir.as_str()).is_none()));
    }
    found
}

/// The folders that `pattern` names. None lies outside the repository.
async fn matching(folder: Folder<'_>, pattern: &str) -> Vec<RepoPath> {
    let mut found = vec![RepoPath::default()];
    for part in pattern.split('/').filter(|part| !matches!(*part, "" | ".")) {
        let mut level = std::mem::take(&mut found);
        for _ in 0..if part == "**" { DEEPEST } else { 1 } {
            let mut below = Vec::new();
            for dir in &level {
                let entries = folder.files.list_folder(&dir.under(folder.root)).await;
                let is_open = |name: &str| !name.starts_with('.') && !SKIPPED.contains(&name);
                let entries = entries.into_iter().flatten().filter(|(name, kind)| {
                    *kind == EntryKind::Folder
                        && (name == part || is_open(name) && glob::matches(part, name))
                });
                below.extend(entries.map(|(name, _)| dir.join(&name)));
            }
            found.extend(if part == "**" { std::mem::replace(&mut level, below) } else { below });
        }
    }
    found
}

/// The package in `dir`, if that has a manifest of `tool` with a name.
async fn read(folder: Folder<'_>, tool: Tool, dir: RepoPath) -> Result<Option<Member>, Fault> {
    let path = dir.join(tool.manifest());
    let Some(content) = text(folder, path.as_str()).await else { return Ok(None) };
    let document = Document::parse(path.as_str(), content.as_bytes())?;
    let Some(manifest_name) = document.manifest().name.clone() else { return Ok(None) };
    let stated = if tool == Tool::Go { Value::Null } else { data(folder, path.as_str()).await? };
    let classifiers = stated["project"]["classifiers"].as_array();
    let is_private = stated["private"] == true
        || stated["package"]["publish"] == false
        || stated["tool"]["uv"]["package"] == false
        || classifiers.is_some_and(|all| all.iter().any(|it| *it == "Private :: Do Not Upload"));
    let known_as = if dir.as_str().is_empty() { &manifest_name } else { dir.as_str() };
    let name = as_name(known_as.rsplit('/').find(|it| major(it).is_none()).unwrap_or(known_as));
    let registry = stated["publishConfig"]["registry"].as_str().map(String::from);
    Ok(Some(Member { name, dir, tool, manifest_name, is_private, registry }))
}

/// Something that can stand in a scope and in a tag.
fn as_name(text: &str) -> String {
    text.to_lowercase().replace(|c: char| !c.is_alphanumeric() && !"._-".contains(c), "-")
}

pub(super) async fn text(folder: Folder<'_>, path: &str) -> Option<String> {
    let bytes = folder.files.read_file(&folder.root.join(path), MAX_BYTES).await.ok()?;
    Some(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

/// The content of a JSON, TOML or YAML file, which is null if there is none.
async fn data(folder: Folder<'_>, path: &str) -> Result<Value, Fault> {
    let Some(text) = text(folder, path).await else { return Ok(Value::Null) };
    let parsed = match path.rsplit('.').next() {
        Some("json") => serde_json::from_str(&text).map_err(|error| error.to_string()),
        Some("toml") => toml::from_str(&text).map_err(|error| error.message().to_owned()),
        _ => serde_yaml::from_str(&text).map_err(|error| error.to_string()),
    };
    parsed.map_err(|error| Fault::new(error).of(path))
}

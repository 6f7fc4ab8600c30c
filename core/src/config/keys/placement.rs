//! `runOnly`, `buildPlatforms`, `buildOutputs` and `runOutputs`.

use std::collections::BTreeMap;

use crate::base::code::Code;
use crate::base::path::{OutsideFolder, clean};
use crate::config::error::{Result, Stated};
use crate::config::field::{Field, Table};
use crate::model::outputs::{InvalidOutputs, check_path};
use crate::model::workspace::{Platform, RunOnly};

/// What other tools call the systems and processors of Go.
const GO_SPELLINGS: [(&str, &str); 7] = [
    ("x86_64", "amd64"),
    ("x64", "amd64"),
    ("x86", "386"),
    ("aarch64", "arm64"),
    ("macos", "darwin"),
    ("osx", "darwin"),
    ("win32", "windows"),
];

/// What one level states. Each key replaces that of the levels before it whole.
#[derive(Debug, Default)]
pub(crate) struct PlacementKeys {
    /// For the build, and for the publication.
    pub(crate) run_only: Option<[RunOnly; 2]>,
    pub(crate) platforms: Option<Vec<Platform>>,
    pub(crate) outputs: Option<Vec<Stated>>,
}

impl PlacementKeys {
    pub(super) fn read(table: &mut Table<'_>) -> Self {
        let platforms = |field: &Field<'_>| field.list(platform);
        Self {
            run_only: table.get("runOnly", |field| field.coded(Code::E225, run_only)).flatten(),
            platforms: table.get("buildPlatforms", |field| field.coded(Code::E225, platforms)),
            outputs: table.get("buildOutputs", |field| field.coded(Code::E225, roots)),
        }
    }
}

/// `runOutputs`, by the lower-case name of a script.
pub(crate) fn sweep_outputs(field: &Field<'_>) -> Result<BTreeMap<String, Vec<Stated>>> {
    field.named(|_, field| roots(field))
}

/// `None` for an empty list, which states nothing.
fn run_only(field: &Field<'_>) -> Result<Option<[RunOnly; 2]>> {
    let places = [
        ("both", RunOnly::Both),
        ("worker", RunOnly::Worker),
        ("orchestrator", RunOnly::Orchestrator),
    ];
    match field.list(|place| place.choice(&places))?[..] {
        [] => Ok(None),
        [both] => Ok(Some([both; 2])),
        [build, publish] => Ok(Some([build, publish])),
        _ => Err(field.error("accepts at most two values, as in [build, publish]")),
    }
}

fn platform(field: &Field<'_>) -> Result<Platform> {
    let text = field.text()?;
    let in_go = |word: &str| {
        let word = word.to_ascii_lowercase();
        let known = GO_SPELLINGS.iter().find(|(other, _)| *other == word);
        let word = known.map_or(word, |(_, go)| (*go).to_owned());
        (!word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric())).then_some(word)
    };
    let meant = text.split_once('/');
    match meant.and_then(|(os, arch)| Some(Platform { os: in_go(os)?, arch: in_go(arch)? })) {
        Some(platform) if platform.to_string() == text => Ok(platform),
        Some(meant) => {
            Err(field.error(format_args!("{text:?} is not Go's spelling; write \"{meant}\"")))
        }
        None => Err(field.error(format_args!("{text:?} is not os/arch, as in \"linux/amd64\""))),
    }
}

/// Paths that can travel, of which none holds another.
fn roots(field: &Field<'_>) -> Result<Vec<Stated>> {
    let roots = field.list(root)?;
    let mut earlier = PathOwners::default();
    for root in &roots {
        if let Some(other) = earlier.overlapping(&root.text) {
            let text = &root.text;
            return Err(
                field.error_in(format_args!("{other:?} and {text:?} overlap; keep the outer one"))
            );
        }
        earlier.insert(&root.text, root.text.clone());
    }
    Ok(roots)
}

fn root(field: &Field<'_>) -> Result<Stated> {
    let text = field.text()?;
    let refuse = |problem| field.error(format_args!("{text:?} cannot travel: {problem}"));
    match clean(&text) {
        _ if text.trim().is_empty() => Err(field.error("must not be empty")),
        Ok(path) if path.is_empty() => {
            Err(field.error("is the whole folder; name what is written inside it"))
        }
        Ok(path) => check_path(&path).map(|()| field.place(path)).map_err(refuse),
        Err(OutsideFolder::Absolute) => Err(field.error(format_args!("{text:?} must be relative"))),
        Err(OutsideFolder::Escaping) => Err(refuse(InvalidOutputs::PathEscape)),
    }
}

/// Paths, each with its owner. Case is ignored, as some of a pool's file systems do.
pub(crate) struct PathOwners<T>(BTreeMap<String, T>);

impl<T> Default for PathOwners<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<T> PathOwners<T> {
    /// With a slash at its end, a path is a prefix of exactly those that it holds.
    fn key(path: &str) -> String {
        format!("{}/", path.to_lowercase())
    }

    pub(crate) fn insert(&mut self, path: &str, owner: T) {
        self.0.insert(Self::key(path), owner);
    }

    /// The owner of `path`, or of one that lies in it.
    pub(crate) fn within(&self, path: &str) -> Option<&T> {
        let key = Self::key(path);
        let (next, owner) = self.0.range(key.clone()..).next()?;
        next.starts_with(&key).then_some(owner)
    }

    /// The same, or else the owner of a path that holds `path`.
    pub(crate) fn overlapping(&self, path: &str) -> Option<&T> {
        let key = Self::key(path);
        self.within(path)
            .or_else(|| key.match_indices('/').find_map(|(end, _)| self.0.get(&key[..=end])))
    }
}

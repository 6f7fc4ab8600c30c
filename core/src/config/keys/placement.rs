//! `runOnly`, `buildPlatforms`, `buildOutputs` and `runOutputs`.

use std::collections::BTreeMap;

use super::scheduling::per_stage;
use crate::base::path::{OutsideFolder, clean};
use crate::config::error::Result;
use crate::config::spanned::{Spanned, checked};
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

/// `runOnly`, for the build and for the publication. An empty list states nothing.
#[derive(Debug, Default)]
pub(crate) struct StageNodes(pub(crate) Option<[RunOnly; 2]>);

checked!(StageNodes, Vec<RunOnly>, |list: Spanned<Vec<_>>| {
    per_stage(&list.value).map(StageNodes).map_err(|why| list.place.invalid(why))
});

#[derive(Debug)]
pub(crate) struct Platforms(pub(crate) Vec<Platform>);

checked!(Platforms, Vec<Spanned>, |list: Spanned<Vec<Spanned>>| {
    list.value.iter().map(|text| text.parse(platform)).collect::<Result<_>>().map(Platforms)
});

fn platform(text: &str) -> Result<Platform, String> {
    let in_go = |word: &str| {
        let word = word.to_ascii_lowercase();
        let known = GO_SPELLINGS.iter().find(|(other, _)| *other == word);
        let word = known.map_or(word, |(_, go)| (*go).to_owned());
        (!word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric())).then_some(word)
    };
    let meant = text.split_once('/');
    match meant.and_then(|(os, arch)| Some(Platform { os: in_go(os)?, arch: in_go(arch)? })) {
        Some(platform) if platform.to_string() == text => Ok(platform),
        Some(meant) => Err(format!("is not Go's spelling; write \"{meant}\"")),
        None => Err("is not os/arch, as in \"linux/amd64\"".into()),
    }
}

/// Paths that can travel between nodes, of which none holds another.
#[derive(Debug)]
pub(crate) struct OutputRoots(pub(crate) Vec<Spanned>);

checked!(OutputRoots, Vec<Spanned>, output_roots);

fn output_roots(Spanned { value: mut roots, place }: Spanned<Vec<Spanned>>) -> Result<OutputRoots> {
    let mut earlier = PathOwners::default();
    for root in &mut roots {
        let path = output_root(root)?;
        if let Some(other) = earlier.overlapping(&path) {
            let message = format_args!("{other:?} and {path:?} overlap; keep the outer one");
            return Err(place.error_in(message));
        }
        earlier.insert(&path, path.clone());
        root.value = path;
    }
    Ok(OutputRoots(roots))
}

fn output_root(Spanned { value: text, place }: &Spanned) -> Result<String> {
    let refuse = |why| place.invalid(format_args!("{text:?} cannot travel: {why}"));
    match clean(text) {
        _ if text.trim().is_empty() => Err(place.invalid("must not be empty")),
        Ok(path) if path.is_empty() => {
            Err(place.invalid("is the whole folder; name what is written inside it"))
        }
        Ok(path) => check_path(&path).map(|()| path).map_err(refuse),
        Err(OutsideFolder::Absolute) => {
            Err(place.invalid(format_args!("{text:?} must be relative")))
        }
        Err(OutsideFolder::Escaping) => Err(place.invalid(format_args!(
            "{text:?} cannot travel: {}; build into the folder, or set `runOnly: orchestrator`",
            InvalidOutputs::PathEscape
        ))),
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

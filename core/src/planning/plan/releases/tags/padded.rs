//! Tags with a leading zero. `v24.04.1` may be a release, and `v2024.01.05` the day of a deployment.

use super::{ManifestVersion, Release, UnreadTag, ancestors};
use crate::base::{Version, core_of};
use crate::model::history::History;
use crate::model::workspace::Package;

/// A tag with a leading zero that may be a package's highest release.
#[derive(Debug, Clone)]
pub(crate) struct PaddedTag {
    pub(crate) tag: UnreadTag,
    pub(crate) version: Version,
}

impl PaddedTag {
    /// The highest of `padded` above `baseline`, unless the releases of `readers` are seen to run
    /// beside such tags: a manifest keeps to the baseline, or the baseline came after one of them.
    pub(super) fn in_doubt<'a>(
        padded: impl Iterator<Item = Release<'a>>,
        baseline: Option<&Release>,
        readers: &[&Package],
        history: &History,
    ) -> Option<Self> {
        let is_above =
            |it: &Release| baseline.is_none_or(|baseline| it.version() > baseline.version());
        let above: Vec<_> = padded.filter(is_above).collect();
        let highest = above.iter().max_by_key(|it| (&it.spelling, &it.tag.name))?;
        if let Some(baseline) = baseline {
            let mut stated =
                readers.iter().filter_map(|it| ManifestVersion::of(it, Some(baseline.version())));
            let keeps_to_baseline = |stated: ManifestVersion| {
                stated.version() >= baseline.version()
                    && core_of(stated.version()) < core_of(highest.version())
            };
            if stated.any(keeps_to_baseline) {
                return None;
            }
            let is_passed = ancestors(history, baseline.tag.commit);
            if above.iter().any(|it| is_passed(it.tag.commit)) {
                return None;
            }
        }
        Some(Self { tag: UnreadTag::new(highest.tag, history), version: highest.version().clone() })
    }
}

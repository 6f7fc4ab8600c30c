//! Which range a dependency on another package gets.

use super::catalogue::Need;
use super::{Index, Reconciler, Source, Turn};
use crate::base::{Version, glob};
use crate::formats::range::{Reference, Syntax, VersionRange};
use crate::model::workspace::{AutoVersion, DependencyKind, PackageId, RangePolicy};
use crate::planning::plan::Planned;

impl Reconciler<'_> {
    /// The range for `need`, of `source`, now that its provider is to have `version`. Without one the
    /// dependency stays as it is.
    pub(super) fn range_for(
        &self,
        index: &Index,
        turn: Turn<'_>,
        (source, need): (&Source, &Need),
        (provider, version): (PackageId, &Version),
    ) -> Option<String> {
        let (policy, kind) = (turn.policy, need.declaration.kind);
        let reference = need.syntax.read(index.original(need));
        if reference == Reference::Alias
            || policy.needs_link && !source.links(&need.declaration.name)
        {
            return None;
        }
        let protocol = index.original(need).strip_prefix("workspace:");
        let must_go =
            protocol.is_some() && policy.replaces_protocols && kind != DependencyKind::Dev;
        let is_overwritten =
            policy.range != RangePolicy::Keep || need.syntax == Syntax::Tag || must_go;
        // A new range would drop the name in `workspace:name@^1.0.0`.
        if is_overwritten && !protocol.is_some_and(|rest| rest.contains('@')) {
            return Some(need.syntax.render(&policy.range, version));
        }
        let theirs = self.planned[&provider];
        // A stable release stays on the provider's last stable one while that is on a prerelease.
        let wants_stable = turn.planned.next.pre.is_empty() && !version.pre.is_empty();
        let stable = last_stable(theirs).filter(|_| wants_stable);
        match reference {
            Reference::Folder if kind != DependencyKind::Dev => {
                Some(need.syntax.render(&policy.range, stable.unwrap_or(version)))
            }
            Reference::Versions(range) => {
                let consumer = &self.workspace[turn.planned.id];
                let is_declared = !consumer.stated.is_discovered
                    && consumer.distinct_providers().any(|id| id == provider);
                if !is_declared && !need.is_link() && !index.means(&range, need, theirs) {
                    return None;
                }
                let stable = stable.filter(|_| !need.is_bound() && !range.names_prerelease());
                let version = stable.unwrap_or(version);
                let stays =
                    (kind == DependencyKind::Peer || stable.is_some()) && range.admits(version);
                Some(if stays { index.original(need).to_owned() } else { range.moved_to(version) })
            }
            _ => None,
        }
    }
}

impl Index {
    /// The range that `need` had before this run moved it.
    pub(super) fn original<'a>(&'a self, need: &'a Need) -> &'a str {
        let now = &need.declaration.range;
        self.originals.get(&key(need, now)).unwrap_or(now)
    }

    /// Notes that `need` now has `range`.
    pub(super) fn note_moved(&mut self, need: &Need, range: &str) {
        self.originals.insert(key(need, range), self.original(need).to_owned());
    }

    /// Whether `range`, of `need`, means the package and not some older release in the registry.
    pub(super) fn means(&self, range: &VersionRange<'_>, need: &Need, provider: &Planned) -> bool {
        let planned = provider.is_releasing().then_some(&provider.next);
        let mut known = provider.published.iter().chain(last_stable(provider)).chain(planned);
        let stated = self.stated.get(&(provider.id, need.ecosystem));
        known.any(|version| range.admits(version))
            || stated.is_some_and(|it| range.admits_stated(it))
    }
}

pub(super) type RangeKey = (String, String, DependencyKind, String);

fn key(need: &Need, range: &str) -> RangeKey {
    (need.file.clone(), need.declaration.name.clone(), need.declaration.kind, range.to_owned())
}

pub(super) fn last_stable(planned: &Planned) -> Option<&Version> {
    let is_release = planned.base_is_initial || planned.base != Version::new(0, 0, 0);
    is_release.then_some(&planned.base).filter(|base| base.pre.is_empty())
}

/// Whether `kinds` and `match` let a dependency of `kind` with `range` be rewritten.
pub(super) fn is_selected(policy: &AutoVersion, kind: DependencyKind, range: &str) -> bool {
    (policy.kinds.is_empty() || policy.kinds.contains(&kind))
        && (policy.matching.is_empty() || policy.matching.iter().any(|it| glob::matches(it, range)))
}

/// Whether `range` asks for the planned version of `provider`, and would not do with an earlier one.
pub(super) fn needs_planned(syntax: Syntax, range: &str, provider: &Planned) -> bool {
    match syntax.read(range) {
        Reference::Versions(read) => {
            read.admits(&provider.next)
                && !provider.published.as_ref().is_some_and(|it| read.admits(it))
        }
        _ => names(range, &provider.next),
    }
}

/// Whether `range` spells out `version`, and not just a version that starts or ends like it.
pub(super) fn names(range: &str, version: &Version) -> bool {
    let version = version.to_string();
    range.match_indices(&version).any(|(at, _)| {
        !range[..at].ends_with(|c: char| c.is_ascii_digit() || c == '.')
            && !range[at + version.len()..]
                .starts_with(|c: char| c.is_ascii_alphanumeric() || c == '.')
    })
}

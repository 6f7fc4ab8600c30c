//! Replace rules: literal text with the names and versions of a package and its providers filled in.

use super::{Reconciler, Turn};
use crate::base::{Version, glob};
use crate::formats::manifest::{Effect, FileError, Replacement};
use crate::model::workspace::{PackageId, ReplaceRule};
use crate::planning::plan::Planned;
use crate::runtime::event::{ManifestEvent, Place};

const OF_PROVIDER: [&str; 3] = ["{provider}", "{providerVersion}", "{providerPrevious}"];

/// A rule with its placeholders filled in, and what has come of it.
pub(super) struct Expanded<'r> {
    /// The position of its rule.
    pub(super) origin: usize,
    rule: &'r ReplaceRule,
    replacement: Replacement,
    provider: Option<(PackageId, &'r Version)>,
    has_files: bool,
    /// Whether a file holds either of its texts.
    pub(super) is_found: bool,
    occurrences: usize,
}

impl Reconciler<'_> {
    pub(super) async fn apply_rules(&self, turn: Turn<'_>) -> Result<(), FileError> {
        let id = turn.planned.id;
        let providers = self.workspace[id].distinct_providers();
        let providers: Vec<_> =
            providers.filter_map(|it| Some((it, self.version_for(turn, it)?))).collect();
        let mut rules = self.expand(&turn.policy.rules, turn.planned, &providers);
        self.replace(turn.place, id, &mut rules, &|_| false).await?;
        self.report_idle(turn.place, &rules);
        for expanded in &rules {
            let Some((provider, version)) = expanded.provider else { continue };
            if expanded.occurrences > 0 {
                self.remark(turn, provider, version, None);
            }
            if expanded.is_found && expanded.writes_version() && self.is_updated(turn, provider) {
                self.note(id, |notes| notes.in_rules.insert(provider));
            }
        }
        Ok(())
    }

    /// Warns of each rule whose files hold neither of its texts.
    pub(super) fn report_idle(&self, place: Place<'_>, rules: &[Expanded<'_>]) {
        for expanded in rules.iter().filter(|it| it.has_files && !it.is_found) {
            self.emit(
                place,
                ManifestEvent::IdleRule(&expanded.rule.files, &expanded.replacement.find),
            );
        }
    }

    /// Finds what the rules wrote for a fallen provider, and writes what they would have written now.
    pub(super) async fn retreat_rules(&self, turn: Turn<'_>) -> Result<(), FileError> {
        let id = turn.planned.id;
        for provider in self.note(id, |notes| notes.in_rules.clone()) {
            let version = self.version_for(turn, provider).filter(|_| (turn.has_fallen)(provider));
            let Some(version) = version else { continue };
            let [written, mut rules] = [&self.planned[&provider].next, version]
                .map(|it| self.expand(&turn.policy.rules, turn.planned, &[(provider, it)]));
            for (rule, before) in rules.iter_mut().zip(written) {
                rule.replacement.find = before.replacement.write;
            }
            rules.retain(Expanded::writes_version);
            self.replace(turn.place, id, &mut rules, &|_| false).await?;
            self.remark(turn, provider, version, None);
            self.note(id, |notes| notes.in_rules.remove(&provider));
        }
        Ok(())
    }

    /// Each of `rules` once, or once for each of `providers` if it speaks of one.
    pub(super) fn expand<'r>(
        &self,
        rules: &'r [ReplaceRule],
        planned: &Planned,
        providers: &[(PackageId, &'r Version)],
    ) -> Vec<Expanded<'r>> {
        let mut expanded = Vec::new();
        for (origin, rule) in rules.iter().enumerate() {
            let is_each =
                OF_PROVIDER.iter().any(|it| rule.find.contains(it) || rule.write.contains(it));
            let subjects =
                if is_each { providers.iter().copied().map(Some).collect() } else { vec![None] };
            for provider in subjects {
                let mut values = vec![
                    ("{name}", self.workspace[planned.id].name.to_string()),
                    ("{version}", planned.final_version().to_string()),
                    ("{previous}", planned.previous().to_string()),
                ];
                if let Some((id, version)) = provider {
                    let (name, previous) = (&self.workspace[id].name, self.planned[&id].previous());
                    let theirs = [name.to_string(), version.to_string(), previous.to_string()];
                    values.extend(OF_PROVIDER.into_iter().zip(theirs));
                }
                let find = fill(&rule.find, &values);
                let replacement = Replacement { find, write: fill(&rule.write, &values) };
                expanded.push(Expanded {
                    origin,
                    rule,
                    replacement,
                    provider,
                    has_files: false,
                    is_found: false,
                    occurrences: 0,
                });
            }
        }
        expanded
    }

    /// Applies `rules` to the files of a package, and gives the occurrences in each file that changed.
    pub(super) async fn replace(
        &self,
        place: Place<'_>,
        id: PackageId,
        rules: &mut [Expanded<'_>],
        foreign: &dyn Fn(&str) -> bool,
    ) -> Result<Vec<usize>, FileError> {
        let (dir, mut changed) = (&self.workspace[id].dir, Vec::new());
        if rules.is_empty() {
            return Ok(changed);
        }
        let (files, faults) = self.folder().regular_files(dir, foreign).await;
        for fault in &faults {
            self.emit(place, ManifestEvent::Unreadable(fault));
        }
        for path in &files {
            let file = dir.relative(path.as_str()).unwrap_or_default();
            let selects =
                |it: &&mut Expanded<'_>| it.rule.files.iter().any(|it| glob::matches(it, file));
            let selected: Vec<_> = rules.iter_mut().filter(selects).collect();
            if selected.is_empty() {
                continue;
            }
            let Some(mut bytes) = self.folder().read_text(path.as_str()).await? else { continue };
            let mut occurrences = 0;
            for rule in selected {
                let result = rule.replacement.apply(&mut bytes).map_err(|fault| fault.of(path))?;
                rule.has_files = true;
                rule.is_found |=
                    result.effect != Effect::Missing || rule.replacement.is_done_in(&bytes);
                rule.occurrences += result.occurrences;
                occurrences += result.occurrences;
            }
            if occurrences > 0 {
                self.folder().write(path.as_str(), &bytes).await?;
                self.claim(id, path.as_str()).await;
                self.mark_unsynced(id);
                self.emit(place, ManifestEvent::Replaced(file, occurrences));
                changed.push(occurrences);
            }
        }
        Ok(changed)
    }
}

impl Expanded<'_> {
    fn writes_version(&self) -> bool {
        self.rule.write.contains("{providerVersion}")
    }
}

/// One pass, so that a value is never searched for a placeholder.
fn fill(template: &str, values: &[(&str, String)]) -> String {
    let (mut filled, mut rest) = (String::new(), template);
    while let Some(at) = rest.find('{') {
        let known = values.iter().find(|(name, _)| rest[at..].starts_with(name));
        let (name, value) = known.map_or(("{", "{"), |(name, value)| (name, value));
        filled.extend([&rest[..at], value]);
        rest = &rest[at + name.len()..];
    }
    filled + rest
}

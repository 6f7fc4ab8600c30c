//! Turns the parsed messages into changes, by resolving each scope to its packages.

use std::sync::Arc;

use super::changes::{Change, Changes, CommitUnits};
use super::lost_requests::LostRequestFinder;
use super::messages::{Messages, Strictness};
use super::paths::ChangedFiles;
use super::scopes::{ScopeSite, Selector};
use super::{back_merges, scopes};
use crate::base::{Bump, Code};
use crate::formats::commit::{Kind, Message, ReleaseAs, Scope, Target, Unit};
use crate::model::history::CommitIndex;
use crate::model::workspace::{PackageId, RepositoryId, SharedNumbers, Versioning};
use crate::planning::plan::releases::Windows;
use crate::planning::plan::{Diagnostics, PackageSet};

/// Resolves every scope, and reports what is wrong with each message.
pub(crate) fn resolve<'a>(
    messages: &'a Messages<'a>,
    files: &ChangedFiles,
    windows: &Windows,
    versioned: &PackageSet,
    diagnostics: &mut Diagnostics,
) -> Changes<'a> {
    let none = Arc::new(PackageSet::empty(windows.package_count));
    let mut list = Vec::with_capacity(messages.parsed.len());
    let mut written = vec![None; messages.history.commits.len()];
    let mut lost_requests = Vec::new();
    for (age, (commit, message)) in messages.parsed.iter().enumerate() {
        let (commit, start) = (*commit, list.len());
        let repository = messages.history.repository_of(commit);
        let touched_by = |commit| files.touched_by(commit);
        let touched = back_merges::own_packages(commit, message, messages, windows, touched_by);
        let mut resolver = Resolver {
            messages,
            commit,
            age,
            repository,
            touched: Arc::new(touched),
            later: windows.not_yet_there(commit),
            versioned,
            none: &none,
            problems: Vec::new(),
        };
        list.extend(message.valid_units().map(|(at, unit)| resolver.change(at, unit)));

        let (own, touched) = (&list[start..], &*resolver.touched);
        let finder = LostRequestFinder { messages, windows, versioned, touched };
        let requests = finder.find((commit, age), message, own);
        let mut about = PackageSet::clone(if own.is_empty() { touched } else { &none });
        for change in own {
            about |= &change.scope;
        }
        for request in &requests {
            about |= &request.packages;
        }
        lost_requests.extend(requests);

        let pending = windows.pending(commit, &about);
        let is_reported = if about.is_empty() {
            // A commit about no package stops mattering with the next release of any.
            let all = messages.scopes.range(ScopeSite::of_header(repository)) & versioned;
            !all.is_empty() && all.is_subset(&windows.pending(commit, &all))
        } else {
            pending.overlaps(versioned)
        };
        if is_reported || messages.strictness == Strictness::Check {
            resolver.report(message, diagnostics);
        }
        let (count, changes) = (message.units.len(), start..list.len());
        let reported_for = is_reported.then(|| Arc::new(pending & versioned));
        written[commit.0] = Some(CommitUnits { count, changes, reported_for });
    }
    Changes { list, written, lost: lost_requests }
}

/// Resolves the scope lists of one commit.
struct Resolver<'r, 'a> {
    messages: &'a Messages<'a>,
    commit: CommitIndex,
    age: usize,
    repository: RepositoryId,
    /// The packages whose files the commit changes.
    touched: Arc<PackageSet>,
    /// The packages whose folder came after the commit.
    later: &'r PackageSet,
    versioned: &'r PackageSet,
    none: &'r Arc<PackageSet>,
    problems: Vec<ScopeProblem<'a>>,
}

/// Something to report about a scope. Putting it into words is slow, and mostly not needed.
enum ScopeProblem<'a> {
    /// A list with terms that name no package. It is strict if every term has to name one.
    Terms {
        selector: Arc<Selector>,
        is_strict: bool,
    },
    NoPackage(&'a Unit<'a>),
}

impl<'a> Resolver<'_, 'a> {
    fn change(&mut self, position: usize, unit: &'a Unit<'a>) -> Change<'a> {
        let selector = self.messages.scopes.of_header(self.repository, unit);
        let mut scope = match &selector {
            Some(selector) => selector.in_header(unit, &self.touched),
            None => Arc::clone(&self.touched),
        };
        let mut is_scoped = selector.as_ref().is_some_and(|it| !it.has_only_topics);
        let is_pin = matches!(unit.release_as, Some(ReleaseAs::Pin(_)));
        let mut is_explained = !is_scoped && !unit.corrections.is_empty();
        let mut pin_limit = None;
        let mut pins_group = false;
        if let Some(packages) = self.implied_by_pin(unit, selector.as_deref()) {
            pins_group = packages.len() > 1;
            scope = Arc::new(packages);
        } else if let Some(selector) = &selector {
            let is_strict = scopes::steers(unit) || is_pin;
            is_explained |= selector.is_non_package || is_strict && selector.has_topic;
            if is_pin && selector.has_topic {
                pin_limit = Some(selector.without_topics(&self.touched));
            }
            if selector.falls_back_on_files(unit, self.later, self.versioned) {
                // As under any topic, a correction takes the scope of its target.
                let has_target = unit.corrections.iter().any(|it| it.target != Target::All);
                is_scoped &= !(has_target && scope.is_subset(self.later));
                pin_limit = pin_limit.or_else(|| is_pin.then(|| Arc::clone(&scope)));
                scope = selector.with_files(&self.touched, self.later);
            }
            if !unit.is_idle() {
                self.check(selector, is_strict);
            }
        }
        if scope.is_empty() && !is_explained && self.is_meant_to_release(unit) {
            self.problems.push(ScopeProblem::NoPackage(unit));
        }
        let bump_limit = self.footer(unit.propagate_scope.as_ref(), unit.bump != Bump::None);
        let channel_limit = self.footer(unit.propagate_channel_scope.as_ref(), true);
        Change {
            unit,
            commit: self.commit,
            commit_id: self.messages.history[self.commit].id,
            repository: self.repository,
            age: self.age,
            position,
            found_no_package: scope.is_empty(),
            scope,
            explicit: Arc::clone(selector.as_ref().map_or(self.none, |it| &it.explicit)),
            is_scoped,
            pins_group,
            pin_limit,
            channel_limit: channel_limit.or_else(|| bump_limit.clone()),
            bump_limit,
            corrects: Vec::new(),
            suppressed: None,
        }
    }

    /// The packages of a pin that names none, where there is only one version that it can mean.
    ///
    /// release-please writes the branch as the scope. Any other topic may be a package that is gone.
    fn implied_by_pin(&self, unit: &Unit, selector: Option<&Selector>) -> Option<PackageSet> {
        let Messages { workspace, history, scopes, .. } = self.messages;
        let names_branch = selector.is_some_and(|it| it.has_only_topics)
            && unit.scope.as_ref().is_some_and(|it| matches!(it.as_str(), "main" | "master"));
        let names_nothing = selector.is_none() && self.touched.is_empty();
        if !matches!(unit.release_as, Some(ReleaseAs::Pin(_)))
            || !(names_branch || names_nothing)
            || !unit.corrections.is_empty()
            || history[self.commit].parents.len() > 1
        {
            return None;
        }
        let all =
            (scopes.range(ScopeSite::of_header(self.repository)) & self.versioned) - self.later;
        let group = workspace.group_of(all.iter().next()?);
        let is_fixed = |id: PackageId| {
            let Versioning::Shared { numbers, is_sparse, .. } = workspace[id].versioning else {
                return false;
            };
            workspace.group_of(id) == group && numbers == SharedNumbers::All && !is_sparse
        };
        let has_one_version = all.len() == 1 || all.iter().all(is_fixed);
        (has_one_version && self.touched.is_subset(&all)).then_some(all)
    }

    /// A chore or a merge outside the packages is ordinary, even where every type has a bump.
    fn is_meant_to_release(&self, unit: &Unit) -> bool {
        let is_marked = match &unit.kind {
            Kind::Change(name) => unit.is_breaking || matches!(&**name, "feat" | "fix" | "perf"),
            Kind::Cancel | Kind::Release => false,
        };
        let is_merge = self.messages.history[self.commit].parents.len() > 1;
        unit.has_directives
            || unit.kind == Kind::Cancel
            || is_marked && unit.bump != Bump::None && !unit.is_revert() && !is_merge
    }

    fn footer(&mut self, scope: Option<&Scope>, is_checked: bool) -> Option<Arc<PackageSet>> {
        let site = ScopeSite { repository: self.repository, is_footer: true };
        let selector = self.messages.scopes.selector(site, scope?);
        if is_checked {
            self.check(&selector, true);
        }
        Some(selector.in_footer(&self.touched))
    }

    fn check(&mut self, selector: &Arc<Selector>, is_strict: bool) {
        if selector.has_unknown_terms() {
            self.problems.push(ScopeProblem::Terms { selector: Arc::clone(selector), is_strict });
        }
    }

    fn report(&self, message: &Message, diagnostics: &mut Diagnostics) {
        let (commit, scopes) = (&self.messages.history[self.commit], &self.messages.scopes);
        let mut add = |code: Code, text: &str| {
            // Git and forges write merges, and nobody can be asked to correct those.
            let code = if code.is_error() && commit.parents.len() > 1 { Code::W137 } else { code };
            diagnostics.add(code, text).at(commit.id);
        };
        let is_about_none = |(_, unit): (usize, &Unit)| {
            scopes.of_header(self.repository, unit).is_some_and(|it| it.is_only_non_package)
        };
        for finding in &message.findings {
            if finding.code.is_error() || !message.valid_units().any(is_about_none) {
                add(finding.code, &finding.message);
            }
        }
        for problem in &self.problems {
            match problem {
                ScopeProblem::Terms { selector, is_strict } => {
                    for (code, text) in scopes.problems(selector, *is_strict) {
                        add(code, &text);
                    }
                }
                ScopeProblem::NoPackage(unit) => {
                    add(Code::W131, &scopes.no_package(self.repository, unit))
                }
            }
        }
    }
}

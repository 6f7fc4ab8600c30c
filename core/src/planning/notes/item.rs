//! One change, as an item of a list.

use super::inert::{inert, inert_blocks, without_closing_words};
use super::links::Pages;
use crate::base::glob;
use crate::formats::commit::plain_body;
use crate::model::workspace::{Package, Workspace};
use crate::planning::plan::{Note, Planned};

/// How much of its scope an item shows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scopes {
    /// In the notes of one package, the names of packages say nothing.
    Telling,
    /// The notes are those of several packages.
    Whole,
}

/// The item for `note` in the notes of `planned`, without a final newline.
pub(super) fn render(
    workspace: &Workspace,
    planned: &Planned,
    note: &Note,
    scopes: Scopes,
) -> String {
    // Escaping could disguise a secret, so the mask comes first.
    let mask = &workspace.mask;
    let inert = |text: &str| inert(&mask.apply_to_record(text));
    let (package, source) = (&workspace[planned.id], &note.source);
    let pages = Pages::of(workspace, package, source.repository);
    let mut line = String::from("-");

    let scope = telling_scope(workspace, planned, &source.scope, scopes);
    if !scope.is_empty() {
        line.extend([" **", &inert(&scope.join(", ")), ":**"]);
    }
    let request = source.request.filter(|_| pages.is_some());
    let bare = request.and_then(|it| note.description.strip_suffix(&format!(" ({it})")));
    let description = bare.unwrap_or(&note.description);
    line.extend([" ", &inert(description)]);
    if !note.corrects.is_empty() {
        line.extend([" (corrects ", &note.corrects.join(", "), ")"]);
    }
    if package.changelog.has_authors && !source.authors.is_empty() {
        let names = inert(&source.authors.join(", "));
        let text = line.trim_end_matches(['"', '\'', '”', '’', ')', '*', '_']);
        if text.ends_with(['.', '!', '?', '…', '。', '！', '？']) {
            line.extend([" (by ", &names, ")"]);
        } else {
            line.extend([" by ", &names]);
        }
    }
    if let Some(pages) = pages {
        line.extend(request.map(|request| match pages.request(request) {
            Some(url) => format!(" ([{request}]({url}))"),
            None => format!(" ({request})"),
        }));
        line.extend([format!(" ([{:.7}]({}))", source.commit, pages.commit(source.commit))]);
    }

    let mut prose = String::new();
    if package.changelog.has_bodies {
        prose = plain_body(&note.body, workspace.rules(source.repository).parser);
        prose.extend(["\n", &source.remarks, "\n"]);
    }
    if !source.breaking.eq_ignore_ascii_case(description) {
        prose.extend(["\n", &source.breaking]);
    }
    let prose = inert_blocks(&mask.apply_to_record(&prose));
    if !prose.is_empty() {
        line.push('\n');
    }
    for below in prose.lines() {
        line.extend([if below.is_empty() { "\n" } else { "\n  " }, below]);
    }
    without_closing_words(&line)
}

/// The terms of a scope that say more than whose notes these are.
fn telling_scope<'a>(
    workspace: &Workspace,
    planned: &Planned,
    terms: &'a [String],
    scopes: Scopes,
) -> Vec<&'a str> {
    let mut terms: Vec<_> = terms.iter().map(String::as_str).collect();
    terms.retain(|term| !matches!(*term, "." | "*"));
    let package = &workspace[planned.id];
    if scopes == Scopes::Telling && terms.iter().any(|term| names(term, package)) {
        let names_any = |term| workspace.packages.iter().any(|other| names(term, other));
        terms.retain(|term| !names(term, package) && !names_any(term));
    }
    terms
}

/// An alias that is unlike the name, as `tabs` is for `ui`, stands for a part of the package.
fn names(term: &str, package: &Package) -> bool {
    let is_alike = || {
        let [term, name] = [term, package.name.as_str()].map(str::to_lowercase);
        let ends_in = |long: &str, short| {
            long.strip_suffix(short).is_some_and(|start| !start.ends_with(char::is_alphanumeric))
        };
        ends_in(&term, &name) || ends_in(&name, &term)
    };
    glob::matches_any_case(term, package.name.as_str())
        || package.scopes.iter().any(|alias| alias.eq_ignore_ascii_case(term)) && is_alike()
}

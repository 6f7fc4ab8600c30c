//! `dispat for`: shell text for each item of a list, one item at a time.

use dispat_core::base::RepoPath;
use dispat_core::base::glob::matches_any_case;
use dispat_core::model::workspace::{PackageId, Space, Workspace};
use dispat_core::planning::selection::{Selection, Terms};

use super::Scope;
use super::terminal::Terminal;
use crate::arguments::scripting::ForArgs;
use crate::commands::run::window;
use crate::failure::{Exit, Failure, Result};
use crate::session::Session;

/// The variables that describe an item. One without a value is taken out of the environment.
type Item = Vec<(&'static str, Option<String>)>;

/// Whether the items are packages, spaces or groups rather than words.
pub(super) fn visits_workspace(args: &ForArgs) -> bool {
    args.has_window() || !args.window.selection.terms().is_empty()
}

pub(super) async fn run(scope: &Scope, args: &ForArgs) -> Result<Exit> {
    let interrupt = &scope.process().interrupt;
    let mut terminal = Terminal::new(scope.process(), scope.session(), &args.setting)?;
    let items = match scope.session().filter(|_| visits_workspace(args)) {
        Some(session) => {
            terminal.shell.clone_from(&session.workspace.run.shell);
            if args.has_window() {
                of_window(session, args).await?
            } else {
                of_terms(session, args)?
            }
        }
        None => args.words.iter().map(|word| vec![("DISPAT_ITEM", Some(word.clone()))]).collect(),
    };
    if items.is_empty() && args.require_items {
        let cause = "the list is empty, and --require-items is set";
        return Err(Failure::new("nothing to iterate over", cause));
    }

    let (total, mut first_failure) = (items.len(), None);
    for (index, item) in items.into_iter().enumerate() {
        let mut visit = terminal.clone();
        let place = [("DISPAT_INDEX", index), ("DISPAT_TOTAL", total)];
        visit.env.extend(place.map(|(name, number)| (name.to_owned(), number.to_string())));
        for (name, value) in item {
            match value {
                Some(value) => drop(visit.env.insert(name.into(), value)),
                None => visit.unset.push(name.into()),
            }
        }
        let exit = visit.run(&args.texts).await;
        first_failure = first_failure.or((exit != Exit::Success).then_some(exit));
        if interrupt.is_raised() || first_failure.is_some() && !args.keep_going {
            break;
        }
    }
    let otherwise = Exit::failure_if(interrupt.is_raised());
    Ok(terminal.conclude(first_failure.unwrap_or(otherwise)).await)
}

/// The packages that `dispat run` would cover, or all the others.
async fn of_window(session: &Session, args: &ForArgs) -> Result<Vec<Item>> {
    let workspace = &session.workspace;
    let selection = session.select(&args.window.selection)?;
    let plan = session.sound_plan().await?;
    let window = window(session, args.window.since.as_deref()).await?;
    let changed = selection.cover(workspace, &plan, &window, args.window.consumers).packages;
    let ids = plan.packages.iter().map(|planned| planned.id);
    let visited = ids.filter(|id| changed.contains(id) != args.unchanged);
    Ok(visited.map(|id| package(workspace, id)).collect())
}

/// What the terms name, which are all of one kind.
fn of_terms(session: &Session, args: &ForArgs) -> Result<Vec<Item>> {
    let (workspace, terms) = (&session.workspace, args.window.selection.terms());
    let spaces = || workspace.spaces.iter().filter(|space| !space.is_standalone);
    // A space or a group is an item even if it holds no package, which a selection would refuse.
    let unmatched = |terms: &[String], names: Vec<&str>| {
        let is_unmatched = |term: &&String| !names.iter().any(|name| matches_any_case(term, name));
        terms.iter().filter(is_unmatched).cloned().collect()
    };
    let checked = Terms {
        packages: terms.packages.clone(),
        spaces: unmatched(&terms.spaces, spaces().map(|space| space.name.as_str()).collect()),
        groups: unmatched(&terms.groups, workspace.groups.iter().map(AsRef::as_ref).collect()),
    };
    Selection::resolve(workspace, &checked, &RepoPath::default())
        .map_err(|error| Failure::new("invalid selection", error))?;

    let names =
        |terms: &[String], name: &str| terms.iter().any(|term| matches_any_case(term, name));
    let packages = workspace.packages().filter(|(_, it)| names(&terms.packages, it.name.as_str()));
    let spaces = spaces().filter(|it| names(&terms.spaces, it.name.as_str()));
    let groups = workspace.groups.iter().filter(|name| names(&terms.groups, name.as_str()));
    let group =
        |name: &str| ["DISPAT_ITEM", "DISPAT_GROUP"].map(|key| (key, Some(name.into()))).into();
    Ok((packages.map(|(id, _)| package(workspace, id)))
        .chain(spaces.map(|it| space(workspace, it)))
        .chain(groups.map(|name| group(name.as_str())))
        .collect())
}

fn package(workspace: &Workspace, id: PackageId) -> Item {
    let package = &workspace[id];
    vec![
        ("DISPAT_ITEM", Some(package.name.to_string())),
        ("DISPAT_PACKAGE", Some(package.name.to_string())),
        ("DISPAT_SPACE", Some(workspace[package.space].name.to_string())),
        ("DISPAT_DIR", Some(absolute(workspace, &package.dir))),
        ("DISPAT_GROUP", package.versioning.group().map(ToString::to_string)),
    ]
}

fn space(workspace: &Workspace, space: &Space) -> Item {
    let group = workspace.groups.iter().find(|group| group.as_str() == space.name.as_str());
    vec![
        ("DISPAT_ITEM", Some(space.name.to_string())),
        ("DISPAT_SPACE", Some(space.name.to_string())),
        ("DISPAT_DIR", space.paths.first().map(|path| absolute(workspace, path))),
        ("DISPAT_GROUP", group.map(ToString::to_string)),
    ]
}

fn absolute(workspace: &Workspace, dir: &RepoPath) -> String {
    dir.under(&workspace.root).display().to_string()
}

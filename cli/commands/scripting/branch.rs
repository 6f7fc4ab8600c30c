//! `dispat if`: the shell text of the first condition that holds.

use std::slice;

use dispat_core::planning::selection::Selection;
use tracing::info;

use super::Scope;
use super::terminal::Terminal;
use crate::arguments::scripting::{IfArgs, WindowArgs};
use crate::commands::run::window;
use crate::failure::{Exit, Failure, Result};
use crate::session::Session;

pub(super) async fn run(scope: &Scope, args: &IfArgs) -> Result<Exit> {
    let environment = &scope.process().environment;
    let terminal = Terminal::new(scope.process(), scope.session(), &args.setting)?;
    let leading = match scope.session().filter(|_| args.changed) {
        Some(session) => has_changed(session, &args.window).await?,
        None => {
            args.condition.as_ref().is_some_and(|condition| condition.holds(environment))
                || args.file.as_ref().is_some_and(|path| terminal.dir.join(path).is_file())
                || args.dir.as_ref().is_some_and(|path| terminal.dir.join(path).is_dir())
        }
    };
    let verdicts = [leading].into_iter().chain(args.elif.iter().map(|it| it.holds(environment)));
    let chosen = verdicts.zip(&args.then).find_map(|(holds, text)| holds.then_some(text));
    let Some(text) = chosen.or(args.otherwise.as_ref()) else { return Ok(Exit::Success) };
    let exit = terminal.run(slice::from_ref(text)).await;
    Ok(terminal.conclude(exit).await)
}

/// Unlike a sweep, this adds the consumers before it selects: the question is whether a change reaches
/// the selected packages.
async fn has_changed(session: &Session, args: &WindowArgs) -> Result<bool> {
    let workspace = &session.workspace;
    let unevaluated = |failure: Failure| failure.called("cannot evaluate --changed");
    let selection = session.select(&args.selection).map_err(unevaluated)?;
    if args.consumers && selection.is_everything() && session.folder().as_str().is_empty() {
        let cause = "--consumers cannot change the answer when every package is selected";
        let hint =
            "select the packages that the change must reach, with --package, --space or --group";
        return Err(Failure::usage(cause).hint(hint));
    }
    let plan = session.sound_plan().await.map_err(unevaluated)?;
    let window = window(session, args.since.as_deref()).await.map_err(unevaluated)?;
    let reached = Selection::default().cover(workspace, &plan, &window, args.consumers).packages;
    let selected =
        plan.packages.iter().map(|planned| planned.id).filter(|id| selection.contains(*id));
    let (inside, outside): (Vec<_>, Vec<_>) = selected.partition(|id| reached.contains(id));
    for id in outside.into_iter().filter(|_| !selection.is_everything()) {
        info!(package = %workspace[id].name, "package is outside the window, nothing to do");
    }
    Ok(!inside.is_empty())
}

//! `dispat exec`: one configured script, once.

use dispat_adapters::shell::LocalShell;
use dispat_core::base::expand;
use dispat_core::commands::sweep::with_arguments;
use dispat_core::planning::selection::Level;
use dispat_core::ports::Commands;
use dispat_core::runtime::script::{self, NOT_INHERITED};

use super::level;
use super::terminal::Terminal;
use crate::arguments::scripting::{ExecArgs, Variables};
use crate::failure::{Exit, Failure, Result};
use crate::report;
use crate::session::Session;

pub(super) async fn run(session: &Session, args: &ExecArgs) -> Result<Exit> {
    let Session { process, workspace } = session;
    let subject = level(session, &args.subject)?;
    let source = args.script_from.as_ref().map_or(Ok(subject), |from| level(session, from))?;
    let commands = source.script(workspace, &args.script, args.fallback).map_err(|error| {
        let is_above = source.script(workspace, &args.script, true).is_ok();
        Failure::new("unknown script", error).hint(if is_above {
            "a level above has it; add --fallback"
        } else {
            "define it under `scripts`, or name the level that has it with --for or --script-from"
        })
    })?;
    let mut terminal = Terminal::new(process, Some(session), &args.setting)?;
    terminal.shell.clone_from(&workspace.run.shell);

    // It holds the file that lists the workspace, until the script has ended.
    let files = LocalShell::new(&process.environment);
    if args.env != Variables::Static {
        terminal.env = of_plan(session, subject, &files).await?;
        terminal.unset.extend(NOT_INHERITED.map(String::from));
    }
    if args.env != Variables::Dispat {
        let Terminal { env: computed, unset, .. } = &terminal;
        let lookup = |name: &str| {
            let inherited =
                process.environment.get(name).filter(|_| !unset.iter().any(|it| it == name));
            computed.get(name).map(String::as_str).or(inherited)
        };
        let configured = subject.env(workspace).iter();
        let configured = configured.map(|(name, value)| (name.clone(), expand(value, lookup)));
        terminal.env = configured.chain(computed.clone()).collect();
    }
    let exit = terminal.run(&with_arguments(commands, &args.arguments)).await;
    Ok(terminal.conclude(exit).await)
}

/// The `DISPAT_*` variables of `subject`.
async fn of_plan(
    session: &Session,
    subject: Level,
    files: &LocalShell,
) -> Result<dispat_core::base::Variables> {
    let Level::Package(id) = subject else {
        return Err(Failure::new("invalid location", ExecArgs::NEEDS_PACKAGE));
    };
    let plan = session.plan().await?;
    report::plan::require_sound(&plan)?;
    let planned = (plan.packages.iter().find(|planned| planned.id == id))
        .expect("a sound plan has every package");
    let (mut variables, listing) = script::describe(&session.workspace, &plan, planned);
    let file = files.create_scratch_file(&listing).await;
    let file = file.map_err(|error| Failure::new("cannot run the script", error))?;
    variables.insert("DISPAT_WORKSPACE_FILE".into(), file.display().to_string());
    variables.insert("DISPAT_STAGE".into(), "exec".into());
    Ok(variables)
}

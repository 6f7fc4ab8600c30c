//! Asking before a release that nobody has named: `dispat` alone, typed at a terminal.

use std::io::{self, BufRead, IsTerminal, Read};

use dispat_core::base::Environment;
use dispat_core::commands::release::ConfirmedPlan;
use dispat_core::planning::selection::Selection;
use dispat_core::planning::verdict::{PlanRequirements, verdict};

use crate::failure::{Failure, Result};
use crate::log::{self, Stream};
use crate::report;
use crate::session::Session;

/// A pipeline may give its job a terminal, with nobody at it. Most set `CI`, and the other variables
/// are for those that may not.
const PIPELINE_VARIABLES: [&str; 6] =
    ["CI", "GITHUB_ACTIONS", "JENKINS_URL", "TF_BUILD", "TEAMCITY_VERSION", "CODEBUILD_BUILD_ID"];

const MAX_ANSWER_BYTES: u64 = 1024;

/// The stream on which a person would see a question, if one is there to answer it.
pub(super) fn screen(environment: &Environment) -> Option<Stream> {
    let is_set = |name: &&str| environment.non_empty(name).is_some_and(|value| value != "false");
    if PIPELINE_VARIABLES.iter().any(is_set) || !io::stdin().is_terminal() {
        return None;
    }
    let stderr = io::stderr().is_terminal().then_some(Stream::Stderr);
    stderr.or(io::stdout().is_terminal().then_some(Stream::Stdout))
}

/// Shows the plan, and gives it if the person agrees. A plan that releases nothing needs no answer.
pub(super) async fn ask(
    session: &Session,
    selection: &Selection,
    requirements: PlanRequirements,
    screen: Stream,
) -> Result<ConfirmedPlan> {
    let workspace = &session.workspace;
    let heads = session.heads().await?;
    let mut plan = session.plan().await?;
    let split = selection.narrow(workspace, &mut plan);
    let shown = ConfirmedPlan::new(&heads, &plan);
    if plan.releasing().next().is_none() {
        return Ok(shown);
    }
    report::plan::whole(workspace, &plan, selection, &split);
    verdict(workspace, &plan, &split, requirements).map_err(|it| report::refusal::of_plan(&it))?;

    // The log may be quiet, or go to a file.
    let lines = plan.releasing().map(|it| format!("  {} {}\n", workspace[it.id].name, it.next));
    let lines = lines.collect::<Vec<_>>().concat();
    let question = format!("\n{lines}\nRelease these versions? [y/N]\n");
    log::print(screen, &question).map_err(Failure::unwritten)?;
    let answer = session.process.unless_interrupted(tokio::task::spawn_blocking(read_line)).await?;
    if matches!(answer.unwrap_or_default().trim().to_lowercase().as_str(), "y" | "yes") {
        return Ok(shown);
    }
    Err(Failure::new("release not confirmed", "the answer was not yes")
        .state("nothing was built, published or recorded")
        .hint("`dispat status` shows the plan, and `dispat release` releases without asking"))
}

/// An answer that cannot be read is an empty one.
fn read_line() -> String {
    let mut line = String::new();
    io::stdin().lock().take(MAX_ANSWER_BYTES).read_line(&mut line).map(|_| line).unwrap_or_default()
}

//! Checking that the sources of a fleet are at the commits which its control repository pins.

use crate::model::workspace::Workspace;
use crate::runtime::context::Context;
use crate::runtime::refusal::{OffPin, Refusal};
use crate::services::records::commit_message;

/// Refuses a source that is not checked out at the commit which the control repository pins.
pub async fn check_pins(context: Context<'_>, workspace: &Workspace) -> Result<(), Refusal> {
    let Some(control) = workspace.control().map(|id| &workspace[id]) else { return Ok(()) };
    let (shell, sources) = (context.shell, control.links.iter().filter_map(|link| link.to));
    let commit = context.step(shell.head(control)).await?.commit;
    for (id, source) in sources.map(|id| (id, &workspace[id])) {
        let head = context.step(shell.head(source)).await?.commit;
        let mut pin = None;
        if let Some(commit) = commit {
            pin = context.step(shell.pin(control, commit, &source.path)).await?;
        }
        if pin.is_some() && pin == head {
            continue;
        }
        let tags = context.step(shell.tags(source)).await?.into_iter();
        let releases = tags.filter(|tag| Some(tag.target) == head).filter_map(|tag| {
            workspace.released_by(id, &tag.name).map(|package| (tag.name, package.name.clone()))
        });
        let mut releases = releases.peekable();
        let checkpoint = releases
            .peek()
            .is_some()
            .then(|| commit_message(&control.commit.message_format, releases));
        return Err(Refusal::OffPin(Box::new(OffPin {
            path: source.path.clone(),
            head,
            pin,
            checkpoint,
        })));
    }
    Ok(())
}

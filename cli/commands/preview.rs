//! `dispat preview`: the notes that the next release would write.

use dispat_core::planning::notes::{PreviewedRecords, preview};

use crate::arguments::PreviewArgs;
use crate::failure::{Exit, Result};
use crate::log::Stream;
use crate::session::Session;

pub(super) async fn run(session: &Session, args: &PreviewArgs) -> Result<Exit> {
    let (workspace, process) = (&session.workspace, &session.process);
    let variables = process.environment.iter();
    let environment =
        &variables.map(|(name, value)| (name, process.mask.in_template(name, value))).collect();
    let selection = session.select(&args.selection)?;
    let plan = session.sound_plan().await?;
    let shown = PreviewedRecords { changelog: args.changelog, github: args.github };
    super::print(Stream::Stdout, &preview(workspace, &plan, &selection, shown, environment))
}

//! `dispat status`: what a release would do, and whether it would be refused.

use dispat_core::commands::release::Shape;
use dispat_core::planning::plan_digest::plan_digest;
use dispat_core::planning::verdict::{PlanRejected, check_refused, verdict};
use tracing::{info, warn};

use crate::arguments::StatusArgs;
use crate::failure::{Exit, Failure, Result};
use crate::log::{self, Stream};
use crate::report::{self, PlanDocument};
use crate::session::Session;

pub(super) async fn run(session: &Session, args: &StatusArgs) -> Result<Exit> {
    let workspace = &session.workspace;
    let selection = session.select(&args.plan.selection)?;
    let mut plan = session.plan().await?;
    let split = selection.narrow(workspace, &mut plan);
    let rejection = verdict(workspace, &plan, &split, args.plan.requirements()).err();

    if args.json {
        report::plan::diagnostics(workspace, &plan);
        report::plan::narrowing(workspace, &plan, &selection, &split);
        let document = PlanDocument::new(workspace, &plan, &split, rejection.as_ref());
        log::print_json(&document).map_err(Failure::unwritten)?;
    } else {
        report::plan::whole(workspace, &plan, &selection, &split);
    }
    super::release::reviewed::report_merged(session, &selection, &plan).await?;
    if let Some(language) = args.graph {
        let _ = super::print(Stream::Stdout, &report::graph::draw(workspace, &plan, language))?;
    }
    if session.has_workers() {
        let commits = session.heads().await?.into_iter().map(|head| head.commit);
        let digest = plan_digest(workspace, commits, &plan, &selection, args.plan.requirements());
        info!(target: log::DETAIL, planDigest = %digest, "plan fixed");
        let Shape { widest, longest_chain } = Shape::of(workspace, &plan);
        let chain = log::list(longest_chain.iter().map(|id| &workspace[*id].name));
        info!(widest, longestChain = chain, "builds that can run at once, and those that cannot");
    }
    match rejection {
        None => {}
        Some(reason @ PlanRejected::CommitErrors(_)) => {
            warn!(%reason, "a release would be refused");
        }
        Some(rejection) => return Err(report::refusal::of_plan(&rejection)),
    }
    check_refused(workspace, &plan).map_err(|rejection| report::refusal::of_plan(&rejection))?;
    Ok(Exit::Success)
}

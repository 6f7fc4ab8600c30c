//! `dispat release` under `review: true`, where each version is built from the commit that merged it.
//!
//! That is usually the commit of the pipeline. If that pipeline has failed or was dropped, a later one
//! checks the merge out, releases it with the configuration that it has, and comes back.

use dispat_adapters::git::detour::CheckoutLock;
use dispat_core::base::{BranchName, Code, ObjectId};
use dispat_core::commands::release::MergedProposals;
use dispat_core::model::history::HistoryView;
use dispat_core::planning::plan::Plan;
use dispat_core::planning::selection::Selection;
use tracing::{info, warn};

use crate::arguments::ReleaseArgs;
use crate::failure::{Exit, Failure, Result};
use crate::machine::Machine;
use crate::report;
use crate::session::Session;

/// Releases each merged proposal. `reload` reads the workspace anew from the files as they are.
pub(crate) async fn run(
    session: &Session,
    args: &ReleaseArgs,
    reload: impl Fn() -> Result<Session>,
) -> Result<Exit> {
    let checkout = admit(session, args)?;
    let selection = &session.select(&args.plan.selection)?;
    let merged = find_merged(session, selection, &session.plan().await?).await?;

    let mut exits = Vec::new();
    for proposal in &merged.earlier {
        if session.process.interrupt.is_raised() {
            return Ok(Exit::Failure);
        }
        if proposal.waiting.is_empty() {
            report::review::merged(proposal);
        } else {
            let released =
                release_from(&checkout, (&merged.branch, proposal.commit), args, &reload);
            exits.push(Box::pin(released).await?);
        }
    }
    if exits.is_empty() || merged.at_head.is_some() && !session.process.interrupt.is_raised() {
        exits.push(super::run(session, args).await?);
    }
    let worst = [Exit::Failure, Exit::Success].into_iter().find(|exit| exits.contains(exit));
    Ok(worst.unwrap_or(Exit::NothingToRelease))
}

/// Logs the merged versions that a release would publish first, or leave out. `plan` does not show them
/// once commits have followed their merge.
pub(crate) async fn report_merged(
    session: &Session,
    selection: &Selection,
    plan: &Plan,
) -> Result<()> {
    let workspace = &session.workspace;
    // Otherwise only the remote could say which branch is meant.
    if workspace.is_reviewed()
        && (workspace.entry().commit.branch.is_some() || session.heads().await?[0].branch.is_some())
    {
        let merged = find_merged(session, selection, plan).await?;
        merged.earlier.iter().chain(&merged.at_head).for_each(report::review::merged);
    }
    Ok(())
}

async fn find_merged(
    session: &Session,
    selection: &Selection,
    plan: &Plan,
) -> Result<MergedProposals> {
    let machine = Machine::new(&session.process);
    let planner = async |view: &HistoryView| super::plan(session, view).await;
    let found = MergedProposals::find(
        machine.context(&|_, _| {}),
        (&session.workspace, selection),
        plan,
        planner,
    );
    let found = session.process.unless_interrupted(Box::pin(found)).await?;
    found.map_err(|refusal| report::refusal::failure(&refusal))
}

async fn release_from(
    checkout: &CheckoutLock,
    (branch, commit): (&BranchName, ObjectId),
    args: &ReleaseArgs,
    reload: impl Fn() -> Result<Session>,
) -> Result<Exit> {
    info!(%commit, "checking out the commit that merged a proposal");
    let detour = checkout.go_to(commit).await.map_err(|error| {
        Failure::new("cannot check out the commit that merged a proposal", error)
            .code(Code::E356)
            .hint("commit or stash your changes, or release from a fresh clone")
    })?;
    let released = async {
        let mut session = reload()?;
        // Whatever that commit configures, it is released as a proposal of this branch.
        for settings in session.workspace.repositories.iter_mut().map(|it| &mut it.commit) {
            *settings = settings.clone().reviewed();
            settings.branch = Some(branch.clone());
        }
        super::run(&session, args).await
    };
    let exit = released.await.unwrap_or_else(Failure::report);
    if exit == Exit::Failure {
        let remedy = "if that commit cannot be released, push the fix and merge the next proposal";
        warn!(%commit, remedy, "the release of an earlier merge has failed");
    }
    detour.end().await.map_err(|error| {
        Failure::new("cannot go back to what was checked out", error)
            .hint(format!("run `git switch {}`", dispat_core::base::quote(branch.as_str())))
    })?;
    Ok(exit)
}

/// Refuses what a reviewed release does not allow, and gives the lock that it holds throughout.
pub(crate) fn admit(session: &Session, args: &ReleaseArgs) -> Result<CheckoutLock> {
    if args.allow_dirty {
        return Err(Failure::usage("--allow-dirty would publish edits that nobody has reviewed")
            .hint("commit them and propose again, or take review: true out"));
    }
    lock_checkout(session)
}

/// Keeps other runs from checking out another commit here, and from planning while this one does.
pub(crate) fn lock_checkout(session: &Session) -> Result<CheckoutLock> {
    let taken = CheckoutLock::take(&session.workspace.root)
        .map_err(|error| Failure::new("cannot lock the checkout", error))?;
    taken.ok_or_else(|| {
        Failure::new(
            "cannot lock the checkout",
            "another run of dispat is releasing or proposing here",
        )
        .code(Code::E336)
        .hint("wait for it to end, or use another clone")
    })
}

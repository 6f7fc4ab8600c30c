//! A run's lease, its record, its named locks and its ledger, as lines of the log.

use dispat_core::base::Code;
use dispat_core::protocols::lease::LeaseLoss;
use dispat_core::protocols::ledger::RegistryAnswer;
use dispat_core::protocols::stored::Moment;
use dispat_core::runtime::event::{LedgerEvent, RunEvent};
use tracing::{debug, error, info, warn};

use crate::log;

pub(crate) const LOCK_REMEDY: &str = "`dispat lock list` shows who holds it; wait for that run, or stop it with `dispat runs cancel`";

/// What a run's lease says of it, given when that ends and whether it has yet to.
pub(crate) fn lease(lease: Option<(Moment, bool)>) -> String {
    match lease {
        Some((end, true)) => format!("alive: its lease lasts until {end}"),
        Some((end, false)) => format!("dead or stalled: its lease lapsed at {end}"),
        None => "no lease here, so it has most likely ended".into(),
    }
}

pub(super) fn event(event: RunEvent<'_>) {
    let code = Code::W351.as_str();
    match event {
        RunEvent::Begun(run, store) => debug!(%run, %store, "run lease acquired"),
        RunEvent::KeptHere(store, error) => warn!(
            error,
            code = Code::W350.as_str(),
            %store,
            remedy = "let this job push refs below state.refPrefix, or set state.store",
            "the store refuses the run's lease, so the run is recorded on this machine only"
        ),
        RunEvent::Unrecorded(error) => {
            warn!(%error, code, "the run is not recorded, and cannot be resumed")
        }
        RunEvent::NotRecorded(error) => warn!(%error, code, "could not write the run's record"),
        RunEvent::NotRenewed(lease, error) => {
            warn!(%error, code, lease, "a renewal failed, and will be tried again")
        }
        RunEvent::NotReturned(lease, error) => {
            warn!(%error, code, lease, "a lease could not be returned, and is left to lapse")
        }
        RunEvent::Stopped(LeaseLoss::Cancelled) => warn!("the run was cancelled, stopping"),
        RunEvent::Stopped(error) => {
            error!(%error, code = Code::E351.as_str(), "run lease lost, stopping")
        }
        RunEvent::Waiting(key, holder) => info!(%key, %holder, "waiting for a named lock"),
        RunEvent::Locked(key, fence) => debug!(%key, fence, "named lock acquired"),
        RunEvent::LockLost(error) => error!(
            %error,
            code = Code::E350.as_str(),
            remedy = "the command may have overlapped with another holder's; check what both did, and raise the ttl if this one stalled",
            "named lock lost"
        ),
        RunEvent::Unlocked(key) => debug!(%key, "named lock returned"),
    }
}

pub(super) fn ledger(event: LedgerEvent<'_>) {
    let code = Code::W352.as_str();
    match event {
        LedgerEvent::Written(remote, sequence) => debug!(%remote, sequence, "ledger written"),
        LedgerEvent::NotWritten(remote, error) => {
            warn!(%error, code = Code::W351.as_str(), %remote, "could not write the ledger")
        }
        LedgerEvent::Verified(version, RegistryAnswer::Unknown) => {
            let brief = format!("the registry does not say whether it has {version}");
            info!(version, answer = "unknown", brief, "asked the registry");
        }
        LedgerEvent::Verified(version, answer) => {
            let answer = if answer == RegistryAnswer::Present { "present" } else { "absent" };
            info!(target: log::DETAIL, version, answer, "asked the registry");
        }
        LedgerEvent::Settled(entry) => {
            warn!(code, tag = %entry.tag, run = %entry.run, commit = entry.commit.short(), "recording what an earlier run published");
        }
        LedgerEvent::PublishedAgain(entry) => warn!(
            code,
            package = %entry.package,
            version = entry.version,
            run = %entry.run,
            remedy = "add flow.verifyPublish, or take state.onUnknown out",
            "an earlier run may have published this version, which counts as still owed"
        ),
        LedgerEvent::Retried(entry) => {
            info!(run = %entry.run, "trying again what an earlier run failed to publish");
        }
        LedgerEvent::Adopted(entry) => warn!(
            code = Code::W353.as_str(),
            tag = %entry.tag,
            "the publish command failed, but the registry has the version now, so it counts as published"
        ),
        LedgerEvent::Unsettled(entry, doubt) => {
            warn!(code, reason = doubt.explain(entry), "a ledger entry stays unsettled");
        }
    }
}

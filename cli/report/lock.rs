//! What happens to the locks, and what a person should do about it.
//!
//! The remedy follows from the kind of error. Only a lock that stands in the way, or this run's own,
//! is ever offered for deletion.

use std::path::Path;

use dispat_core::base::{Code, LOCK_TAG, RemoteName, quote};
use dispat_core::protocols::lock::{Event, Holder, LockError, LockErrorKind};
use dispat_core::runtime::event::Place;
use tracing::{debug, error, info, warn};

use super::pool::RECOVERY;
use super::remedy::located;
use crate::log;

const RECOVER: &str = "another release may hold it; `dispat recover` shows whether that run is alive, and \
    `dispat recover --yes` clears up after a dead one";

pub(super) fn event(place: Place<'_>, event: Event<'_>) {
    let tag = LOCK_TAG;
    match event {
        Event::Bypassed(repositories, settings) => warn!(
            code = Code::W331.as_str(),
            repositories = log::list(
                repositories
                    .iter()
                    .map(|it| it.identity().map_or_else(|| it.root.to_string_lossy(), Into::into))
            ),
            setting = settings.iter().map(|bypass| bypass.setting()).collect::<Vec<_>>().join(", "),
            "releasing without the release lock: nothing stops a second release beside this one"
        ),
        Event::Waiting(error) => {
            info!(tag, remote = %error.remote, reason = %error, brief = "waiting for another release", "waiting for another release")
        }
        Event::TakingOver(remote, holder) => {
            warn!(tag, %remote, %holder, "taking over the release lock of a run whose lease has lapsed")
        }
        Event::NoTakeover(remote, reason) => {
            debug!(tag, %remote, reason, "the release lock cannot be taken over")
        }
        Event::ClaimReadBack(remote) => {
            warn!(tag, %remote, "the lock push reported a failure, but the remote has this run's lock")
        }
        Event::Acquired(remote) => {
            info!(tag, %remote, brief = format!("release lock acquired on {remote}"), "release lock acquired")
        }
        Event::Unverified(remote) => {
            warn!(tag, %remote, "commit.verify is off: the release lock is not read back before publishing")
        }
        Event::Lost(lost) => {
            log_error(place, "release lock lost, nothing more will be published", lost)
        }
        Event::ReturnReadBack(remote) => {
            debug!(tag, %remote, "the lock delete reported a failure, but the lock is gone")
        }
        Event::Returned(remote) => debug!(tag, %remote, "release lock returned"),
        Event::NotReturned(left) if *left.kind == LockErrorKind::Retained => {
            log_error(place, "release lock retained", left)
        }
        Event::NotReturned(left) => {
            log_error(place, "could not remove the release lock tag from the remote", left)
        }
    }
}

/// Warns of a tag with the lock's name in the checkout at `root`.
pub(crate) fn local_copy(root: &Path) {
    warn!(
        code = Code::W342.as_str(),
        tag = LOCK_TAG,
        root = %root.display(),
        remedy = format!("run `git tag --delete {LOCK_TAG}`, or push tags with `git push --follow-tags`"),
        "this checkout has a copy of a release lock, and `git push --tags` would lock the remote with it"
    );
}

pub(super) fn log_error(place: Place<'_>, message: &str, error: &LockError) {
    let stranded = error.stranded.as_ref();
    error!(
        error = %error,
        code = if *error.kind == LockErrorKind::Retained { Code::E228 } else { Code::E336 }.as_str(),
        tag = LOCK_TAG,
        remote = %error.remote,
        attempt = stranded.map(|attempt| attempt.id.as_str()),
        object = stranded.map(|attempt| attempt.object.to_string()),
        remedy = located(place, remedy(error)),
        brief = message,
        "{message}"
    );
}

fn remedy(LockError { remote, kind, stranded }: &LockError) -> String {
    let advice = match &**kind {
        LockErrorKind::ActiveHere(_) => {
            "nothing was released; wait for that run to end, then run again".into()
        }
        LockErrorKind::NoLease(_) => {
            "nothing was released; set DISPAT_STATE_DIR to a folder that dispat may write in".into()
        }
        LockErrorKind::Held(holder) => held(remote, holder.as_ref()),
        LockErrorKind::JustReturned => {
            "nothing was released; pull what that run has released, then run again".into()
        }
        LockErrorKind::Forbidden(_) => format!(
            "nothing was released; give this job credentials that may create and delete the tag \
             {LOCK_TAG} (contents: write on GitHub Actions)"
        ),
        LockErrorKind::Unreachable(_) => {
            "nothing was released; check the remote's address and the network, then run again"
                .into()
        }
        LockErrorKind::Unusable(_) => {
            "nothing was released; the lock needs a remote that this checkout can push to, \
             and a repository that has none can set unsafeDisableLock"
                .into()
        }
        LockErrorKind::Lost(_) | LockErrorKind::Overtaken => {
            "whatever lock the remote has now is not this run's, so do not delete it: let its run \
             finish, check what this run published, and run again"
                .into()
        }
        LockErrorKind::Unconfirmed(_) => {
            "check the network and what this run published, then run again".into()
        }
        LockErrorKind::Retained => return format!("in this order: {RECOVERY}"),
        LockErrorKind::NotReturned(_) => "what was published stays published".into(),
        LockErrorKind::Undeletable(_) => {
            format!("{}; what was published stays published", exempt())
        }
    };
    match stranded {
        Some(own) => format!(
            "{advice}; this run's own lock may be left on the remote: `dispat recover --yes` clears up \
             after it, and `dispat lock break --id {}` removes that lock and no other",
            own.id
        ),
        None => advice,
    }
}

/// What to do about a rule of the forge that forbids deleting the lock.
pub(crate) fn exempt() -> String {
    format!(
        "exempt {LOCK_TAG} from the forge's rules for protected tags, or let these credentials bypass them"
    )
}

/// What to do about somebody else's lock.
pub(crate) fn held(remote: &RemoteName, holder: Option<&Holder>) -> String {
    if let Some(run) = holder.and_then(|holder| holder.distributed_run.as_ref()) {
        return format!(
            "{RECOVER}; the workers of run {run} can outlive it, so first make sure that none is still \
             publishing"
        );
    }
    let id = holder.map_or_else(|| "<the id that `dispat lock status` shows>".into(), Holder::id);
    format!(
        "{RECOVER}; to remove only the lock, run `dispat lock break --id {id}`, or delete the tag on the \
         remote (git push {} --delete {LOCK_TAG})",
        quote(remote.as_str())
    )
}

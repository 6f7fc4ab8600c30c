//! Why a release did not start, and what mends it.

use dispat_core::code::Code;
use dispat_core::refusal::Refusal;
use dispat_core::runs::RunError;
use dispat_core::sweep::quote;

use super::{lock, plan};
use crate::failure::Failure;

pub(super) fn log(refusal: &Refusal) {
    if let Refusal::Lock(fault) = refusal {
        return lock::fault("unable to create the release lock tag", fault);
    }
    // The status is the whole run's, which has yet to give back its lock.
    let _ = failure(refusal).report();
}

pub(crate) fn failure(refusal: &Refusal) -> Failure {
    let failure = match refusal {
        Refusal::Plan(objection) => plan::refusal(objection),
        // Its text says what to do.
        Refusal::Pool(unfit) => Failure::new("refusing to start", unfit).code(unfit.code()),
        _ => {
            let failure = Failure::new(message(refusal), refusal).hint(remedy(refusal));
            code(refusal).into_iter().fold(failure, Failure::code)
        }
    };
    failure.state("nothing was built, published or recorded")
}

fn message(refusal: &Refusal) -> &'static str {
    match refusal {
        Refusal::Prerequisites(_) => "git prerequisites missing",
        Refusal::Run(RunError::Store(..)) => "cannot use the state store",
        Refusal::Run(_) | Refusal::OtherCommit(_) => "cannot resume the run",
        Refusal::Unverified(..) => "git remote verification failed",
        Refusal::Forge(_) => "github verification failed",
        Refusal::BeforeAll(_) => "beforeAll hook failed, refusing to release",
        _ => "refusing to release",
    }
}

fn code(refusal: &Refusal) -> Option<Code> {
    match refusal {
        Refusal::NoBranchToPush => Some(Code::E337),
        Refusal::MissingTags { .. } => Some(Code::E196),
        Refusal::TagDiffers { .. } | Refusal::TagTaken { .. } => Some(Code::E191),
        Refusal::Unrecordable(_) => Some(Code::E340),
        Refusal::Run(_) | Refusal::OtherCommit(_) => Some(Code::E351),
        Refusal::UnreadLedger(..) | Refusal::NoLedger => Some(Code::E352),
        _ => None,
    }
}

fn remedy(refusal: &Refusal) -> String {
    let advice = match refusal {
        Refusal::Behind(remote, branch) => {
            let (remote, branch) = (quote(remote.as_str()), quote(branch.as_str()));
            return format!("run `git pull --tags {remote} {branch}`, then release again");
        }
        Refusal::MissingTags { remote, .. } => {
            return format!(
                "run `git fetch --tags {}`, then release again",
                quote(remote.as_str())
            );
        }
        Refusal::TagDiffers { remote, .. } => {
            let remote = quote(remote.as_str());
            return format!(
                "delete the wrong tag by hand; `git fetch --tags --force {remote}` takes the remote's"
            );
        }
        Refusal::Prerequisites(_) => {
            "run dispat with git on PATH, and keep its configuration at the top of the work tree"
        }
        Refusal::Unreadable(_) | Refusal::NoPlan(_) => {
            "mend the repository, or release from a fresh clone"
        }
        Refusal::NotFetched(..) | Refusal::Run(RunError::Store(..)) => {
            "check the network and the credentials, then run again"
        }
        Refusal::Run(RunError::Alive(_)) => {
            "wait for it to end, or stop it with `dispat runs cancel`"
        }
        Refusal::Run(RunError::Unknown(_)) => "run its command again",
        Refusal::OtherCommit(_) => "check that commit out, or run the sweep anew",
        Refusal::UnreadLedger(..) => {
            "it may hold publications that have no tag yet, so do not release without it"
        }
        Refusal::NoLedger => "take that setting out, or state.onUnknown",
        Refusal::NoBranchToPush => "check out the branch to release (git switch <branch>)",
        Refusal::Unverified(..) => {
            "check the network and the credentials; commit.verify: false suits a remote that takes pushes and refuses reads"
        }
        Refusal::TagTaken { .. } => {
            "merge the commit of that tag into this branch, or choose another version with Release-As"
        }
        Refusal::Branch { .. } => "release from a branch that run.allowBranch admits",
        Refusal::Unrecordable(_) => "mend this first: the release could not have been recorded",
        Refusal::Forge(_) => {
            "check the token and github.owner, repo and apiUrl, or set github.enabled to false"
        }
        Refusal::BeforeAll(_) => "the hook's output above says why",
        Refusal::Lock(_)
        | Refusal::Plan(_)
        | Refusal::Pool(_)
        | Refusal::Interrupted
        | Refusal::Panicked(_) => "release again",
    };
    advice.into()
}

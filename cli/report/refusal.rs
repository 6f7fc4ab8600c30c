//! Why a release did not start, with its code and what to do about it.

use dispat_core::base::{Code, quote};
use dispat_core::planning::verdict::PlanRejected;
use dispat_core::ports::{NotReady, ShellError};
use dispat_core::protocols::lease::RunError;
use dispat_core::runtime::event::Place;
use dispat_core::runtime::refusal::{CannotRecord, OffPin, PoolConfigError, Refusal};

use super::lock;
use super::remedy::located;
use crate::failure::{Exit, Failure};

pub(super) fn log(place: Place<'_>, refusal: &Refusal) {
    if let Refusal::Lock(fault) = refusal {
        return lock::log_error(place, "unable to create the release lock tag", fault);
    }
    // The status is the whole run's, which has yet to give back its lock.
    let _ = failure_at(place, refusal).report();
}

pub(crate) fn log_of_proposal(refusal: &Refusal) {
    match refusal {
        Refusal::Lock(_) | Refusal::Plan(_) => log(Place::Run, refusal),
        _ => drop(
            Failure::new("cannot propose", refusal)
                .hint(hint(refusal))
                .code(code(refusal))
                .report(),
        ),
    }
}

pub(crate) fn failure(refusal: &Refusal) -> Failure {
    failure_at(Place::Run, refusal)
}

fn failure_at(place: Place<'_>, refusal: &Refusal) -> Failure {
    let failure = match refusal {
        Refusal::Plan(rejection) => of_plan(rejection),
        _ => Failure::new(message(refusal), refusal).hint(located(place, hint(refusal))),
    };
    failure.code(code(refusal)).state("nothing was built, published or recorded")
}

fn message(refusal: &Refusal) -> &'static str {
    match refusal {
        Refusal::Prerequisites(_) => "git prerequisites missing",
        Refusal::Run(RunError::Store(..)) => "cannot use the state store",
        Refusal::Run(_) | Refusal::OtherCommit(_) => "cannot resume the run",
        Refusal::Unverified(..) => "git remote verification failed",
        Refusal::Forge(_) => "github verification failed",
        Refusal::BeforeAll(_) => "beforeAll hook failed, refusing to release",
        Refusal::Pool(_) => "refusing to start",
        _ => "refusing to release",
    }
}

fn code(refusal: &Refusal) -> Option<Code> {
    match refusal {
        Refusal::NoBranchToPush | Refusal::NoSuchBranch(..) => Some(Code::E337),
        Refusal::OffPin(_) | Refusal::Moved(_) => Some(Code::E330),
        Refusal::MissingTags { .. } => Some(Code::E196),
        Refusal::TagDiffers { .. } | Refusal::TagTaken { .. } => Some(Code::E191),
        Refusal::Unrecordable(_) => Some(Code::E340),
        Refusal::Review(error) => Some(super::review::code(error)),
        Refusal::Edits(_) => Some(Code::E341),
        Refusal::NoRights(..) => Some(Code::E355),
        Refusal::ForgeReadOnly(_) => Some(Code::E360),
        Refusal::ProtectedBranch(..) => Some(Code::E361),
        Refusal::ForgeSettings(_) => Some(Code::E362),
        Refusal::Run(_) | Refusal::OtherCommit(_) => Some(Code::E351),
        Refusal::UnreadLedger(..) | Refusal::NoLedger => Some(Code::E352),
        Refusal::Pool(PoolConfigError::Worker) => Some(Code::E226),
        Refusal::Pool(_) => Some(Code::E225),
        Refusal::Prerequisites(_)
        | Refusal::Lock(_)
        | Refusal::Unreadable(_)
        | Refusal::Unverified(..)
        | Refusal::NotFetched(..)
        | Refusal::Behind(..)
        | Refusal::NotReplanned { .. }
        | Refusal::Plan(_)
        | Refusal::Branch { .. }
        | Refusal::StableFromBranch(..)
        | Refusal::NotAsShown
        | Refusal::Forge(_)
        | Refusal::BeforeAll(_)
        | Refusal::Interrupted
        | Refusal::Panicked(_) => None,
    }
}

fn hint(refusal: &Refusal) -> String {
    let advice = match refusal {
        Refusal::Behind(remote, branch) => {
            let (remote, branch) = (quote(remote.as_str()), quote(branch.as_str()));
            return format!("run `git pull --tags {remote} {branch}`, then release again");
        }
        Refusal::MissingTags { remote, .. } => {
            let remote = quote(remote.as_str());
            return format!("run `git fetch --tags {remote}`, then release again");
        }
        Refusal::TagDiffers { remote, .. } => {
            let remote = quote(remote.as_str());
            return format!(
                "delete the wrong tag by hand; `git fetch --tags --force {remote}` takes the remote's"
            );
        }
        Refusal::OffPin(source) => return back_on_pin(source),
        Refusal::Moved(_) => "let nothing else commit or tag in this checkout, then release again",
        Refusal::NoSuchBranch(..) => "create the branch there, or correct commit.branch",
        Refusal::Prerequisites(ShellError::NotReady(cause)) => return readiness_hint(cause),
        Refusal::Prerequisites(_) | Refusal::Unreadable(_) | Refusal::NotReplanned { .. } => {
            "repair the repository, or release from a fresh clone"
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
        Refusal::Branch { key, .. } => return format!("release from a branch that {key} admits"),
        Refusal::StableFromBranch(..) => {
            "merge this branch and release from there, or list it in run.allowBranch"
        }
        Refusal::Unrecordable(cause) => return recording_hint(cause),
        Refusal::Review(cause) => return super::review::hint(cause),
        Refusal::Pool(cause) => return pool_hint(cause),
        Refusal::Forge(_) => {
            "check the token and forge.owner, repo and apiUrl, or set forge.enabled to false"
        }
        Refusal::ForgeSettings(why) => why.remedy(),
        Refusal::ForgeReadOnly(_) => super::forge::READ_ONLY_REMEDY,
        Refusal::ProtectedBranch(..) => super::forge::PUSH_REMEDY,
        Refusal::Edits(_) => {
            "commit them, put them aside with `git stash -u`, or publish them with --allow-dirty; `git restore` or delete what a killed release or `dispat run` has left, and list what builds write in .gitignore"
        }
        Refusal::NoRights(..) => {
            "give this machine credentials for the registry; `flow: {checkRights: []}` turns the check off"
        }
        Refusal::NotAsShown => {
            "run dispat again to see the new plan; `dispat release` releases without asking"
        }
        Refusal::BeforeAll(_) => "fix what the hook reports, then release again",
        Refusal::Lock(_) | Refusal::Plan(_) | Refusal::Interrupted | Refusal::Panicked(_) => {
            "release again"
        }
    };
    advice.into()
}

fn recording_hint(cause: &CannotRecord) -> String {
    let advice = match cause {
        CannotRecord::Format(..) => "change the format",
        CannotRecord::Released(_) => "run the release again",
        CannotRecord::Elsewhere(_) => "delete the tag",
        CannotRecord::OtherBranch(_) => {
            "merge that branch into this one, or choose a higher version with Release-As"
        }
        CannotRecord::Nested(..) => "delete that tag or change tagFormat",
        CannotRecord::NestedOnRemote(..) => "delete that tag there or change tagFormat",
        CannotRecord::Shared(_) => "put {name} in their tagFormat, or release them as one package",
        CannotRecord::LocalChanges(_) => "commit or stash them",
        CannotRecord::Setup(ShellError::NotReady(cause)) => return readiness_hint(cause),
        CannotRecord::Setup(_) => "fix this first: the release could not have been recorded",
    };
    advice.into()
}

fn readiness_hint(cause: &NotReady) -> String {
    match cause {
        NotReady::NoGit => "install git".into(),
        NotReady::NoRepository(_) => "keep the configuration at the top of the work tree".into(),
        NotReady::BlankMessage => "write a message, or take the key out".into(),
        NotReady::InProgress(name) => format!("finish it, or run `git {name} --abort`"),
        NotReady::NoIdentity(_) => {
            "set commit.name and commit.email, or git's user.name and user.email".into()
        }
        NotReady::Conflicts(_) => "resolve them and `git add` the file".into(),
        NotReady::CannotSign(setting, _) => {
            format!("make the key usable without a prompt, or turn {setting} off")
        }
        NotReady::LockFile(_) => {
            "wait for the git that made it, or remove it if none is running".into()
        }
    }
}

pub(crate) fn pool_hint(cause: &PoolConfigError) -> String {
    let advice = match cause {
        PoolConfigError::Worker => "run this on the orchestrator",
        PoolConfigError::Bypass(setting) => return format!("remove {setting}"),
        PoolConfigError::Unverified => "turn commit.verify on",
        PoolConfigError::NoSecret(variable) => {
            return format!("set {variable} to the secret that this node shares with its pool");
        }
        PoolConfigError::NoWorkers(_) => "add execution.workers or --worker",
        PoolConfigError::NoPlatform(..) => "add such a node, or change buildPlatforms",
        PoolConfigError::Preflight(..) => {
            "check the way to the mailbox from here and from the worker, and the worker's log"
        }
    };
    advice.into()
}

fn back_on_pin(OffPin { path, pin, checkpoint, .. }: &OffPin) -> String {
    let path = quote(path.as_str());
    let commit = |message| format!("`git commit -m {} -- {path}`", quote(message));
    let mut forward = format!("{} pins what is checked out", commit("chore: move a pin"));
    // A checkpoint vouches for all the pins beside it.
    if let Some(message) = checkpoint {
        forward = format!(
            "{forward}; only if no other pin has moved since that release, make its checkpoint instead, with {}",
            commit(message)
        );
    }
    match pin {
        Some(_) => format!("`git submodule update -- {path}` goes back to the pin, and {forward}"),
        None => forward,
    }
}

/// How a command ends that may not release its plan.
pub(crate) fn of_plan(rejection: &PlanRejected) -> Failure {
    let failure = Failure::new("refusing to release", rejection);
    match rejection {
        PlanRejected::Strict { .. } => {
            failure.hint("select the packages that are left behind as well, or leave out --strict")
        }
        PlanRejected::SharedTag { .. } => failure
            .hint("select all packages that share the tag, and the providers that they wait for"),
        PlanRejected::Fatal(_) => {
            failure.with_reason_field().hint("fix what the reason names, then run again")
        }
        PlanRejected::Refused(_) => Failure::new("packages refused", rejection)
            .hint("do what the errors of the plan say about them, or select other packages"),
        PlanRejected::NothingToRelease => failure.exit(Exit::NothingToRelease),
        PlanRejected::CommitErrors(_) => failure.with_reason_field().hint(
            "the errors are logged above unless the parser is quiet; set commitErrors to \"warn\" \
             to release without the commits that they concern",
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_checkout_that_is_not_ready_is_told_what_to_do() {
        for (cause, advice) in [
            (NotReady::InProgress("merge"), "run `git merge --abort`"),
            (NotReady::NoIdentity(String::new()), "set commit.name and commit.email"),
            (NotReady::CannotSign("tag.gpgSign", String::new()), "turn tag.gpgSign off"),
        ] {
            let hint = hint(&CannotRecord::Setup(cause.into()).into());
            assert!(hint.contains(advice), "{hint}");
        }
    }
}

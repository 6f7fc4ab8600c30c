//! The promise that needs no setting: dispat never starts a publication again while its outcome is
//! unknown, and never publishes one version from two different sources.

use std::collections::BTreeMap;

use dispat_core::base::TagName;
use dispat_core::ports::CommandError;

use super::{Situation, Verdict, require};
use crate::call::{Job, Reply, Request};
use crate::effect::Effect;
use crate::shared::Shared;

/// The versions whose publish command has started, and has not been shown to have failed.
#[derive(Clone, Default, Hash)]
pub(super) struct Promise(Shared<BTreeMap<TagName, Command>>);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Command {
    Running,
    Ended,
}

impl Promise {
    pub(super) fn observe(&mut self, situation: Situation<'_>, effect: &Effect) -> Verdict {
        let Situation { setup, world } = situation;
        match effect {
            Effect::CommandStarted(pid, request)
                if let Some(publication) = request.publication() =>
            {
                let version = &publication.version;
                require!(
                    self.0.edit().insert(version.clone(), Command::Running).is_none(),
                    NoRetryInDoubt,
                    "{} starts to publish {version} again, and nothing has shown that the last attempt failed",
                    setup.name(*pid)
                );
            }
            Effect::CommandEnded(_, request) if let Some(publication) = request.publication() => {
                self.0.edit().insert(publication.version.clone(), Command::Ended);
            }
            // Either the command reports its failure, or somebody finds that the registry lacks the
            // version. A look while the command runs shows nothing.
            Effect::Answered(_, request, Reply::Exited(Err(CommandError::Status(1)))) => {
                let version = match &**request {
                    Request::Run(Job::Publish(publication)) => &publication.version,
                    Request::Run(Job::Verify(_, version, _)) => version,
                    _ => return Ok(()),
                };
                if self.0.get(version) == Some(&Command::Ended) {
                    self.0.edit().remove(version);
                }
            }
            Effect::Published(pid, version) => {
                let uploads = world.registry.iter().filter(|it| it.version == *version);
                let contents: Vec<_> = uploads.map(|it| &it.content).collect();
                require!(
                    contents.windows(2).all(|pair| pair[0] == pair[1]),
                    OneSource,
                    "{} publishes {version} from other files than it was published from before",
                    setup.name(*pid)
                );
            }
            _ => {}
        }
        Ok(())
    }
}

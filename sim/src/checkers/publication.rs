//! Publications: their order, their number and their records.

use dispat_core::base::TagName;

use super::{Situation, Verdict, require};
use crate::call::{Exit, Publication, Reply, Status};
use crate::effect::Effect;
use crate::git::Origin;
use crate::project::Package;
use crate::refs::is_lock;
use crate::setup::{Pid, Setup};
use crate::shared::Shared;

#[derive(Clone, Hash)]
pub(super) struct Publications {
    runs: Vec<Option<Shared<Run>>>,
}

/// A run that has taken the lock and has not ended.
#[derive(Clone, Default, Hash)]
struct Run {
    /// The remote's tags at that moment.
    tagged_before: Vec<TagName>,
    attempts: Vec<Attempt>,
}

#[derive(Clone, Hash)]
struct Attempt {
    package: Package,
    version: TagName,
    stage: Stage,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Stage {
    Running,
    Ended,
    /// The run has been told of its success.
    Succeeded,
    Tagged,
}

impl Publications {
    pub(super) fn new(setup: &Setup) -> Self {
        Self { runs: setup.pids().map(|_| None).collect() }
    }

    pub(super) fn observe(&mut self, situation: Situation<'_>, effect: &Effect) -> Verdict {
        let Situation { setup, world } = situation;
        match effect {
            Effect::RefChanged(pid, change) if change.new.is_some() => {
                if !is_lock(&change.name) {
                    if let Some(tag) = change.name.as_tag() {
                        check_tag(situation, *pid, &tag)?;
                        check_place(situation, *pid, &tag)?;
                    }
                } else if world.alive().any(|alive| alive == *pid) {
                    self.run(*pid).tagged_before =
                        world.origin.tags().map(|(tag, _)| tag).collect();
                }
            }
            Effect::Tagged(pid, tag) => {
                check_tag(situation, *pid, tag)?;
                for version in setup.project.versions_under(tag) {
                    self.advance(*pid, &version, Stage::Tagged);
                }
            }
            Effect::CommandStarted(pid, request) if let Some(it) = request.publication() => {
                self.run(*pid).start(situation, *pid, it)?;
            }
            Effect::CommandEnded(pid, request) => {
                request.publication().inspect(|it| self.advance(*pid, &it.version, Stage::Ended));
            }
            Effect::Answered(pid, request, Reply::Exited(Ok(()))) => {
                let publication = request.publication();
                publication.inspect(|it| self.advance(*pid, &it.version, Stage::Succeeded));
            }
            Effect::Died(pid) => self.runs[pid.0] = None,
            Effect::Exited(pid, exit) => {
                if let Some(run) = self.runs[pid.0].take() {
                    run.check_records(setup, &world.origin, *pid, exit)?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn run(&mut self, pid: Pid) -> &mut Run {
        self.runs[pid.0].get_or_insert_default().edit()
    }

    fn advance(&mut self, pid: Pid, version: &TagName, stage: Stage) {
        let attempts = self.runs[pid.0].iter_mut().flat_map(|run| &mut run.edit().attempts);
        attempts.filter(|it| it.version == *version).for_each(|it| it.stage = stage);
    }
}

fn check_tag(Situation { setup, world }: Situation<'_>, pid: Pid, tag: &TagName) -> Verdict {
    let name = setup.name(pid);
    let (published, missing): (Vec<_>, Vec<_>) =
        setup.project.versions_under(tag).into_iter().partition(|it| world.has_published(it));
    let is_out = !published.is_empty();
    require!(is_out, TagFollowsPublication, "{name} tags {tag}, which is not in the registry");
    let is_whole = missing.is_empty();
    require!(is_whole, TagCoversMembers, "{name} tags {tag} without {}", missing.join(" and "));
    Ok(())
}

fn check_place(Situation { setup, world }: Situation<'_>, pid: Pid, tag: &TagName) -> Verdict {
    let Some((_, commit)) = world.origin.tags().find(|(name, _)| name == tag) else {
        return Ok(());
    };
    // A run makes one release commit for what it settles, and another for its own versions.
    let under_release_commits = std::iter::successors(Some(commit), |commit| {
        commit.parent.as_ref().filter(|_| commit.change.is_none() && commit.merged.is_empty())
    });
    let sources: Vec<_> = under_release_commits.map(|commit| commit.id).collect();
    let versions = setup.project.versions_under(tag);
    let uploads = || world.registry.iter().filter(|it| versions.contains(&it.version));
    let has_its_files = |version: &TagName| {
        let mut own = uploads().filter(|it| it.version == *version);
        own.any(|it| it.content.as_ref() == commit.files.get(&it.package.source_file()))
    };
    let is_placed = uploads().any(|it| sources.contains(&it.source))
        && uploads().all(|it| has_its_files(&it.version));
    let name = setup.name(pid);
    require!(is_placed, TagOnSource, "{name} pushes {tag} on a commit that it was not built from");
    Ok(())
}

impl Run {
    fn start(&mut self, situation: Situation<'_>, pid: Pid, publication: &Publication) -> Verdict {
        let Situation { setup, world } = situation;
        let Publication { package, ref version, ref needs, .. } = *publication;
        let name = setup.name(pid);
        let is_new = !self.tagged_before.contains(&setup.project.tag_of(version));
        require!(
            is_new,
            TaggedStaysPublished,
            "{name} publishes {version}, which the remote has a tag for"
        );
        for need in needs {
            let is_out = world.has_published(need);
            require!(is_out, ProvidersFirst, "{name} publishes {version} before {need}");
        }
        for Attempt { package: other, version: earlier, stage } in &self.attempts {
            require!(earlier != version, OneAttempt, "{name} starts to publish {version} again");
            let is_late = setup.project.consumes(*other, package);
            require!(!is_late, ProvidersFirst, "{name} publishes {version} after {earlier}");
            let overtakes = setup.project.consumes(package, *other) && *stage == Stage::Running;
            require!(!overtakes, ProvidersFirst, "{name} publishes {version} beside {earlier}");
        }
        self.attempts.push(Attempt { package, version: version.clone(), stage: Stage::Running });
        Ok(())
    }

    fn check_records(&self, setup: &Setup, origin: &Origin, pid: Pid, exit: &Exit) -> Verdict {
        for Attempt { version, stage, .. } in &self.attempts {
            let tag = setup.project.tag_of(version);
            let is_recorded = match stage {
                Stage::Running | Stage::Ended => continue,
                Stage::Succeeded => false,
                Stage::Tagged => {
                    !setup.project.commit.mode.pushes() || origin.revision(&tag.to_ref()).is_some()
                }
            };
            let is_named = exit.unrecorded.contains(version) || exit.unrecorded.contains(&tag);
            let is_reported = exit.status == Status::Failure && is_named;
            let name = setup.name(pid);
            require!(
                is_recorded || is_reported,
                RecordedOrReported,
                "{name} has left {version} without its tag, and did not say so"
            );
        }
        Ok(())
    }
}

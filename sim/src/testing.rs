//! Runs one release on the in-memory ports, for tests that state a rule by example.
//!
//! Nothing goes wrong unless the test asks for it, and no checker judges the run. The world is that of
//! the [`Setup`]: every package is released as 1.0.0, and has a feature since.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::{Arc, Mutex};

use dispat_core::base::{Environment, TagName};
use dispat_core::commands::release::{ConfirmedPlan, Release, Report};
use dispat_core::model::outcome::Status;
use dispat_core::model::workspace::Workspace;
use dispat_core::planning::verdict::PlanRequirements;
use dispat_core::protocols::ledger::LedgerDocument;
use dispat_core::runtime::context::Context;
use dispat_core::runtime::event::{Event, Place, TaskEvent};
use dispat_core::runtime::refusal::Refusal;
use futures::FutureExt;

use crate::call::{CallId, Input, Job, Output, Reply, Request, Signal, Step, Topic};
use crate::case::Case;
use crate::effect::Effect;
use crate::execution::MAX_MOVES;
use crate::executor::{Executor, ForwardExecutor, InputHistory, Program};
use crate::fault::Fault;
use crate::git::{Origin, WorkTree};
use crate::mail::MessageKind;
use crate::moves::{Action, Move};
use crate::ports::Forge;
use crate::project::Package;
use crate::refs::{RefKind, is_lock, member_of};
use crate::setup::{Pid, Setup};
use crate::shared::Shared;
use crate::world::{Turn, World};

type Arrange = Box<dyn FnOnce(&mut Origin, &mut WorkTree)>;
type Answer = Box<dyn FnMut(&Request) -> Option<Reply>>;

/// A release that is yet to be run.
pub(crate) struct TestRelease {
    setup: Setup,
    options: Options,
    after_clone: Arrange,
    answer: Answer,
    faults: Vec<(Topic, Fault)>,
    slow: Option<Topic>,
}

/// What the release is started with.
struct Options {
    configure: Box<dyn Fn(&mut Workspace)>,
    environment: Option<Environment>,
    requirements: PlanRequirements,
    confirmed: Option<ConfirmedPlan>,
    forge: Option<Forge>,
    watch: fn(Place<'_>, Event<'_>) -> Option<String>,
}

impl TestRelease {
    /// The first run of `setup`, with its workers if it has any.
    pub(crate) fn of(setup: Setup) -> Self {
        let options = Options {
            configure: Box::new(|_| {}),
            environment: None,
            requirements: PlanRequirements::default(),
            confirmed: None,
            forge: None,
            watch: describe_event,
        };
        let after_clone = Box::new(|_: &mut Origin, _: &mut WorkTree| {});
        Self {
            setup,
            options,
            after_clone,
            answer: Box::new(|_| None),
            faults: Vec::new(),
            slow: None,
        }
    }

    /// Changes the configuration.
    pub(crate) fn configure(mut self, change: impl Fn(&mut Workspace) + 'static) -> Self {
        self.options.configure = Box::new(change);
        self
    }

    /// Replaces the environment, which otherwise holds only the secret of the pool.
    pub(crate) fn environment(mut self, variables: &[(&'static str, &'static str)]) -> Self {
        self.options.environment = Some(variables.iter().copied().collect());
        self
    }

    /// Lets `forge` answer the requests over HTTP.
    pub(crate) fn with_forge(mut self, forge: Forge) -> Self {
        self.options.forge = Some(forge);
        self
    }

    pub(crate) fn requiring(mut self, requirements: PlanRequirements) -> Self {
        self.options.requirements = requirements;
        self
    }

    pub(crate) fn confirmed(mut self, plan: ConfirmedPlan) -> Self {
        self.options.confirmed = Some(plan);
        self
    }

    /// Chooses the events that [`Outcome::events`] keeps, and their words.
    pub(crate) fn watching(mut self, watch: fn(Place<'_>, Event<'_>) -> Option<String>) -> Self {
        self.options.watch = watch;
        self
    }

    /// Changes the remote or the checkout, once the checkout has been cloned.
    pub(crate) fn after_clone(
        mut self,
        change: impl FnOnce(&mut Origin, &mut WorkTree) + 'static,
    ) -> Self {
        self.after_clone = Box::new(change);
        self
    }

    /// Gives the release another reply wherever `answer` has one. The call still has its effect.
    pub(crate) fn answering(
        mut self,
        answer: impl FnMut(&Request) -> Option<Reply> + 'static,
    ) -> Self {
        self.answer = Box::new(answer);
        self
    }

    /// Makes `fault` happen to every call about `topic`, before the call has any effect.
    pub(crate) fn failing(mut self, topic: Topic, fault: Fault) -> Self {
        self.faults.push((topic, fault));
        self
    }

    /// Lets the calls about `topic` go on only when nothing else can. Whatever does not wait for them
    /// overtakes them.
    pub(crate) fn slow(self, topic: Topic) -> Self {
        Self { slow: Some(topic), ..self }
    }

    /// Runs the release to its end.
    pub(crate) fn run(self) -> Outcome {
        let Self { setup, options, after_clone, answer, faults, slow } = self;
        let seen = Arc::new(Mutex::new(Seen::default()));
        let inner = ForwardExecutor::new(program(setup.clone(), options, &seen));
        let executor = &mut Answering { inner, answer, requests: BTreeMap::new() };
        let (world, effects) = (&mut World::new(&setup), &mut Vec::new());
        let mut turn = Turn { world, setup: &setup, executor, effects };
        let mut moves = Vec::new();
        let mut steps = Vec::new();
        let mut advance = |turn: &mut Turn<'_>| {
            turn.world.moves(&setup, true, &mut moves);
            turn.make(choose(&moves, &faults, slow));
            let effects = std::mem::take(turn.effects);
            steps.extend(effects.iter().filter_map(|it| describe_effect(&setup, turn.world, it)));
        };
        let is_running = |turn: &Turn<'_>| turn.world.alive().any(|pid| pid == Pid::A);
        let has_ended = || seen.lock().unwrap().report.is_some();

        while !is_running(&turn) && !has_ended() {
            advance(&mut turn);
        }
        if is_running(&turn) {
            turn.world.edit(Pid::A, after_clone);
        }
        let before = Origin::clone(&turn.world.origin);
        for _ in 0..MAX_MOVES {
            if !is_running(&turn) {
                break;
            }
            advance(&mut turn);
        }
        let Seen { report, events } = std::mem::take(&mut *seen.lock().unwrap());
        let report = report.unwrap_or_else(|| panic!("the release has not ended: {steps:#?}"));
        Outcome { report, events, steps, before, world: turn.world.clone() }
    }
}

/// What a release has said and done.
pub(crate) struct Outcome {
    pub(crate) report: Report,
    /// The events that were watched for, in order.
    pub(crate) events: Vec<String>,
    /// The effects on the world, in order, in the words of [`describe_effect`].
    pub(crate) steps: Vec<String>,
    /// The world at the end.
    pub(crate) world: World,
    /// The remote at the start.
    before: Origin,
}

impl Outcome {
    /// The status of each package, in plan order.
    #[track_caller]
    pub(crate) fn statuses(&self) -> Vec<&'static str> {
        let summary = self.report.result.as_ref().expect("the release is not refused");
        summary.packages.iter().map(|package| Status::as_str(&package.status)).collect()
    }

    /// The versions that the registry has gained, by name.
    pub(crate) fn published(&self) -> Vec<&str> {
        let new = self.world.registry.iter().filter(|it| it.version != it.package.first_release());
        new.map(|upload| upload.version.as_str()).collect()
    }

    /// The tags that the remote has gained, by name.
    pub(crate) fn pushed_tags(&self) -> Vec<String> {
        let is_new = |tag: &TagName| self.before.revision(&tag.to_ref()).is_none();
        self.world
            .origin
            .tags()
            .map(|(tag, _)| tag)
            .filter(is_new)
            .map(|it| it.to_string())
            .collect()
    }

    /// Whether the run has left a release lock on the remote, or removed one that it found.
    pub(crate) fn has_changed_locks(&self) -> bool {
        !self.world.origin.locks().eq(self.before.locks())
    }

    /// Asserts that each of `steps` was made, and the first time after the one before it.
    #[track_caller]
    pub(crate) fn assert_order(&self, steps: &[&str]) {
        let first = |step: &&str| self.steps.iter().position(|made| made == step);
        let positions: Vec<_> = steps.iter().map(first).collect();
        let is_in_order = !positions.contains(&None) && positions.is_sorted();
        assert!(is_in_order, "expected {steps:?} in this order among {:#?}", self.steps);
    }

    /// The refusal, after asserting that it was reported and that the run has left no trace.
    #[track_caller]
    pub(crate) fn refusal(self) -> Refusal {
        let Err(refusal) = self.report.result.clone() else {
            panic!("the release was not refused: {:#?}", self.steps)
        };
        assert_eq!(self.events, [format!("refused: {refusal}")]);
        let is_harmless = |step: &&String| {
            let verb = step.split(' ').next();
            matches!(verb, Some("lock" | "plan" | "hook" | "unlock"))
                || step.ends_with("ledger: empty")
        };
        assert_eq!(self.steps.iter().find(|step| !is_harmless(step)), None, "after: {refusal}");
        assert_eq!(self.world.origin.tip().id, self.before.tip().id, "after: {refusal}");
        assert!(!self.has_changed_locks() && self.report.unreturned.is_empty(), "after: {refusal}");
        refusal
    }
}

#[derive(Default)]
struct Seen {
    report: Option<Report>,
    events: Vec<String>,
}

/// The code of the simulator's processes, with `options` put into the release.
fn program(setup: Setup, options: Options, seen: &Arc<Mutex<Seen>>) -> Program {
    let case = Case { name: "test".into(), setup, bug: None };
    let shared = Rc::new((case, options, Arc::clone(seen)));
    Rc::new(move |pid, ports| {
        let shared = Rc::clone(&shared);
        async move {
            let (case, options, seen) = &*shared;
            let mut workspace = case.workspace_of(pid, &case.workspace()).into_owned();
            (options.configure)(&mut workspace);
            ports.connect(options.forge.clone());
            let watch = options.watch;
            let events = |place: Place<'_>, event: Event<'_>| {
                seen.lock().unwrap().events.extend(watch(place, event));
            };
            let start = async |release: Release<'_>| {
                let environment =
                    options.environment.as_ref().unwrap_or(release.context.environment);
                let context = Context { events: &events, environment, ..release.context };
                let mut release =
                    Release { context, requirements: options.requirements, ..release };
                release.consent.shown = options.confirmed.as_ref();
                let report = case.release(&release, &ports).await;
                seen.lock().unwrap().report = Some(report.clone());
                report
            };
            case.run(&workspace, pid, &ports, start).await
        }
        .boxed_local()
    })
}

/// The first of `faults` that can happen, else the first move of the run or a worker that is not `slow`.
fn choose(moves: &[Move], faults: &[(Topic, Fault)], slow: Option<Topic>) -> Move {
    let is_asked_for = |it: &&Move| {
        faults.iter().any(|(topic, fault)| {
            (it.event.topic, it.event.action) == (*topic, Action::Fault(*fault))
        })
    };
    let ordinary = moves.iter().filter(|it| !it.is_fault());
    let next =
        ordinary.min_by_key(|it| (it.event.topic == Topic::Timer, Some(it.event.topic) == slow));
    *moves
        .iter()
        .find(is_asked_for)
        .or(next)
        .expect("the release waits for something that can happen")
}

/// Swaps the replies that the test has answers of its own for.
struct Answering {
    inner: ForwardExecutor,
    answer: Answer,
    requests: BTreeMap<CallId, Shared<Request>>,
}

impl Executor for Answering {
    fn feed(&mut self, pid: Pid, past: &mut InputHistory, mut input: Input) -> Rc<[Output]> {
        if pid != Pid::A {
            return self.inner.feed(pid, past, input);
        }
        if let Signal::Reply(id, reply) = &mut input.signal
            && let Some(other) = (self.answer)(&self.requests[id])
        {
            *reply = other;
        }
        let outputs = self.inner.feed(pid, past, input);
        for output in &*outputs {
            if let Output::Call(id, request) = output {
                self.requests.insert(*id, request.clone());
            }
        }
        outputs
    }
}

/// The start and the end of the release, and how each package fares.
fn describe_event(place: Place<'_>, event: Event<'_>) -> Option<String> {
    Some(match (place, event) {
        (_, Event::Refused(refusal)) => format!("refused: {refusal}"),
        (_, Event::Started(_)) => "started".into(),
        (_, Event::Finished(..)) => "finished".into(),
        (_, Event::Task(TaskEvent::Published(tag) | TaskEvent::PublishedUntagged(tag))) => {
            format!("published {tag}")
        }
        (Place::Task { package, stage, .. }, Event::Task(TaskEvent::Failed(..))) => {
            format!("{package} failed in {stage}")
        }
        (
            Place::Task { package, .. } | Place::Package(package),
            Event::Task(TaskEvent::Skipped(provider)),
        ) => {
            format!("{package} skipped for {provider}")
        }
        _ => return None,
    })
}

/// One step in words. That of a worker starts with its name, as in `w1: build core`.
fn describe_effect(setup: &Setup, world: &World, effect: &Effect) -> Option<String> {
    let step = match effect {
        Effect::RefChanged(_, change) => {
            let name = &change.name;
            let member = Package(member_of(name));
            let repository =
                if setup.fleets.is_empty() { String::new() } else { format!(" {member}") };
            if is_lock(name) {
                format!("{}{repository}", if change.new.is_some() { "lock" } else { "unlock" })
            } else if RefKind::of(name) == Some(RefKind::Ledger) {
                let ledger =
                    LedgerDocument::parse(name, &world.origin.read(name)?.document).ok()?;
                let entries =
                    ledger.entries.iter().map(|it| format!("{} {}", it.package, it.state.as_str()));
                let owed = ledger.owed_releases.iter().map(|it| format!("{} owed", it.tag));
                let entries = entries.chain(owed).reduce(|all, entry| format!("{all}, {entry}"));
                format!("ledger: {}", entries.as_deref().unwrap_or("empty"))
            } else {
                format!("push {}", name.as_tag()?)
            }
        }
        Effect::CommandStarted(_, request) => match &**request {
            Request::Run(Job::Build(package)) => format!("build {package}"),
            Request::Run(Job::Publish(publication)) => format!("publish {}", publication.package),
            Request::Run(Job::Verify(package, ..)) => format!("verify {package}"),
            _ => "hook".into(),
        },
        Effect::Published(_, version) => format!("registry has {version}"),
        Effect::Tagged(_, tag) => format!("tag {tag}"),
        Effect::Answered(_, request, _) => match &**request {
            Request::Step(Step::LoadHistory) => "plan".into(),
            Request::Step(Step::Changelog(entry)) => format!("changelog {}", entry.tag),
            Request::Step(Step::Commit(..)) => "commit".into(),
            _ => return None,
        },
        Effect::Served(_, request, _)
            if matches!(request.topic(), Topic::Message(_, MessageKind::Go)) =>
        {
            "go".into()
        }
        _ => return None,
    };
    let worker = effect.pid().filter(|pid| *pid != Pid::A);
    Some(worker.map_or_else(|| step.clone(), |pid| format!("{}: {step}", setup.name(pid))))
}

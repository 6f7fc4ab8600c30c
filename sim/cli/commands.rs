//! What each command prints. Each gives whether all went well.

use std::collections::BTreeSet;
use std::io::{self, IsTerminal, Write};
use std::time::Instant;

use sim::{
    Bug, Choices, Detail, Family, Fault, Limits, Mark, ReplayMismatch, Scenario, ScenarioResult,
    Scope, SeedMix, SwarmResult, Trace, parallel,
};

use crate::names::CaseName;

/// Why a command could not give a verdict.
pub(crate) enum Error {
    Output(io::Error),
    Usage(String),
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Output(error)
    }
}

type Passed = Result<bool, Error>;

pub(crate) fn list(out: &mut dyn Write) -> Passed {
    writeln!(out, "Scenarios, for `run`:")?;
    for scenario in Scenario::all() {
        writeln!(out, "  {:<24} {}", scenario.name, scenario.story)?;
    }
    writeln!(out, "\nScopes, for `check`:")?;
    for scope in Scope::ALL {
        writeln!(out, "  {:<24} {}", scope.name, bounds(scope, scope.faults))?;
    }
    Ok(true)
}

pub(crate) fn tour(out: &mut dyn Write, scenarios: &[Scenario]) -> Passed {
    let mut mismatches = 0;
    for scenario in scenarios {
        let ScenarioResult { trace, mismatch } = scenario.run();
        let Scenario { name, story, .. } = scenario;
        write!(out, "{name}\n  {story}\n\n{}\n", trace.timeline(Detail::Story))?;
        match (&mismatch, &trace.violation) {
            (None, None) => writeln!(out, "  ok: every invariant holds")?,
            (None, Some(violation)) => writeln!(out, "  known counterexample to {violation}")?,
            (Some(mismatch), None) => writeln!(out, "  FAILED: {mismatch}")?,
            (Some(_), Some(violation)) => writeln!(out, "  FAILED {violation}")?,
        }
        if mismatch.is_some() {
            mismatches += 1;
            writeln!(out, "  replay: {}", trace.replay_command())?;
        }
        writeln!(out)?;
    }
    if scenarios.len() > 1 {
        let (all, expected) = (scenarios.len(), scenarios.len() - mismatches);
        writeln!(out, "{expected} of {all} scenarios went as told. `--help` lists the searches.")?;
    }
    Ok(mismatches == 0)
}

pub(crate) fn check(
    out: &mut dyn Write,
    chosen: &[Scope],
    faults: Option<usize>,
    states: usize,
    family: Family,
) -> Passed {
    let usual: Vec<_> =
        Scope::ALL.iter().copied().filter(|scope| scope.family() == family).collect();
    let scopes = if chosen.is_empty() { &usual } else { chosen };
    let started = Instant::now();
    let hint = if cfg!(debug_assertions) { ", slowly without --release" } else { "" };
    progress(format_args!("searching{hint}"));
    let results = parallel::map(parallel::cores(), scopes, |scope| {
        let (limits, started) =
            (Limits { faults: faults.unwrap_or(scope.faults), states }, Instant::now());
        (limits.faults, scope.check(limits), started.elapsed())
    });
    progress(format_args!(""));

    let (mut marks, mut is_complete, mut is_sound) = (BTreeSet::new(), true, true);
    for (scope, (faults, result, took)) in scopes.iter().zip(results) {
        let extent = match result.complete_to {
            _ if result.counterexample.is_some() => "VIOLATED".into(),
            Some(reached) if reached == faults => "complete".into(),
            Some(reached) => format!("capped (complete to {reached} of them)"),
            None => "capped".into(),
        };
        let (name, bounds) = (scope.name, bounds(scope, faults));
        writeln!(out, "{name:<14} {bounds}: {extent}, {} states, {took:.1?}", result.states)?;
        is_complete &= result.complete_to == Some(faults);
        marks.extend(result.marks);
        if let Some(trace) = result.counterexample {
            is_sound = false;
            print_failure(out, &trace)?;
        }
    }
    writeln!(out, "\nfaults: {}", names(Fault::ALL.iter().map(|fault| fault.name())))?;
    let reaches_all =
        print_marks(out, &marks, SeedMix::Only(scopes.first().map_or(family, Scope::family)))?;
    // Only the whole check is meant to reach everything.
    let has_gap = is_complete && chosen.is_empty() && faults.is_none() && !reaches_all;
    let verdict = match (is_sound, has_gap, is_complete) {
        (false, ..) => "FAILED: an invariant is broken",
        (_, true, _) => "FAILED: no scope reaches some of the marks",
        (.., true) => "complete: every invariant holds within these bounds",
        (.., false) => "capped: no invariant is broken in what was searched",
    };
    writeln!(out, "\n{verdict} ({:.1?})", started.elapsed())?;
    Ok(is_sound && !has_gap)
}

pub(crate) fn swarm(out: &mut dyn Write, seeds: u64, from: u64, mix: SeedMix) -> Passed {
    let too_far = || Error::Usage(format!("--from plus --seeds must be at most {}", u64::MAX));
    let (end, cores) = (from.checked_add(seeds).ok_or_else(too_far)?, parallel::cores());
    let (started, mut tenths_logged) = (Instant::now(), 0);
    let totals = sim::swarm(from..end, mix, cores, |totals| {
        let line = format_args!("{} of {seeds} seeds, {} releases", totals.seeds, totals.releases);
        progress(line);
        // A log gets ten lines, however long it takes.
        let tenths = u128::from(totals.seeds) * 10 / u128::from(seeds);
        if !io::stderr().is_terminal() && std::mem::replace(&mut tenths_logged, tenths) < tenths {
            let _ = writeln!(io::stderr(), "{line}");
        }
    });
    progress(format_args!(""));

    let SwarmResult { runs, releases, faults, .. } = totals;
    let took = started.elapsed();
    let rate = u128::from(releases) * 1_000_000 / (took.as_micros() * cores as u128).max(1);
    writeln!(out, "seeds {from} to {}: {runs} runs, {faults} faults", from + totals.seeds - 1)?;
    writeln!(
        out,
        "{releases} whole releases in {took:.1?} on {cores} cores: {rate} a second per core"
    )?;
    print_marks(out, &totals.marks, mix)?;
    for seed in &totals.unrepeatable {
        writeln!(out, "\nFAILED: {seed} did something else when it was run again")?;
    }
    if let Some(first) = totals.violating.first() {
        let count = totals.violating.len();
        let case = first.case();
        writeln!(out, "\n{count} seeds break an invariant. The first is {case}, shrunk:")?;
        print_failure(out, &first.trace().shrunk())?;
    }
    if totals.is_clean() {
        writeln!(out, "\nok: every invariant holds")?;
    }
    Ok(totals.is_clean())
}

pub(crate) fn replay(
    out: &mut dyn Write,
    case_name: &CaseName,
    choices: Option<&Choices>,
) -> Passed {
    let case = case_name.case();
    let trace = match (case_name, choices) {
        (CaseName::Seed(seed), None) => Ok(seed.trace()),
        (CaseName::Scenario(scenario), None) => Ok(scenario.run().trace),
        (CaseName::Mutant(bug), None) if let Some(trace) = bug.find_counterexample() => Ok(trace),
        _ => Trace::replay(&case, choices.unwrap_or(&Choices::default())),
    };
    let trace = trace.map_err(|ReplayMismatch { step }| {
        Error::Usage(format!("step {step} has no such move; replay with the code and the case that printed these choices"))
    })?;
    write!(out, "{case}\n\n{}\ndigest {:016x}\n", trace.timeline(Detail::Steps), trace.digest())?;
    match &trace.violation {
        Some(violation) => writeln!(out, "FAILED {violation}")?,
        None => writeln!(out, "ok: every invariant holds")?,
    }
    Ok(trace.violation.is_none())
}

pub(crate) fn mutants(out: &mut dyn Write) -> Passed {
    let traces = parallel::map(parallel::cores(), Bug::ALL, |bug| bug.find_counterexample());
    let mut caught = 0;
    for (bug, trace) in Bug::ALL.iter().zip(&traces) {
        match trace.as_ref().and_then(|trace| Some((trace, trace.violation.as_ref()?))) {
            // Another violation is another bug, which hides the planted one.
            Some((trace, violation)) if violation.invariant != bug.breaks() => {
                writeln!(out, "{bug}")?;
                print_failure(out, trace)?;
            }
            Some((trace, violation)) => {
                caught += 1;
                let (timeline, replay) = (trace.timeline(Detail::Story), trace.replay_command());
                writeln!(out, "{bug}\n\n{timeline}\n  caught by {violation}")?;
                writeln!(out, "  replay: {replay}\n")?;
            }
            None => {
                writeln!(out, "{bug}\n\n  SURVIVED: {} should have caught it\n", bug.breaks())?;
            }
        }
    }

    writeln!(out, "{caught} of {} planted bugs caught", traces.len())?;
    Ok(caught == traces.len())
}

fn bounds(scope: &Scope, faults: usize) -> String {
    format!("{}, up to {faults} fault{}", scope.describe(), if faults == 1 { "" } else { "s" })
}

fn print_failure(out: &mut dyn Write, trace: &Trace) -> io::Result<()> {
    writeln!(out, "\n{}", trace.timeline(Detail::Story))?;
    trace.violation.iter().try_for_each(|violation| writeln!(out, "  FAILED {violation}"))?;
    writeln!(out, "  replay: {}\n", trace.replay_command())
}

/// Says which marks of workers, or else of the lock, were reached, and gives whether all were.
fn print_marks(out: &mut dyn Write, marks: &BTreeSet<Mark>, mix: SeedMix) -> io::Result<bool> {
    let is_wanted = |mark: &&Mark| [SeedMix::Usual, SeedMix::Only(mark.family())].contains(&mix);
    let wanted = Mark::ALL.iter().filter(is_wanted);
    let (reached, missed): (Vec<&Mark>, _) = wanted.partition(|mark| marks.contains(mark));
    let (count, all) = (reached.len(), reached.len() + missed.len());
    let [reached, missed] =
        [reached, missed].map(|marks| names(marks.iter().map(|mark| mark.name())));
    writeln!(out, "marks reached, {count} of {all}: {reached}")?;
    if !missed.is_empty() {
        writeln!(out, "marks not reached: {missed}")?;
    }
    Ok(missed.is_empty())
}

fn names(names: impl Iterator<Item = &'static str>) -> String {
    names.collect::<Vec<_>>().join(", ")
}

/// Replaces the last line of a terminal.
fn progress(line: std::fmt::Arguments<'_>) {
    if io::stderr().is_terminal() {
        let _ = write!(io::stderr(), "\r\x1b[K{line}");
    }
}

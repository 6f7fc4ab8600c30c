//! What each command prints. Each gives whether all went well.

use std::collections::BTreeSet;
use std::io::{self, IsTerminal, Write};
use std::time::Instant;

use sim::{
    Choices, Detail, Family, Fault, Flaw, Limits, Mark, Misfit, Mix, Scenario, Scope, Showing,
    Tally, Trace, parallel,
};

use crate::names::Origin;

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
    let mut surprises = 0;
    for scenario in scenarios {
        let Showing { trace, surprise } = scenario.show();
        write!(
            out,
            "{}\n  {}\n\n{}\n",
            scenario.name,
            scenario.story,
            trace.timeline(Detail::Story)
        )?;
        match (&surprise, &trace.violation) {
            (None, None) => writeln!(out, "  ok: every invariant holds")?,
            (None, Some(violation)) => writeln!(out, "  known counterexample to {violation}")?,
            (Some(surprise), None) => writeln!(out, "  FAILED: {surprise}")?,
            (Some(_), Some(violation)) => writeln!(out, "  FAILED {violation}")?,
        }
        if surprise.is_some() {
            surprises += 1;
            writeln!(out, "  replay: {}", trace.replay_command())?;
        }
        writeln!(out)?;
    }
    if scenarios.len() > 1 {
        let (all, expected) = (scenarios.len(), scenarios.len() - surprises);
        writeln!(out, "{expected} of {all} scenarios went as told. `--help` lists the searches.")?;
    }
    Ok(surprises == 0)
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
    progress(format_args!(
        "searching{}",
        if cfg!(debug_assertions) { ", slowly without --release" } else { "" }
    ));
    let surveys = parallel::map(parallel::cores(), scopes, |scope| {
        let (limits, started) =
            (Limits { faults: faults.unwrap_or(scope.faults), states }, Instant::now());
        (limits.faults, scope.check(limits), started.elapsed())
    });
    progress(format_args!(""));

    let (mut marks, mut is_complete, mut is_sound) = (BTreeSet::new(), true, true);
    for (scope, (faults, survey, took)) in scopes.iter().zip(surveys) {
        let extent = match survey.complete_to {
            _ if survey.counterexample.is_some() => "VIOLATED".into(),
            Some(reached) if reached == faults => "complete".into(),
            Some(reached) => format!("capped (complete to {reached} of them)"),
            None => "capped".into(),
        };
        let (name, bounds) = (scope.name, bounds(scope, faults));
        writeln!(out, "{name:<14} {bounds}: {extent}, {} states, {took:.1?}", survey.states)?;
        is_complete &= survey.complete_to == Some(faults);
        marks.extend(survey.marks);
        if let Some(trace) = survey.counterexample {
            is_sound = false;
            tell_failure(out, &trace)?;
        }
    }
    writeln!(out, "\nfaults: {}", names(Fault::ALL.iter().map(|fault| fault.name())))?;
    let reaches_all =
        tell_marks(out, &marks, Mix::Only(scopes.first().map_or(family, Scope::family)))?;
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

pub(crate) fn swarm(out: &mut dyn Write, seeds: u64, from: u64, mix: Mix) -> Passed {
    let too_far = || Error::Usage(format!("--from plus --seeds must be at most {}", u64::MAX));
    let (end, cores) = (from.checked_add(seeds).ok_or_else(too_far)?, parallel::cores());
    let (started, mut tenths_told) = (Instant::now(), 0);
    let tally = sim::swarm(from..end, mix, cores, |tally| {
        let line = format_args!("{} of {seeds} seeds, {} releases", tally.seeds, tally.releases);
        progress(line);
        // A log gets ten lines, however long it takes.
        let tenths = u128::from(tally.seeds) * 10 / u128::from(seeds);
        if !io::stderr().is_terminal() && std::mem::replace(&mut tenths_told, tenths) < tenths {
            let _ = writeln!(io::stderr(), "{line}");
        }
    });
    progress(format_args!(""));

    let Tally { runs, releases, faults, .. } = tally;
    let took = started.elapsed();
    let rate = u128::from(releases) * 1_000_000 / (took.as_micros() * cores as u128).max(1);
    writeln!(out, "seeds {from} to {}: {runs} runs, {faults} faults", from + tally.seeds - 1)?;
    writeln!(
        out,
        "{releases} whole releases in {took:.1?} on {cores} cores: {rate} a second per core"
    )?;
    tell_marks(out, &tally.marks, mix)?;
    for seed in &tally.unrepeatable {
        writeln!(out, "\nFAILED: {seed} did something else when it was run again")?;
    }
    if let Some(first) = tally.violating.first() {
        writeln!(
            out,
            "\n{} seeds break an invariant. The first is {}, shrunk:",
            tally.violating.len(),
            first.case()
        )?;
        tell_failure(out, &first.trace().shrunk())?;
    }
    if tally.is_clean() {
        writeln!(out, "\nok: every invariant holds")?;
    }
    Ok(tally.is_clean())
}

pub(crate) fn replay(out: &mut dyn Write, origin: &Origin, choices: Option<&Choices>) -> Passed {
    let case = origin.case();
    let trace = match (origin, choices) {
        (Origin::Seed(seed), None) => Ok(seed.trace()),
        (Origin::Scenario(scenario), None) => Ok(scenario.show().trace),
        (Origin::Mutant(flaw), None) if let Some(trace) = flaw.hunt() => Ok(trace),
        _ => Trace::replay(&case, choices.unwrap_or(&Choices::default())),
    };
    let trace = trace.map_err(|Misfit { step }| {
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
    let traces = parallel::map(parallel::cores(), Flaw::ALL, |flaw| flaw.hunt());
    let mut caught = 0;
    for (flaw, trace) in Flaw::ALL.iter().zip(&traces) {
        match trace.as_ref().and_then(|trace| Some((trace, trace.violation.as_ref()?))) {
            // Another violation is another bug, which hides the planted one.
            Some((trace, violation)) if violation.invariant != flaw.breaks() => {
                writeln!(out, "{flaw}")?;
                tell_failure(out, trace)?;
            }
            Some((trace, violation)) => {
                caught += 1;
                let (timeline, replay) = (trace.timeline(Detail::Story), trace.replay_command());
                writeln!(
                    out,
                    "{flaw}\n\n{timeline}\n  caught by {violation}\n  replay: {replay}\n"
                )?;
            }
            None => {
                writeln!(out, "{flaw}\n\n  SURVIVED: {} should have caught it\n", flaw.breaks())?;
            }
        }
    }

    writeln!(out, "{caught} of {} planted bugs caught", traces.len())?;
    Ok(caught == traces.len())
}

fn bounds(scope: &Scope, faults: usize) -> String {
    format!("{}, up to {faults} fault{}", scope.describe(), if faults == 1 { "" } else { "s" })
}

fn tell_failure(out: &mut dyn Write, trace: &Trace) -> io::Result<()> {
    writeln!(out, "\n{}", trace.timeline(Detail::Story))?;
    trace.violation.iter().try_for_each(|violation| writeln!(out, "  FAILED {violation}"))?;
    writeln!(out, "  replay: {}\n", trace.replay_command())
}

/// Says which marks of workers, or else of the lock, were reached, and gives whether all were.
fn tell_marks(out: &mut dyn Write, marks: &BTreeSet<Mark>, mix: Mix) -> io::Result<bool> {
    let wanted =
        Mark::ALL.iter().filter(|mark| [Mix::Usual, Mix::Only(mark.family())].contains(&mix));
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

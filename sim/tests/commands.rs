//! The simulator as its users run it.

use std::process::Command;

use sim::{Bug, Scenario, Scope};

/// The exit status and the standard output of `sim` with the words of `line`.
fn sim(line: &str) -> (i32, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_sim")).args(line.split_whitespace()).output();
    let output = output.expect("the simulator starts");
    (output.status.code().unwrap_or(-1), String::from_utf8_lossy(&output.stdout).into())
}

#[track_caller]
fn passes(line: &str) -> String {
    let (status, output) = sim(line);
    assert_eq!(status, 0, "{output}");
    output
}

#[test]
fn every_scenario_goes_as_told() {
    let all = Scenario::all().len();
    assert!(passes("").contains(&format!("{all} of {all} scenarios went as told")));
}

#[test]
fn the_list_names_every_scenario_and_scope() {
    let list = passes("list");
    let names =
        Scenario::all().into_iter().map(|it| it.name).chain(Scope::ALL.iter().map(|it| it.name));
    for name in names {
        assert!(list.contains(&format!("\n  {name} ")), "{name} is missing from:\n{list}");
    }
}

#[test]
fn a_crash_between_publication_and_tag_publishes_twice() {
    insta::assert_snapshot!(passes("run crash-before-tag"), @"
    crash-before-tag
      A run dies between publishing and tagging. The lock alone cannot stop a second publication.

        A         pushes its lock: done
        A         plans
        A         reads the lock: it is its own
        A         starts to publish core@1.1.0
        A         the registry takes core@1.1.0
        A         FAULT: is killed
                  -- no more faults: recovery --
        operator  reads the lock: it is A's
        operator  reads the ledger: there is none
        operator  deletes the lock: done
        operator  exits 0: the lock is cleared
        rerun     pushes its lock: done
        rerun     plans
        rerun     reads the lock: it is its own
        rerun     starts to publish core@1.1.0
        rerun     the registry takes core@1.1.0

      known counterexample to single-publication: rerun publishes core@1.1.0 a second time
    ");
}

#[test]
fn no_single_fault_breaks_an_invariant() {
    let output = passes("check worker-publish three-runs two-runs one-machine --faults 1");
    assert_eq!(output.matches(": complete, ").count(), 4, "{output}");
}

#[test]
fn a_search_that_is_cut_short_does_not_call_itself_complete() {
    let output = passes("check two-runs --max-states 100");
    assert!(output.contains("capped") && !output.contains("complete:"), "{output}");
}

#[test]
fn fixed_seeds_break_no_invariant() {
    let output = passes("swarm --seeds 1024 --from 7");
    assert!(output.starts_with("seeds 7 to 1030: "), "{output}");
    assert!(passes("swarm --seeds 256 --workers").contains("lock-retained"));
}

#[test]
fn a_seed_gives_the_same_trace_in_another_process() {
    let traces = ["seed:1", "seed:2", "pool:2"].map(|seed| {
        let [first, second] = [(); 2].map(|()| passes(&format!("replay {seed}")));
        assert_eq!(first, second);
        first.lines().find(|line| line.starts_with("digest")).map(String::from)
    });
    assert!(traces[0] != traces[1] && traces[1] != traces[2], "{traces:?}");
}

#[test]
fn every_planted_bug_is_caught_and_its_replay_command_fails() {
    let (output, all) = (passes("mutants"), Bug::ALL.len());
    assert!(output.ends_with(&format!("{all} of {all} planted bugs caught\n")), "{output}");
    let replays = output.lines().filter_map(|line| Some(line.split_once("-p sim -- ")?.1));
    let replays: Vec<_> = replays.map(sim).collect();
    assert_eq!(replays.len(), all);
    for (bug, (status, output)) in Bug::ALL.iter().zip(replays) {
        assert_eq!(status, 1, "{output}");
        assert!(output.contains(&format!("FAILED {}", bug.breaks())), "{output}");
    }
}

#[test]
fn every_invariant_is_seen_to_fail() {
    for invariant in sim::Invariant::ALL {
        let is_planted = Bug::ALL.iter().any(|bug| bug.breaks() == *invariant);
        let is_refuted = Scenario::all().iter().any(|it| it.refutes == Some(*invariant));
        assert!(is_planted || is_refuted, "plant a bug that breaks {invariant}");
    }
}

#[test]
fn a_mistaken_command_line_exits_2() {
    for line in
        ["run nothing", "check nothing", "swarm --seeds 0", "replay seed:1 0x", "replay 1 99"]
    {
        assert_eq!(sim(line).0, 2, "{line}");
    }
}

use std::collections::BTreeMap;
use std::path::Path;

use super::*;
use crate::arguments::{Command, LockCommand, OnError, PlanArgs, RunArgs, is_switch};

fn request_of(line: &str) -> Result<Request, Failure> {
    parse(line.split_whitespace().map(OsString::from)).request
}

#[track_caller]
fn arguments_of(line: &str) -> Arguments {
    match request_of(line) {
        Ok(Request::Command(arguments)) => arguments,
        other => panic!("{line}: {other:?}"),
    }
}

#[track_caller]
fn release(line: &str) -> PlanArgs {
    let Command::Release(release) = arguments_of(line).command else { panic!("{line}") };
    release.plan
}

#[track_caller]
fn run(line: &str) -> RunArgs {
    let Command::Run(run) = arguments_of(line).command else { panic!("{line}") };
    run
}

#[test]
fn the_grammar_is_sound_and_a_name_has_one_shape_everywhere() {
    let grammar = grammar();
    grammar.clone().debug_assert();
    let mut shapes = BTreeMap::new();
    for flag in commands_of(&grammar).into_iter().flat_map(|(_, command)| flags_of(command)) {
        let shape = (is_switch(flag), flag.get_short());
        assert_eq!(*shapes.entry(flag.get_long().unwrap()).or_insert(shape), shape, "{flag:?}");
    }
    assert!(TOLERATED.concat().iter().all(|name| shapes.contains_key(name)));
}

#[test]
fn no_word_is_a_release_and_an_unknown_word_is_a_script() {
    assert_eq!(release("-p status").selection.packages, ["status"]);
    assert_eq!(run("lint").script, "lint");
    assert_eq!(run("run status").script, "status");
    assert_eq!(run("run commit").script, "commit");
}

#[test]
fn flags_stand_on_either_side_of_the_word_in_any_spelling() {
    let terms = release("-p a,b --package=c release -pd -p=e --package -f").selection;
    assert_eq!(terms.packages, ["a", "b", "c", "d", "e", "-f"]);
    let between = arguments_of("lock --id 7 --root x break");
    assert!(matches!(between.command, Command::Lock(LockCommand::Break(args)) if args.id == "7"));
    assert_eq!(between.global.root, Path::new("x"));
}

#[test]
fn a_switch_takes_a_value_only_after_an_equals_sign() {
    assert!(release("--strict release").strict);
    assert!(!release("--strict --strict=false").strict);
    assert_eq!(run("--consumers false").script, "false");
    let quiet = ["", "--quiet-parser", "--quiet-parser=false"];
    assert_eq!(
        quiet.map(|line| arguments_of(line).global.quiet_parser),
        [None, Some(true), Some(false)]
    );
}

#[test]
fn a_single_value_keeps_the_last_and_a_list_keeps_all() {
    assert_eq!(run("x --on-error skip --on-error continue").sweep.on_error, OnError::Continue);
    let global =
        arguments_of("--env-file a,b --env-file c --concurrency 4,2 --concurrency -1").global;
    assert_eq!(global.env_files, ["a,b", "c"].map(Path::new));
    assert_eq!(global.concurrency, [4, 2, -1]);
}

#[test]
fn an_empty_term_is_kept_so_that_it_cannot_select_everything() {
    let parsed = parse(["-p", ""].map(OsString::from)).request;
    let Ok(Request::Command(Arguments { command: Command::Release(args), .. })) = parsed else {
        panic!("{parsed:?}")
    };
    assert_eq!(args.plan.selection.packages, [""]);
}

#[test]
fn what_follows_two_dashes_is_forwarded_untouched() {
    assert_eq!(run("test -p ui -- --help -p x -- y").arguments, ["--help", "-p", "x", "--", "y"]);
}

#[test]
fn the_shared_flags_of_other_commands_are_ignored() {
    let status = arguments_of("status --since HEAD --on-error x --github --check --strict");
    assert!(matches!(status.command, Command::Status(args) if args.plan.strict));
    assert_eq!(run("lint --strict --github").script, "lint");
}

#[test]
fn a_release_ignores_no_flag_and_nothing_acts_when_told_to_check() {
    for (line, path, flag) in [
        ("--check", "release", "check"),
        ("release --interactive", "release", "interactive"),
        ("release --changelog", "release", "changelog"),
        ("--since HEAD", "release", "since"),
        ("--push=false", "release", "push"),
        ("runs resume 7 --since HEAD", "runs resume", "since"),
        ("github --check", "github", "check"),
        ("deploy --interactive", "run", "interactive"),
    ] {
        let error = format!("dispat {path} does not take --{flag}");
        assert_eq!(request_of(line).unwrap_err(), usage(path, error), "{line}");
    }
}

#[test]
fn each_mistake_is_named() {
    for (line, path, error) in [
        ("--json", "release", "dispat release does not take --json"),
        ("lock status --id 7", "lock status", "dispat lock status does not take --id"),
        ("--stric", "release", "unknown flag --stric; did you mean --strict?"),
        ("-strict", "release", "unknown flag -strict; did you mean --strict?"),
        ("status --token=hunter2", "status", "unknown flag --token"),
        ("-é", "release", "unknown flag -é"),
        ("status -p", "status", "-p needs a value"),
        ("-- x", "release", "dispat release takes no arguments after --"),
        ("status now", "status", "unexpected argument 'now' found"),
        ("lint now", "run", "unexpected argument 'now' found"),
        ("run", "run", "the following required arguments were not provided: <script>"),
        (
            "commit --include ../x",
            "commit",
            "invalid value '../x' for '--include <path>': escapes the repository root",
        ),
        (
            "commit --tag-name dispat-release-lock",
            "commit",
            "invalid value 'dispat-release-lock' for '--tag-name <name>': that is the tag of the release lock",
        ),
        (
            "commit --remote -x",
            "commit",
            "invalid value '-x' for '--remote <remote>': it must not start with a dash",
        ),
        (
            "github --api-url me:hunter2@forge",
            "github",
            "--api-url must start with http:// or https:// and a host, and hold only ASCII and no spaces",
        ),
        ("check a..b --file x", "check", "dispat check does not take --file"),
        ("check -m x -F y", "check", "give either --message or --message-file"),
        (
            "check -m x HEAD",
            "check",
            "a message takes its files from a range such as origin/main..HEAD, not from one commit",
        ),
        (
            "check a...b",
            "check",
            "invalid value 'a...b' for '[revisions]': write the range with two dots, as in origin/main..HEAD",
        ),
        ("lock steal", "lock", "unrecognized subcommand 'steal'"),
    ] {
        assert_eq!(request_of(line).unwrap_err(), usage(path, error), "{line}");
    }
}

#[test]
fn help_and_version_come_before_any_check() {
    assert!(matches!(request_of("--nope a b --version"), Ok(Request::Version)));
    for (line, usage) in [
        ("--nope -h", "Usage: dispat [command] [flags]\n"),
        ("--help=1", "Usage: dispat [command] [flags]\n"),
        ("--help status x", "Usage: dispat status [flags]\n"),
        ("lint --help", "Usage: dispat run <script> [flags] [-- args...]\n"),
        ("lock -h", "Usage: dispat lock <command> [flags]\n"),
        ("lock break -h", "Usage: dispat lock break [key...] [flags]\n"),
    ] {
        assert!(
            matches!(request_of(line), Ok(Request::Help(help)) if help.contains(usage)),
            "{line}"
        );
    }
    assert_eq!(release("-p --help").selection.packages, ["--help"]);
}

#[test]
fn no_line_means_both_a_check_and_the_script_of_that_name() {
    for line in ["check", "check --since main -p ui", "check --file x", "check -- -m x"] {
        assert!(matches!(request_of(line), Ok(Request::ScriptOr(_, Err(_)))), "{line}");
    }
    for line in ["check -m x", "check -F x", "check --message-file - --json", "check a..b"] {
        assert!(matches!(arguments_of(line).command, Command::Check(_)), "{line}");
    }
}

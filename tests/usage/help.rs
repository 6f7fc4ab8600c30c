//! The help: where it goes, how it looks, and that its examples are true.

use std::process::Stdio;

use insta::assert_snapshot;

use crate::support::{Monorepo, Sandbox};

/// What `dispat help` prints for the command of these `words`.
pub(crate) fn help_of(sandbox: &Sandbox, words: &str) -> String {
    let outcome = sandbox.dispat(["help"].into_iter().chain(words.split_whitespace())).run();
    assert_eq!(outcome.succeeds().stderr, "");
    outcome.stdout
}

/// The commands that the program's help lists, in its order.
pub(crate) fn listed_commands(sandbox: &Sandbox) -> Vec<String> {
    let help = help_of(sandbox, "");
    let rows = help.lines().filter_map(|line| line.strip_prefix("  ")?.split_once("  "));
    let typed = rows.map(|(typed, _)| typed.to_owned());
    let commands: Vec<_> = typed.filter(|it| it.starts_with(char::is_alphabetic)).collect();
    assert!(commands.len() > 30, "{commands:?}");
    commands
}

fn every_topic(sandbox: &Sandbox) -> Vec<String> {
    ["", "lock", "runs"].map(String::from).into_iter().chain(listed_commands(sandbox)).collect()
}

#[test]
fn the_help_of_the_program_lists_the_commands_in_groups() {
    assert_snapshot!(Sandbox::new().dispat(["--help"]).run(), @r"
    --- stdout
    dispat releases the packages of a monorepo from its conventional commits.

    Usage: dispat [command] [flags]

    Examples:
      # Write a configuration for the packages that are here
      dispat init --detect
      # See what would be released, and why
      dispat status
      # Release it
      dispat release

    Release:
      status        Show what would be released and why, without changing anything
      release       Build, publish and tag the packages that have changed (the default command)
      preview       Print the notes that the next release would have
      check         Check commit messages, and say what each would release
      propose       Open or update the pull request for the next release (needs `review: true`)

    Set up:
      init          Write a first configuration file
      doctor        Test the remote, the credentials and the rest that a release needs
      config        Print the settings of a package, with those that it inherits
      compute       Suggest dependencies and first versions for the configuration, from manifests
      schema        Print the JSON Schema of the configuration, for an editor
      completions   Print the script that makes a shell complete dispat's commands

    Run scripts:
      run           Run a script in each changed package, dependencies first
      exec          Run one script once, and pass on its output and its exit status
      for           Run a shell command for each word, package, space or group
      if            Run a shell command if a condition holds
      trigger       Send an event of your own to the webhooks
      worker        Wait for builds and other tasks from another machine, and run them

    Follow runs, and recover from a failure:
      runs list     List recent runs, the newest first
      runs show     Show one run and its tasks
      runs cancel   Stop a run, or free the named locks of one that has died
      runs resume   Finish the work of a run that has failed or died
      recover       Clean up after a release that was killed

    Use locks:
      lock run      Run a command while holding a named lock
      lock list     List the named locks that are held
      lock status   Show who holds a lock, and whether that run is alive
      lock break    Remove the lock of a run that has died
      lock serve    Serve locks and runs to other machines over HTTP

    Do one step of a release:
      autoversion   Write the planned versions into the manifests, as a release would
      changelog     Write the changelog entries of the planned versions
      commit        Make the release commit of each changed package, and tag and push if asked
      github        Create the releases of the planned versions on the forge, such as GitHub

    Read and edit manifests:
      scanner       List what the manifests in a folder declare
      writer        Set versions, ranges and links in the manifests that you name
      replacer      Replace text in the files that you name
      autowriter    Edit the manifests of the changed packages
      autoreplacer  Replace text in the files of the changed packages

    Get help:
      help          Show the help of dispat, or of a command
      explain       Say what an error or warning code means, and what to do about it

    Flags:
          --version              Print the version
      -h, --help                 Print help

    Configuration, for every command:
          --root <dir>           Act as if dispat was started in this folder
          --config <file>        Read this configuration file, relative to --root
          --env-file <file>      Read variables from this file instead of .env; may be repeated
          --concurrency <n[,n]>  How many builds, and how many publishes, run at once; 0 is one for each
                                 processor
          --polyrepo             Release submodules as repositories of their own; =false releases only
                                 this repository
          --configs <file>       Also read this configuration of a submodule, relative to the root; may
                                 be repeated

    The log, for every command:
          --log-level <level>    How much to log: trace, debug, info, warn or error
          --log-format <format>  Write the log for people (pretty) or for programs (json)
          --quiet-parser         Leave faults in commit messages out of the log; =false overrides
                                 parser.quiet

    A word that is no command names a script: `dispat lint` is `dispat run lint`.
    `dispat help <command>` shows the flags of a command, with examples.
    --- exit status: 0
    ");
}

#[test]
fn the_help_of_a_command_has_examples_and_its_flags_in_groups() {
    let sandbox = Sandbox::new();
    assert_snapshot!(help_of(&sandbox, "release"), @r"
    Build, publish and tag the packages that have changed (the default command).

    Usage: dispat release [flags]

    Examples:
      # Release everything that has changed
      dispat release
      # Rehearse it, and publish nothing
      dispat release --dry-run
      # Release two packages, after any release that is running
      dispat release --package core,ui --wait 10m

    Flags:
          --require-release           Exit with 3 if there is nothing to release
          --allow-dirty               Release packages even if their files have uncommitted edits
          --dry-run                   Build and pack, show the diff and the tags, then put the files
                                      back; publish nothing
          --wait <duration>           If another release is running, wait this long for it, then go on
                                      from what it has released

    Choosing packages:
      -p, --package <name>            Select packages by name or glob; repeat it, or use commas
      -s, --space <name>              Select the packages of these spaces
      -g, --group <name>              Select the members of these versioning groups
          --strict                    Refuse a selection that leaves out a changed dependency or a part
                                      of a versioning group

    Other machines:
          --worker <name[=endpoint]>  Also use this worker, through the git remote or the endpoint; may
                                      be repeated
          --store <store>             Where named locks and runs are kept: remote, local, a folder, or
                                      the URL of a bucket or a lock server

    Output:
          --trace <file>              Write the run's timeline to this file, as a Chrome trace

    `dispat help` lists the flags that every command takes, such as --root.
    ");
    assert_snapshot!(help_of(&sandbox, "lock run"), @r"
    Run a command while holding a named lock.

    Usage: dispat lock run <key>... [flags] -- <command>...

    Examples:
      # Let only one deploy run at a time
      dispat lock run deploy -- ./deploy.sh
      # Take the lock deploy-api, and wait up to five minutes for it
      dispat lock run deploy api --wait 5m -- ./deploy.sh api

    Arguments:
      <key>...                  The name of the lock; several words are joined with -
      -- <command>...           The command to run, and its arguments

    Flags:
          --ttl <duration>      How long the lock stays if its holder dies (default 60s)
          --wait <duration>     If the lock is held, wait this long for it
          --on-conflict <text>  What to say if the lock is held, with `{key}`, `{actor}`, `{runId}`,
                                `{since}` and `{runUrl}`

    Other machines:
          --store <store>       Where named locks and runs are kept: remote, local, a folder, or the URL
                                of a bucket or a lock server

    `dispat help` lists the flags that every command takes, such as --root.
    ");
}

#[test]
fn every_help_fits_100_columns_and_is_the_same_by_word_and_by_flag() {
    let sandbox = Sandbox::new();
    for topic in every_topic(&sandbox) {
        let help = help_of(&sandbox, &topic);
        assert_eq!(help.lines().find(|line| line.chars().count() > 100), None, "in {topic:?}");
        let by_flag = sandbox.dispat(topic.split_whitespace().chain(["-h"])).run();
        assert_eq!((&by_flag.succeeds().stdout, &*by_flag.stderr), (&help, ""));
    }
}

/// Each example stops at a file of variables that is missing, which is read right after the command line.
#[test]
fn every_help_has_examples_of_its_command_that_dispat_understands() {
    let sandbox = Sandbox::new();
    for topic in every_topic(&sandbox) {
        let help = help_of(&sandbox, &topic);
        let examples: Vec<_> = help.lines().filter_map(|it| it.strip_prefix("  dispat ")).collect();
        assert!(!examples.is_empty(), "{topic:?} has no example");
        for example in examples {
            assert!(example.starts_with(&topic), "{example} is not about {topic:?}");
            let line = example.split(" > ").next().unwrap();
            let script = format!("$0 --env-file absent {line}");
            let mut shell = sandbox.command("sh");
            shell.args(["-c", &script, env!("CARGO_BIN_EXE_dispat"), "file"]).stdin(Stdio::null());
            let said = String::from_utf8(shell.output().unwrap().stderr).unwrap();
            assert!(said.contains("cannot read an environment file"), "{example}\n{said}");
        }
    }
}

#[test]
fn an_unknown_topic_is_a_mistake_with_a_suggestion() {
    let sandbox = Sandbox::new();
    for (topic, advice) in [
        ("stauts", "did you mean `dispat help status`?"),
        ("lock rnu", "did you mean `dispat help lock run`?"),
        ("cancel", "did you mean `dispat help runs cancel`?"),
        ("status now please", "did you mean `dispat help status`?"),
        ("E336", "did you mean `dispat explain E336`?"),
        ("deploy", "`dispat help` lists the commands"),
    ] {
        let outcome = sandbox.dispat(["help"].into_iter().chain(topic.split(' '))).json().run();
        assert_eq!(outcome.exits(2).stdout, "");
        let event: serde_json::Value = serde_json::from_str(&outcome.stderr).unwrap();
        assert_eq!(event["error"], format!("there is no command {topic:?}"));
        assert_eq!(event["remedy"], advice);
    }
}

#[test]
fn a_script_named_help_or_check_runs_on_every_line_that_ran_it_before() {
    let repo = Monorepo::new().package("ui").script("help", "echo my-$((1+1))");
    let repo = repo.script("check", "echo my-$((1+1))").commit("feat(ui): tabs").build();
    for word in ["help", "check"] {
        for rest in [&[][..], &["--since", "all"], &["--file", "x"], &["--", "status"]] {
            repo.dispat([&[word], rest].concat()).succeeds().says("my-2");
        }
    }
    repo.dispat(["help", "status"]).succeeds().says("Usage: dispat status").never_says("my-2");
    repo.dispat(["check", "HEAD"]).succeeds().says("releases ui (minor)").never_says("my-2");
}

#[test]
fn a_broken_configuration_does_not_hide_the_help() {
    let repo = Monorepo::new().package("ui").build();
    repo.write("dispat.json", "{");
    let outcome = repo.dispat(["help"]);
    assert_eq!(outcome.succeeds().stdout, help_of(&Sandbox::new(), ""));
    outcome.says("a script named help");
}

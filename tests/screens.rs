//! What a person sees at 100 columns.

use insta::assert_snapshot;
use rustix::process::Signal;
use serde_json::json;

use crate::support::{Checkout, Dispat, GATE, Monorepo, Outcome, only_in};

/// `site` uses `client`, which uses `schema`. Each task waits for the one before, so lines keep their order.
fn shop() -> Monorepo {
    Monorepo::new()
        .packages(["schema", "client", "site", "docs"])
        .depends("client", &["schema"])
        .depends("site", &["client"])
        .stage("build", r#"echo "Successfully built $DISPAT_PACKAGE" >&2"#)
        .stage("publish", "true")
        .config(json!({ "isBuildWaitingPublish": true }))
        .pushing()
        .tag("schema@1.4.2")
        .tag("client@2.0.0")
        .tag("site@0.3.0")
        .tag("docs@1.0.0")
        .change("schema", "feat(schema)^^: describe a refund")
}

#[track_caller]
fn screen(dispat: Dispat) -> Outcome {
    let run = dispat.env("COLUMNS", "100").run();
    let widest =
        run.stdout.lines().chain(run.stderr.lines()).map(|line| line.chars().count()).max();
    assert!(widest <= Some(100), "{run}");
    run
}

fn release(repo: &Checkout) -> Outcome {
    screen(repo.command(["release"]))
}

#[test]
fn status_is_a_table_with_the_problems_below_it() {
    let quiet = (1..=12).map(|number| format!("plugin-{number:02}"));
    let repo = shop()
        .packages(quiet)
        .packages(["admin", "cli"])
        .change("cli", "feat(cli)!: read the settings of every user from one file, and no longer from the environment")
        .change("cli", "fix(cli): close that file")
        .change("admin", "feat(admin): roles\n\nRelease-As: none")
        .change("docs", "fix(docs: a typo")
        .build();
    assert_snapshot!(screen(repo.command(["status"])), @r"
    --- stdout
    PACKAGE  CURRENT  NEXT   REASON
    admin    -        -      0.1.0 is held by Release-As: none
    cli      -        1.0.0  2 changes, such as feat!: read the settings of every user from one file,...
    schema   1.4.2    1.5.0  feat: describe a refund
    client   2.0.0    2.0.1  depends on schema
    site     0.3.0    0.3.1  depends on schema
    13 unchanged: docs, plugin-01, plugin-02, plugin-03, plugin-04, plugin-05, plugin-06 and 6 more

    error[E103]: the header `fix(docs: a typo` leaves its scope list open; write
      `type(a,b): description` (commit: [HASH])
    admin  warning[W154]: 0.1.0 is held back by `Release-As: none`; commit `Release-As: auto` to release
             it
    note: these errors stop no release: dispat only ignores what they name
    --- exit status: 0
    ");
    assert_snapshot!(screen(repo.command(["status", "--package", "client"])), @r"
    --- stdout
    PACKAGE  CURRENT  NEXT  REASON
    admin    -        -     0.1.0 is held by Release-As: none
    client   2.0.0    -     2.0.1 waits for a release of schema
    3 not selected: cli, schema, site
    13 unchanged: docs, plugin-01, plugin-02, plugin-03, plugin-04, plugin-05, plugin-06 and 6 more
    nothing new to release

    error[E103]: the header `fix(docs: a typo` leaves its scope list open; write
      `type(a,b): description` (commit: [HASH])
    admin  warning[W154]: 0.1.0 is held back by `Release-As: none`; commit `Release-As: auto` to release
             it
    note: these errors stop no release: dispat only ignores what they name
    client  warning[W230]: selected package cannot be released before its providers, leaving it for the
              next run (waiting for: schema)
    --- exit status: 0
    ");
}

#[test]
fn a_release_has_a_line_for_each_event_and_no_warning() {
    let repo = shop().build();
    assert_snapshot!(release(&repo), @r"
    --- stdout
    release lock acquired on origin
    PACKAGE  CURRENT  NEXT   REASON
    schema   1.4.2    1.5.0  feat: describe a refund
    client   2.0.0    2.0.1  depends on schema
    site     0.3.0    0.3.1  depends on schema
    1 unchanged: docs

    schema  building 1.5.0
    schema  | Successfully built schema
    schema  publishing 1.5.0
    schema  published 1.5.0
    client  building 2.0.1
    client  | Successfully built client
    client  publishing 2.0.1
    client  published 2.0.1
    site    building 0.3.1
    site    | Successfully built site
    site    publishing 0.3.1
    site    published 0.3.1
    made the release commit
    pushed the release commit and 3 tags to origin

    PACKAGE  VERSION  TIME   RESULT
    schema   1.5.0    [...]  published
    client   2.0.1    [...]  published
    site     0.3.1    [...]  published
    released 3 packages in [DURATION]
    --- exit status: 0
    ");
    assert_snapshot!(release(&repo), @r"
    --- stdout
    release lock acquired on origin
    4 unchanged: docs, schema, client, site
    nothing new to release
    --- exit status: 0
    ");
}

#[test]
fn a_partial_failure_ends_with_its_last_output_and_the_next_command() {
    let failing =
        only_in("client", "seq -f 'step %g' 12; echo 'cannot find module refund'; exit 2");
    let repo = shop().stage("build", &failing).stage("onFail", "echo the team is told").build();
    assert_snapshot!(release(&repo), @r"
    --- stdout
    release lock acquired on origin
    PACKAGE  CURRENT  NEXT   REASON
    schema   1.4.2    1.5.0  feat: describe a refund
    client   2.0.0    2.0.1  depends on schema
    site     0.3.0    0.3.1  depends on schema
    1 unchanged: docs

    schema  building 1.5.0
    schema  publishing 1.5.0
    schema  published 1.5.0
    client  building 2.0.1
    client  | step 1
    client  | step 2
    client  | step 3
    client  | step 4
    client  | step 5
    client  | step 6
    client  | step 7
    client  | step 8
    client  | step 9
    client  | step 10
    client  | step 11
    client  | step 12
    client  | cannot find module refund
    client  error: build script failed: exit status 2
    client  | the team is told
    site    warning[W194]: skipped: provider client failed or was skipped
    made the release commit
    pushed the release commit and 1 tag to origin

    PACKAGE  VERSION  TIME   RESULT
    schema   1.5.0    [...]  published
    client   2.0.1    [...]  failed in build
    site     0.3.1    [...]  skipped because of client
    the release failed after [DURATION]: 1 published, 1 failed, 1 skipped

    client  error: build script failed: exit status 2
              | step 4
              | step 5
              | step 6
              | step 7
              | step 8
              | step 9
              | step 10
              | step 11
              | step 12
              | cannot find module refund

    next: fix the cause, then run `dispat release` again, which publishes only what is missing
    --- exit status: 1
    ");
    assert_snapshot!(screen(repo.command(["release", "--log-level", "error"])), @r"
    --- stdout
    client  error: build script failed: exit status 2
    the release failed after [DURATION]: 0 published, 1 failed, 1 skipped

    client  error: build script failed: exit status 2
              | step 4
              | step 5
              | step 6
              | step 7
              | step 8
              | step 9
              | step 10
              | step 11
              | step 12
              | cannot find module refund

    next: fix the cause, then run `dispat release --log-level error` again, which publishes only what is
          missing
    --- exit status: 1
    ");
}

#[test]
fn a_refusal_says_why_and_what_to_do() {
    let repo = shop().build();
    repo.write("packages/schema/order.json", "{}");
    repo.git(["add", "--all"]);
    assert_snapshot!(release(&repo), @r"
    --- stdout
    release lock acquired on origin
    PACKAGE  CURRENT  NEXT   REASON
    schema   1.4.2    1.5.0  feat: describe a refund
    client   2.0.0    2.0.1  depends on schema
    site     0.3.0    0.3.1  depends on schema
    1 unchanged: docs

    error[E341]: refusing to release: the release of schema would hold uncommitted edits:
      packages/schema/order.json
      note: nothing was built, published or recorded
      hint: commit them, put them aside with `git stash -u`, or publish them with --allow-dirty;
        `git restore` or delete what a killed release or `dispat run` has left, and list what builds
        write in .gitignore
    --- exit status: 1
    ");
}

#[test]
fn a_run_that_has_published_everything_and_fails_does_not_end_on_its_table() {
    let repo = shop().build();
    let refuse = r#"[ "$1" != refs/heads/main ] || { echo "main is frozen" >&2; exit 1; }"#;
    repo.origin().write_script("hooks/update", refuse);
    let run = release(&repo);
    let screen = run.exits(1).to_string();
    repo.origin().write_script("hooks/update", "true");
    release(&repo).succeeds().never_says("publishing");
    assert_eq!(repo.origin().tags().len(), 7);
    assert_snapshot!(&screen[screen.rfind("PACKAGE").unwrap()..], @r"
    PACKAGE  VERSION  TIME   RESULT
    schema   1.5.0    [...]  published
    client   2.0.1    [...]  published
    site     0.3.1    [...]  published
    the release failed after [DURATION]: 3 published, push failed

    error[E224]: push failed: main is frozen (remote: origin)
      | error: hook declined to update refs/heads/main
      | (hook declined)
      hint: the versions are published, and the ledger has them: fix the cause, then release again from
        a fresh clone, which tags them and publishes nothing twice

    next: fix the cause, then run `dispat release` again, which adds what is missing and publishes
          nothing twice
    --- exit status: 1
    ");
}

#[test]
fn the_next_command_after_a_publication_in_doubt_is_the_one_that_helps() {
    let next = |repo: &Checkout| {
        let run = repo.dispat(["release"]);
        run.exits(1).stdout.lines().last().unwrap().to_owned()
    };
    let killed = || shop().stage("publish", "exit 137");
    let repo = killed().build();
    assert_snapshot!(next(&repo), @"next: schema may have reached the registry; run `dispat recover`, which says how to go on");
    assert!(next(&repo).contains("run `dispat recover`"));
    repo.dispat(["recover"]).says("--published schema");
    // With a registry to ask, or after a plain failure, the next release needs nobody.
    for repo in [killed().stage("verifyPublish", "exit 1"), shop().stage("publish", "exit 1")] {
        assert!(next(&repo.build()).contains("run `dispat release` again"));
    }
}

#[test]
fn a_failed_sweep_and_a_failed_dry_run_end_in_the_same_way() {
    let repo = shop().stage("build", &only_in("client", "echo 2 tests failed; exit 1")).build();
    let sweep = screen(repo.command(["run", "build"]));
    assert_snapshot!(sweep, @r"
    --- stdout
    schema  running build
    client  running build
    client  | 2 tests failed
    client  error: build failed: exit status 1
    site    warning: skipped: provider client failed or was skipped
    build: 1 succeeded, 1 failed, 1 skipped

    client  error: build failed: exit status 1
              | 2 tests failed

    next: fix the cause, then run `dispat run build` again, or run only what is left with
          `dispat runs resume [HASH]`
    --- exit status: 1
    ");
    let words = sweep.stdout.rsplit('`').nth(1).unwrap().split(' ').skip(1);
    repo.dispat(words).exits(1).says("client  running build").never_says("schema  running");

    let dry_run = screen(repo.command(["release", "--dry-run"])).to_string();
    assert_snapshot!(&dry_run[dry_run.find("This was a dry run").unwrap()..], @r"
    This was a dry run: nothing was published, and the files are as they were.

    client  error: build script failed: exit status 1
              | 2 tests failed

    next: fix the cause, then run `dispat release --dry-run` again
    --- exit status: 1
    ");
}

#[test]
fn a_secret_is_masked_before_a_line_is_cut_or_repeated() {
    let secret =
        "correct horse battery staple and then a great many more words than the table has room for";
    let repo = shop()
        .change("docs", &format!("fix(docs): {secret}"))
        .stage("build", r#"echo "sent $NPM_TOKEN"; exit 1"#)
        .build();
    let run = screen(repo.command(["release"]).env("NPM_TOKEN", secret));
    run.exits(1).says("fix: ***").says("  | sent ***").never_says("horse");
}

#[test]
fn no_cut_leaves_the_start_of_a_secret() {
    let secret = "sEcReT0123456789abcdefghijklmnop";
    let repo = shop()
        .change("docs", &format!("this subject has no type and is long and long and long {secret}"))
        .script("long", r#"printf "%01048566d$MY_TOKEN\n" 0"#)
        .build();
    for format in ["pretty", "json"] {
        let run = repo.command(["run", "long", "-p", "schema", "--log-format", format]);
        let run = run.env("MY_TOKEN", secret).run();
        assert!(
            run.status.success() && run.stdout.contains("long ...`") && run.stdout.len() > 1 << 19
        );
        assert!(!run.stdout.contains("sEcR"));
    }
}

#[test]
fn whichever_script_has_failed_its_output_ends_the_run_at_any_level() {
    let why = "echo the reason; exit 3";
    let hook = shop().script("why", why).config(json!({ "run": { "beforeAll": "why" } }));
    let proposal = shop().stage("version", why).config(json!({ "review": true }));
    for (repo, command) in [
        (shop().stage("login", why), "release"),
        (shop().stage("checkRights", why), "release"),
        (shop().stage("build", "echo ::error::the reason; exit 3"), "release"),
        (hook, "release"),
        (proposal, "propose"),
    ] {
        let run = repo.build().dispat([command, "--log-level", "error"]);
        let last = run.exits(1).says("the reason\n").stdout.lines().last().unwrap().trim();
        assert!(last.starts_with("next: ") || last.starts_with("hint: "), "{run}");
    }
}

#[test]
fn an_interrupted_sweep_names_the_command_that_goes_on() {
    let repo = shop().script("wait", GATE).build();
    let mut sweep = repo.command(["run", "wait"]).spawn();
    repo.wait_at_gate();
    sweep.signal(Signal::INT);
    sweep.wait().exits(1).says("next: run `dispat run wait` again, or run only what is left with");
}

#[test]
fn the_next_command_has_no_secret_of_the_command_line() {
    let (repo, secret) = (shop().script("deploy", "false").build(), "it's-4f9a1c77");
    let run = repo.command(["run", "deploy", "--", secret]).env("DEPLOY_TOKEN", secret).run();
    run.exits(1).says("`dispat run deploy -- '***'`").never_says("4f9a1c77");
}

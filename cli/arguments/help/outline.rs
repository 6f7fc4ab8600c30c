//! The order of the commands in the help, and their examples.

/// The commands by what people want to do, the most common first.
pub(super) const GROUPS: &[(&str, &[&str])] = &[
    ("Release", &["status", "release", "preview", "check", "propose"]),
    ("Set up", &["init", "doctor", "config", "compute", "schema", "completions"]),
    ("Run scripts", &["run", "exec", "for", "if", "trigger", "worker"]),
    (
        "Follow runs, and recover from a failure",
        &["runs list", "runs show", "runs cancel", "runs resume", "recover"],
    ),
    ("Use locks", &["lock run", "lock list", "lock status", "lock break", "lock serve"]),
    ("Do one step of a release", &["autoversion", "changelog", "commit", "github"]),
    ("Read and edit manifests", &["scanner", "writer", "replacer", "autowriter", "autoreplacer"]),
    ("Get help", &["help", "explain"]),
];

/// What an example is for, and its line.
type Example = (&'static str, &'static str);

/// The examples of each command. Those of the program itself come first.
#[rustfmt::skip]
pub(super) const EXAMPLES: &[(&str, &[Example])] = &[
    ("", &[
        ("Write a configuration for the packages that are here", "dispat init --detect"),
        ("See what would be released, and why", "dispat status"),
        ("Release it", "dispat release"),
    ]),
    ("status", &[
        ("Show the next version of every package", "dispat status"),
        ("Give the plan to another program", "dispat status --json"),
        ("Exit with 3 unless the package ui has something to release",
            "dispat status --package ui --require-release"),
    ]),
    ("release", &[
        ("Release everything that has changed", "dispat release"),
        ("Rehearse it, and publish nothing", "dispat release --dry-run"),
        ("Release two packages, after any release that is running",
            "dispat release --package core,ui --wait 10m"),
    ]),
    ("preview", &[
        ("Print the notes of every package that has changed", "dispat preview"),
        ("Print the changelog entry of one package", "dispat preview --package ui --changelog"),
    ]),
    ("check", &[
        ("Check the commits of a branch", "dispat check origin/main..HEAD"),
        ("Try a message on the staged files", "dispat check --message 'feat(ui): add tabs'"),
        ("In the hook .git/hooks/commit-msg", r#"dispat check --message-file "$1""#),
        ("Check the title of a pull request that will be squashed",
            r#"dispat check --message "$TITLE" origin/main..HEAD"#),
    ]),
    ("propose", &[
        ("Propose a release of everything that has changed", "dispat propose"),
        ("Propose a release of one space", "dispat propose --space libs"),
    ]),
    ("init", &[
        ("Configure the packages that are here, in dispat.yaml",
            "dispat init --detect --format yaml"),
        ("Write a small file to fill in yourself", "dispat init"),
    ]),
    ("doctor", &[
        ("Find out whether a release would work from here", "dispat doctor"),
        ("Test a worker too", "dispat doctor --worker linux-1"),
    ]),
    ("config", &[
        ("Show the scripts and settings of the package ui", "dispat config ui"),
    ]),
    ("compute", &[
        ("See the suggestions", "dispat compute"),
        ("Write them into the configuration", "dispat compute --write"),
        ("Fail a CI job if the configuration is out of date", "dispat compute --check"),
    ]),
    ("schema", &[
        ("Save the schema for your editor", "dispat schema > dispat.schema.json"),
    ]),
    ("completions", &[
        ("Install the completions for fish",
            "dispat completions fish > ~/.config/fish/completions/dispat.fish"),
    ]),
    ("run", &[
        ("Test the packages that have unreleased changes", "dispat run test"),
        ("Test what a branch changes, and what depends on that",
            "dispat run test --since origin/main --consumers"),
        ("Lint every package, and pass a flag to the script",
            "dispat run lint --since all -- --fix"),
    ]),
    ("exec", &[
        ("Run the top-level script deploy", "dispat exec deploy"),
        ("Run the script of the package api, in its folder",
            "dispat exec deploy --for pkg:api --in pkg:api -- --region eu"),
    ]),
    ("for", &[
        ("Deploy to two regions", r#"dispat for eu us --do './deploy "$DISPAT_ITEM"'"#),
        ("Test each changed package, even after a failure",
            r#"dispat for --changed --keep-going --do 'make -C "$DISPAT_DIR" test'"#),
    ]),
    ("if", &[
        ("Choose a command by a variable",
            "dispat if DISPAT_CHANNEL=stable --then './deploy live' --else './deploy staging'"),
        ("Run slow tests only if a branch changes the package web",
            "dispat if --changed --since origin/main --package web --then 'make e2e'"),
    ]),
    ("trigger", &[
        ("Send the event script.smoke-passed", "dispat trigger smoke-passed all checks are green"),
        ("Report that a script is 40% done", "dispat trigger progress 40 uploading images"),
    ]),
    ("worker", &[
        ("Work until a signal stops it", "dispat worker"),
        ("In a CI job, exit after five minutes without work", "dispat worker --idle-timeout 300"),
    ]),
    ("runs", &[
        ("Find the id of a run", "dispat runs list"),
        ("Stop that run", "dispat runs cancel 69d0bddc"),
    ]),
    ("runs list", &[
        ("List the runs", "dispat runs list"),
        ("List them with their whole ids, for another program", "dispat runs list --json"),
    ]),
    ("runs show", &[
        ("Show the run whose id starts with 69d0", "dispat runs show 69d0"),
    ]),
    ("runs cancel", &[
        ("Stop the run whose id starts with 69d0bddc", "dispat runs cancel 69d0bddc"),
    ]),
    ("runs resume", &[
        ("Run the tasks that have not succeeded", "dispat runs resume 69d0bddc"),
    ]),
    ("recover", &[
        ("See what it would do", "dispat recover"),
        ("Do it", "dispat recover --yes"),
        ("Do it, after you have seen the new version of ui in the registry",
            "dispat recover --yes --published ui"),
    ]),
    ("lock", &[
        ("Let only one deploy run at a time", "dispat lock run deploy -- ./deploy.sh"),
        ("See who holds the release lock", "dispat lock status"),
    ]),
    ("lock run", &[
        ("Let only one deploy run at a time", "dispat lock run deploy -- ./deploy.sh"),
        ("Take the lock deploy-api, and wait up to five minutes for it",
            "dispat lock run deploy api --wait 5m -- ./deploy.sh api"),
    ]),
    ("lock list", &[
        ("List the locks and their holders", "dispat lock list"),
    ]),
    ("lock status", &[
        ("See who holds the release lock", "dispat lock status"),
        ("See who holds the lock deploy", "dispat lock status deploy"),
    ]),
    ("lock break", &[
        ("Free the lock deploy, if this run still holds it",
            "dispat lock break deploy --id 69d0bddc29f9"),
    ]),
    ("lock serve", &[
        ("Serve the locks that are kept in a folder",
            "dispat lock serve --listen 127.0.0.1:7411 --store /var/lib/dispat"),
    ]),
    ("autoversion", &[
        ("Write the versions as the configuration says", "dispat autoversion"),
        ("Write them into one package, with exact ranges",
            "dispat autoversion --package ui --range exact"),
    ]),
    ("changelog", &[
        ("Write the entry of every package that has changed", "dispat changelog"),
        ("Write that of one package into another file",
            "dispat changelog --package ui --file HISTORY.md"),
    ]),
    ("commit", &[
        ("Commit, tag and push", "dispat commit --tag --push"),
        ("Commit a lock file with the packages", "dispat commit --include package-lock.json"),
    ]),
    ("github", &[
        ("Create the releases as the configuration says", "dispat github"),
        ("Create them in another repository",
            "dispat github --owner acme --repo shop --token-env SHOP_TOKEN"),
    ]),
    ("scanner", &[
        ("List the manifests below packages/", "dispat scanner packages"),
        ("Fail if a link to a local folder was left in", "dispat scanner --verify-unlinked"),
    ]),
    ("writer", &[
        ("Set a version and the range of a dependency",
            "dispat writer package.json --set-version 2.0.0 --set left-pad=^1.3.0"),
        ("Point a dependency at a local folder", "dispat writer go.mod --link acme.io/log=../log"),
    ]),
    ("replacer", &[
        ("Update a version in a README",
            "dispat replacer README.md --replace 'acme@1.3.0=>acme@1.4.0'"),
    ]),
    ("autowriter", &[
        ("Make all packages use each other from their folders",
            "dispat autowriter --since all --link-local"),
        ("Raise a dependency in the changed packages", "dispat autowriter --set left-pad=^1.3.0"),
    ]),
    ("autoreplacer", &[
        ("Replace a text in the Markdown files of every package",
            "dispat autoreplacer --since all --files '*.md' --replace 'Acme Ltd=>Acme Inc'"),
    ]),
    ("help", &[
        ("List the commands", "dispat help"),
        ("Show the flags of a command", "dispat help lock run"),
    ]),
    ("explain", &[
        ("Look up a code from the log", "dispat explain E336"),
    ]),
];

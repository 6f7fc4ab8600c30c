use std::time::Duration;

use super::*;
use crate::base::{Bump, Channel, Version};
use crate::model::workspace::*;

#[test]
fn the_keys_of_a_run_are_read() {
    let tree = libs(
        "shell: [bash, -ec]\nconcurrency: '4,2'\ntransport: libgit2\nlock: {timeout: 1m30s}\n\
         logLevel: debug\nlogFormat: json\ncommitErrors: error\nnonPackageScopes: []\n\
         updateCheck: false\nunsafeDisableLock: 1\ninitials: {UI: 1.2.3-rc.1+build, gone: 1.0.0}\n\
         scripts: {a: [one, two], B: true}\nrun: {postAll: 'A, b', allowBranch: main}",
    );
    let config = tree.load(&Overrides::default()).unwrap();
    assert_eq!((config.log_level, config.log_format), (LogLevel::Debug, LogFormat::Json));
    let Discovered { workspace, unmatched_initials, .. } = tree.discover().unwrap();
    let run = &workspace.run;
    assert_eq!(run.shell, ["bash", "-ec"]);
    assert_eq!(run.budget, Concurrency { build: 4, publish: 2 });
    assert_eq!((run.transport, run.lock_timeout), (Transport::Libgit2, Duration::from_secs(90)));
    assert_eq!(run.hooks.commands(RunHook::PostAll), ["one", "two", "true"]);
    assert_eq!(run.allow_branch, ["main"]);
    assert_eq!(
        (workspace.commit_errors, workspace.non_package_scopes.len()),
        (CommitErrors::Error, 0)
    );
    assert!(workspace.repositories[0].unsafe_disable_lock);
    assert_eq!(workspace.packages[1].initial, Version::parse("1.2.3-rc.1").ok());
    assert_eq!(workspace.packages[1].weight, Concurrency::default());
    assert_eq!(unmatched_initials, ["gone"]);
}

#[test]
fn nulls_empty_objects_and_empty_text_say_nothing() {
    let bare = format!("{:?}", libs("").workspace());
    let hollow = libs(
        "autoVersion: {}\npackages: {gone: {flow: {}}}\ntagFormat: ''\nparser:\nrevertOnFail: ''\n$schema: x\ncustom: {a: 1, A: 2}",
    );
    assert_eq!(format!("{:?}", hollow.workspace()), bare);
    assert_eq!(hollow.workspace().non_package_scopes, ["release"]);
    assert_eq!(hollow.workspace().run.lock_timeout, Duration::from_secs(15));
}

#[test]
fn env_takes_any_scalar_and_keeps_the_case_of_its_keys() {
    let env =
        libs("env: {Flag: true, N: 8, RATIO: 1.50, a.b: $HOME}\npackages: {ui: {env: {N: null}}}")
            .package("ui")
            .env;
    let pairs: Vec<_> = env.iter().map(|(name, value)| format!("{name}={value}")).collect();
    assert_eq!(pairs, ["Flag=true", "N=", "RATIO=1.50", "a.b=$HOME"]);
}

#[test]
fn flags_replace_keys_before_they_are_checked() {
    let tree = libs("logLevel: loud\nlogFormat: xml\nconcurrency: -1\nparser: {quiet: true}");
    let flags = Overrides {
        log_level: Some("warn".into()),
        log_format: Some("json".into()),
        concurrency: vec![3],
        quiet_parser: Some(false),
        ..Overrides::default()
    };
    let config = tree.load(&flags).unwrap();
    assert_eq!((config.log_level, config.log_format), (LogLevel::Warn, LogFormat::Json));
    assert_eq!(
        (config.run.budget, config.parser.quiet),
        (Concurrency { build: 3, publish: 3 }, false)
    );
    let error = |flags| tree.load(&flags).unwrap_err().to_string();
    assert_says(
        &error(Overrides { log_level: Some("Warn".into()), ..flags.clone() }),
        r#"unknown logLevel "Warn""#,
    );
    assert_says(
        &error(Overrides { concurrency: vec![1, 2, 3], ..flags }),
        "concurrency accepts at most two values",
    );
}

#[test]
fn push_counts_only_with_commit_enabled() {
    let commit =
        |keys: &str| libs(&format!("commit: {{{keys}}}")).workspace().repositories.remove(0).commit;
    assert_eq!(commit("push: true").mode, CommitMode::TagOnly);
    assert_eq!(commit("enabled: T").mode, CommitMode::Commit);
    assert_eq!(
        commit(
            "enabled: true, push: true, remote: up, verify: false, force: '0', name: Bot, email: b@x, messageFormat: m, include: ./a/../b/"
        ),
        CommitSettings {
            is_reviewed: false,
            tags_per_push: None,
            branch: None,
            mode: CommitMode::CommitAndPush,
            message_format: "m".into(),
            remote: "up".into(),
            verify: false,
            force: false,
            replaces_remote_releases: false,
            name: Some("Bot".into()),
            email: Some("b@x".into()),
            include: vec!["b".into()],
        }
    );
}

#[test]
fn parser_options_replace_their_defaults() {
    let parser = |keys: &str| libs(&format!("parser: {{{keys}}}")).workspace().parser;
    assert_eq!(
        parser("maxDescriptionLength: 0, limits: {messageBytes: 0}, types: {}"),
        ParserOptions::default()
    );
    assert_eq!(parser("maxDescriptionLength: -1").max_description_length, None);
    assert_eq!(parser("limits: {unitsPerMessage: 2.9}").limits.units_per_message, 2);
    assert_eq!(parser("types: {Deps: patch}").types, [("deps".to_owned(), Bump::Patch)].into());
    assert_eq!(parser("issueTrailers: []").issue_trailers, [""; 0]);
    for kinds in ["'*'", "[]", "''"] {
        assert_eq!(parser(&format!("propagation: {{kinds: {kinds}}}")).propagation.kinds.len(), 4);
    }
    assert_eq!(
        parser("propagation: {bump: inherit, depth: 2, channelDepth: all, channel: rc, kinds: devDependencies}").propagation,
        Propagation {
            bump: PropagatedBump::Inherit,
            depth: Depth::Edges(2),
            channel: PropagatedChannel::Move(ChannelMove { from: None, to: Channel::named("rc") }),
            channel_depth: Depth::All,
            kinds: vec![DependencyKind::Dev],
        }
    );
}

#[test]
fn a_relation_is_a_flag_or_an_object() {
    let cases = [
        ("false", Awaited::Build, false),
        ("true", Awaited::Publish, true),
        ("{build: none}", Awaited::Nothing, false),
        ("{build: build, isBlocking: true}", Awaited::Build, true),
        ("{build: publish}", Awaited::Publish, true),
    ];
    for (value, build_awaits, is_blocking) in cases {
        let relation = libs(&format!("isBuildWaitingPublish: {value}")).package("ui").relation;
        assert_eq!(relation, Relation { build_awaits, is_blocking }, "{value}");
    }
}

#[test]
fn record_lines_are_text_lists_or_rules_and_are_never_split() {
    let tree =
        libs("changelog: {footer: ['a, b', [c, ''], {line: d, package: 'x,y', channels: beta}]}");
    let lines = |lines: &[&str]| LineRule { lines: names(lines), ..LineRule::default() };
    let filtered = LineRule {
        packages: names(["x", "y"]),
        channels: ChannelFilter(names(["beta"])),
        ..lines(&["d"])
    };
    assert_eq!(
        tree.package("ui").changelog.format.footer,
        [lines(&["a, b"]), lines(&["c", ""]), filtered]
    );
}

#[test]
fn the_variables_that_hold_secrets_are_collected() {
    let tree = libs(
        "github: {tokenEnv: FORGE}\nwebhooks: [{url: 'http://u', secretEnv: HOOK}]\n\
         execution: {secretEnv: POOL, workers: [{name: a}]}",
    );
    assert_eq!(tree.workspace().run.secret_variables, ["FORGE", "HOOK", "POOL"]);
}

#[test]
fn a_lock_guards_every_slot_that_names_one_of_its_scripts() {
    let tree = libs(
        "scripts: {Deploy: a, test: b}\nflow: {build: test, announce: [test, deploy]}\nrun: {postAll: deploy}\n\
         locks: {prod: {scripts: DEPLOY, key: [prod, $DISPAT_PACKAGE], ttl: 4h}}\n\
         state: {store: ../state, refPrefix: refs/ci, onUnknown: refuse}\ncommit: {push: tags}",
    );
    let Workspace { packages, run, repositories, .. } = tree.workspace();
    assert_eq!(packages[0].flow.locks(FlowKey::Build), []);
    assert_eq!(packages[0].flow.locks(FlowKey::Announce), run.locks);
    assert_eq!(run.hooks.locks(RunHook::PostAll)[0].ttl, Duration::from_hours(4));
    assert_eq!(run.state.ledger_ref().as_str(), "refs/ci/ledger");
    assert_eq!(run.state.store, Some(StoreLocation::Folder("../state".into())));
    assert_eq!(repositories[0].commit.mode, CommitMode::PushTags);
}

#[test]
fn a_lock_or_a_state_that_would_protect_nothing_is_refused() {
    for (keys, fault) in [
        ("locks: {a: {key: a}}", "scripts is required"),
        ("locks: {a: {scripts: a, key: 'a b'}}", "give it as a list"),
        ("locks: {a: {scripts: a, ttl: 60}}", "needs a unit"),
        ("locks: {a: {scripts: a, ttl: 0s}}", "between 100ms and 30d"),
        ("state: {ledger: false, onUnknown: refuse}", "needs the ledger"),
        ("state: {refPrefix: refs/tags}", "a folder of refs of its own"),
        ("state: {store: ' '}", "must be remote, local"),
        ("state: {store: 'my store://x'}", "a URL with a mistake"),
        ("state: {store: 's3:/bucket/x'}", "a URL with a mistake"),
        ("state: {store: 'arn:aws:s3:::bucket'}", "a URL with a mistake"),
    ] {
        libs(keys).fails_to_load(fault);
    }
    libs("scripts: {deploy: a}\nlocks: {a: {scripts: deplyo}}").fails_to_discover("\"deploy\"");
}

#[test]
fn every_unknown_key_is_named_as_spelt_with_its_parent_and_line() {
    let tree = repo("Scirpts: {a: b}\nspaces:\n  libs:\n    pth: libs\n    flow: {zzz: a}");
    assert_eq!(
        tree.error(),
        "config: invalid format in /repo/dispat.yaml: space \"libs\": flow has invalid keys: zzz (line 5); \
         space \"libs\" has invalid keys: pth (line 4); did you mean \"path\"? \
         the top level has invalid keys: Scirpts (line 1); did you mean \"scripts\"?"
    );
}

#[test]
fn a_fault_has_its_line_in_every_format() {
    let files = [
        (
            "dispat.json",
            "{\n\"spaces\": {\"libs\": {\"path\": \"libs\"}},\n\"logLevel\":\n\"dbug\"\n}",
        ),
        ("dispat.yaml", "\nspaces: {libs: {path: libs}}\nlogLevel:\n  dbug"),
        ("dispat.toml", "\nspaces.libs.path = 'libs'\nlogLevel = 'dbug'\n"),
    ];
    for (file, text) in files {
        assert_eq!(
            folders().with(file, text).error(),
            format!(
                "config: unknown logLevel \"dbug\" (want trace, debug, info, warn, error); did you mean \"debug\"? (/repo/{file}:3)"
            )
        );
    }
}

#[test]
fn the_fault_reported_is_the_first_by_key_and_never_a_consequence() {
    libs("tagFormat: x\ncommitErrors: x\nlogLevel: x").fails_to_load("unknown commitErrors");
    libs("run: {postAll: x}\nscripts: {x: ''}").fails_to_load(r#"scripts["x"] is empty"#);
    libs("aliasTags: [{format: [a]}]").fails_to_load("aliasTags[0]: format wants text, not a list");
    libs("isBuildWaitingPublish: {build: Publish}")
        .fails_to_load(r#"unknown isBuildWaitingPublish.build "Publish""#);
}

#[rustfmt::skip]
const BAD_KEYS: &[(&str, &str)] = &[
    ("aliasTags: [{moving: true}]", "aliasTags[0]: format is required"),
    ("aliasTags: {format: latest}", "names no part of the version"),
    ("aliasTags: {format: 'v{major}', moving: true, force: false}", "a moving alias cannot set force: false"),
    ("aliasTags: {format: 'v{major}', channels: [' ']}", "channels must not contain an empty name"),
    ("autoVersion: {manifests: some}", r#"unknown autoVersion.manifests "some""#),
    ("autoVersion: {replace: [{files: a, find: b}]}", "autoVersion.replace[0]: write is required"),
    ("autoVersion: {syncLockConcurrency: -1}", "autoVersion.syncLockConcurrency must be >= 0"),
    ("changelog: {footer: [{package: ui}]}", "changelog: footer[0]: line is required"),
    ("changelog: {channels: [a, '']}", "changelog: channels must not contain an empty name"),
    ("changelog: {fileTitle: {line: a, channels: b}}", "fileTitle[0]: channels is not allowed here"),
    ("commit: {include: [/etc]}", r#"commit.include[0] "/etc" must be a repository-relative path"#),
    ("commit: {remote: --all}", "commit.remote must not start with a dash"),
    ("commit: {enabled: yes}", r#"commit.enabled wants true or false, not the text "yes""#),
    ("commit: {branch: a..b}", "is not a name that git takes for a branch"),
    ("concurrency: [1, 2, 3]", "concurrency accepts at most two values"),
    ("concurrency: -1", "concurrency values must be >= 0"),
    ("concurrency: many", r#"wants a whole number, not the text "many""#),
    ("repository: Control", "is reserved"),
    ("repositoryBaselines: [{consumer: ui}]", "revision are required"),
    ("dependencies: [ui]", "dependencies wants an object keyed by consumer"),
    ("dependencies: {ui: [core, UI]}", r#"dependencies["ui"][1]: package "UI" cannot depend on itself"#),
    ("dependencies: {ui: {consumer: a}}", r#"unknown key "consumer", want provider, kind or keep"#),
    ("dependencies: {ui: {keep: true}}", "provider is required"),
    ("dependencies: {ui: {provider: core, keep: 1}}", "keep wants true or false, not the number 1"),
    ("dependencies: {ui: {provider: core, external: 1}}", "external wants true or false"),
    ("env: {'': a}", "env contains an empty key"),
    ("env: {'A=B': a}", r#"env key "A=B" must not contain '='"#),
    ("env: {dispat_x: a}", "uses the reserved DISPAT_ prefix"),
    ("env: {a: 1, A: 2}", r#"env: keys "A" and "a" collide case-insensitively"#),
    ("env: {A: \"\\0\"}", "must not contain a NUL character"),
    ("env: TOKEN=secret", "env wants an object, not a single value"),
    ("execution: {wokers: []}", "execution has invalid keys: wokers"),
    ("timeout: 30", "needs a unit"),
    ("timeout: 0s", "timeout must be longer than 0"),
    ("ignore: ['!']", "re-includes nothing"),
    ("ignore: ['./']", "names nothing"),
    ("initials: {core: 1.10}", r#"initials["core"]: invalid version: it was read as a number"#),
    ("initials: {core: v1.0.0}", r#"invalid version "v1.0.0"; leave out the v"#),
    ("initials: {core: '1.10'}", r#"invalid version "1.10""#),
    ("isBuildWaitingPublish: {isBlocking: true}", "build is required"),
    ("isBuildWaitingPublish: {build: publish, isBlocking: false}", "isBlocking cannot be false"),
    ("lock: {timeout: 15}", r#"lock.timeout "15" needs a unit"#),
    ("lock: {timeout: 0s}", "lock.timeout must be longer than zero"),
    ("logFormat: JSON", r#"unknown logFormat "JSON""#),
    ("manifestNames: [a]", "has invalid keys: manifestNames"),
    ("packages: {ui: {packages: {a: {src: b}}}}", r#"packages["ui"]: packages cannot be set on a package entry"#),
    ("packages: {ui: {flow: {login: a}}}", "flow.login cannot be overridden per package"),
    ("packages: {ui: {versioning: fixed, versionGroup: g}}", "versioning and versionGroup are mutually exclusive"),
    ("packages: {ui: {versioning: fixd}}", r#"packages["ui"]: unknown versioning "fixd""#),
    ("packages: {ui: {manifestNames: ['']}}", "manifestNames[0] is an empty name"),
    ("packages: {cli: {path: a/../..}}", "escapes the repository root"),
    ("packages: {ui: {src: a}, UI: {src: b}}", "collide case-insensitively"),
    ("parser: {separator: abc}", "parser.separator wants 3 or more visible ASCII characters"),
    ("parser: {types: {feat: Minor}}", r#"unknown parser.types["feat"] "Minor""#),
    ("parser: {limits: {messageBytes: -1}}", "parser.limits.messageBytes must be >= 0"),
    ("parser: {propagation: {depth: -1}}", "is not a depth"),
    ("parser: {propagation: {channel: latest}}", "parser.propagation.channel: "),
    ("run: {postAll: x}", r#"run.postAll references unknown script "x""#),
    ("scripts: {x: []}", r#"scripts["x"] is empty"#),
    ("scripts: {x: [a, ' ']}", r#"scripts["x"][1] is empty"#),
    ("scripts: {'': a}", "scripts contains an empty name"),
    ("shell: ['', -c]", "must not be empty"),
    ("src: /src", "must be a path relative to the package folder"),
    ("src: ../src", "leaves the package folder"),
    ("src: ./", "is the package folder itself"),
    ("tagFormat: '{name}'", r#"tagFormat "{name}" must contain {version}"#),
    ("tagFormat: a\ntagformat: b", r#"keys "tagFormat" and "tagformat" collide case-insensitively"#),
    ("transport: ssh", r#"unknown transport "ssh" (want auto, git, libgit2)"#),
    ("versionGroup: g", "has invalid keys: versionGroup"),
    ("versioning: lockstep", r#"versioning "lockstep" is invalid"#),
    ("versionGroups: {g: {versioning: none}}", r#"versioning "none" is invalid (a group exists to share versions; want fixed, "#),
    ("versionGroups: {Libs: {versioning: fixed}}", "group and space names share one namespace"),
];

#[test]
fn a_bad_value_in_the_root_file_fails_the_load() {
    for (yaml, message) in BAD_KEYS {
        libs(yaml).fails_to_load(message);
    }
}

#[test]
fn a_bad_space_fails_the_load() {
    let cases = [
        ("src: src", r#"space "libs": path is required"#),
        ("path: []", "path is required"),
        ("path: [libs, '']", r#"space "libs": path[1] must not be empty"#),
        ("path: /libs", "must be a repository-relative path"),
        ("path: ../libs", "escapes the repository root"),
        ("path: [libs, ./libs/]", r#""libs" is declared more than once"#),
        (
            "path: [libs/ui, libs-old, libs]",
            r#"paths "libs" and "libs/ui" overlap (one contains the other)"#,
        ),
        ("path: [., libs]", "overlap"),
        ("path: libs, execution: {name: a}", "has invalid keys: execution"),
        (
            "path: libs, packages: {ui: {path: a}}",
            r#"space "libs": package "ui": path cannot be set in a space's packages entry"#,
        ),
        (
            "path: libs, dependencies: {ui: [7]}",
            r#"config: spaces["libs"]: dependencies["ui"][0] wants a package name"#,
        ),
    ];
    for (keys, message) in cases {
        repo(&format!("spaces: {{libs: {{{keys}}}}}")).fails_to_load(message);
    }
    repo("").fails_to_load("at least one space or package is required");
}

//! What `dispat check` says of a message, and that a plan bears it out.

use super::{Repo, spaced};
use crate::base::Bump;
use crate::model::history::CommitIndex;
use crate::model::workspace::{SharedNumbers, Versioning};
use crate::planning::plan::{CheckRequest, CheckedMessage, Draft, Effect};

const NEWEST: CheckRequest<'_> =
    CheckRequest { commits: &[CommitIndex(0)], is_for_hook: false, is_shallow: false };
const IN_HOOK: CheckRequest<'_> = CheckRequest { is_for_hook: true, ..NEWEST };

impl Repo {
    fn check(&self, request: CheckRequest<'_>) -> CheckedMessage {
        let draft = Draft::for_check(&self.workspace, &self.history, &|_, _| None);
        let paths_of = |commit: &CommitIndex| self.history[*commit].paths.clone();
        let paths: Vec<_> = draft.commits_needing_paths().iter().map(paths_of).collect();
        draft.check(&paths, request).unwrap().remove(0)
    }

    /// The effect of one message and its codes, in a few words.
    fn checked(&self, request: CheckRequest<'_>) -> String {
        let CheckedMessage { effect, diagnostics, .. } = self.check(request);
        let mut words = match effect {
            Effect::Nothing(reason) => vec![format!("{reason:?}")],
            Effect::Releases(all) => {
                let held = |is_held| if is_held { ":held" } else { "" };
                all.iter()
                    .map(|it| format!("{}:{}{}", it.package, it.bump, held(it.is_held)))
                    .collect()
            }
        };
        words.extend(diagnostics.iter().map(|found| found.code.to_string()));
        spaced(words)
    }
}

fn shop() -> Repo {
    let mut repo = Repo::of("core, ui: core, app: ui, icons, theme, site");
    for name in ["icons", "theme"] {
        repo.package(name).versioning = Versioning::Shared {
            group: "look".into(),
            numbers: SharedNumbers::All,
            is_sparse: false,
        };
    }
    repo.package("site").versioning = Versioning::None;
    repo
}

#[test]
fn a_message_releases_what_a_plan_of_it_alone_releases() {
    let types = ["feat", "fix", "docs", "Fix", "wip", "release", "update the"];
    let scopes = ["", "(core)", "(deps)", "(*, -app)", "(icons)", "(site)", "(release)"];
    let directives = ["", "!", "^", "^^minor", "%beta", "^^%beta%%beta++all", "^huge"];
    let files: [&[&str]; 3] = [&[], &["ui/a"], &["core/a", "theme/a"]];
    let headers =
        types.map(|it| scopes.map(|scope| directives.map(|end| [it, scope, end].concat())));
    let mut releasing = 0;
    for header in headers.as_flattened().as_flattened() {
        for paths in files {
            let message = format!("{header}: x");
            let alone = shop().with_files(&message, paths);
            let plan = alone.plan();
            let due = plan.packages.iter().filter(|it| it.is_due());
            let due =
                due.map(|it| (alone.workspace[it.id].name.clone(), it.bump, it.channel.clone()));
            // Other pending work must not show in what is said of this message.
            let among_others = shop().with("feat(*)^^!: earlier").with_files(&message, paths);
            let checked = match among_others.check(NEWEST).effect {
                Effect::Releases(all) => all,
                Effect::Nothing(_) => Vec::new(),
            };
            releasing += usize::from(!checked.is_empty());
            let checked = checked.into_iter().map(|it| (it.package, it.bump, it.channel));
            assert_eq!(checked.collect::<Vec<_>>(), due.collect::<Vec<_>>(), "{message} {paths:?}");
        }
    }
    assert!(releasing > 300, "only {releasing} messages release something");
}

#[test]
fn a_message_that_releases_nothing_has_a_reason() {
    for (message, expected) in [
        ("docs(ui): typo", r#"NoBump("docs")"#),
        ("feet(ui): tabs", r#"NoBump("feet") W140"#),
        ("fix: x", "NoPackage W131"),
        ("fix(site): x", r#"NeverReleased(["site"])"#),
        ("release(ui): wait\n\nRelease-As: none", "Steers"),
        ("chore(release): ui@1.1.0", "OwnCommit"),
        ("update the tabs", "Invalid E101"),
        ("fix(ui)^huge: x", "Invalid E111"),
    ] {
        assert_eq!(shop().with(message).checked(NEWEST), expected, "{message}");
    }
}

#[test]
fn what_a_plan_tolerates_is_an_error() {
    let squash = shop().with("Paging (#12)\n\n* feat(ui): pages");
    let unversioned = shop().with_files("update the site", &["site/a"]);
    let mut bumping = shop().with_files("update the tabs", &["ui/a"]);
    bumping.workspace.parser.other_commits = Bump::Patch;
    for (repo, expected) in
        [(squash, "ui:minor E101"), (unversioned, "Invalid E101"), (bumping, "ui:patch E101")]
    {
        assert_eq!((repo.plan().error_count(), &*repo.checked(NEWEST)), (0, expected));
    }
}

#[test]
fn a_request_that_would_refuse_the_release_is_an_error() {
    let misspelt = shop().with("feat(ui): ids\n\nBreaking change: ids are strings");
    misspelt.expect("", "E201 W155");
    assert_eq!(misspelt.checked(NEWEST), "ui:minor W155 E201");
    assert_eq!(shop().with("fix(ui): x\n\nRelease-As: 0.9.0").checked(NEWEST), "ui:patch E153");
}

#[test]
fn a_version_that_the_branch_could_not_release_is_an_error() {
    let on_line = |message| shop().on("1.x").with(message).checked(NEWEST);
    assert_eq!(on_line("feat(core): more"), "core:minor");
    assert_eq!(on_line("feat(core)^!: less"), "core:major ui:patch E198");
    assert_eq!(shop().on("main").with("feat(core)!: less").checked(NEWEST), "core:major");
}

#[test]
fn holds_and_reverts_of_other_commits_count() {
    let held = shop().with("release(core): wait\n\nRelease-As: none").with("feat(core)^: x");
    assert_eq!(held.checked(NEWEST), "core:minor:held");

    let mut repo = shop();
    let feature = repo.history.commit("feat(ui): tabs", &["ui/a"]);
    let revert = format!("Revert \"feat(ui): tabs\"\n\nThis reverts commit {feature}.");
    let reverted = repo.with_files(&revert, &["ui/a"]);
    assert_eq!(reverted.checked(NEWEST), "Reverts");
    assert_eq!(
        reverted.checked(CheckRequest { commits: &[CommitIndex(1)], ..NEWEST }),
        "TakenBack"
    );
    repo.release();
    assert_eq!(repo.with_files(&revert, &["ui/a"]).checked(NEWEST), "ui:patch");
}

#[test]
fn the_channel_is_the_one_that_all_pending_commits_and_the_branch_choose() {
    let beta = shop().with("release(core)%beta: try it");
    let releases = |repo: Repo| match repo.check(NEWEST).effect {
        Effect::Releases(all) => {
            spaced(all.iter().map(|it| format!("{}%{}", it.package, it.channel)))
        }
        Effect::Nothing(reason) => format!("{reason:?}"),
    };
    assert_eq!(releases(beta.clone()), "core%beta");
    // A consumer on stable takes no bump from a prerelease.
    assert_eq!(beta.with("fix(core)^: x").releases(), ["core@1.0.1-beta.0"]);
    assert_eq!(releases(beta.with("fix(core)^: x")), "core%beta");
    assert_eq!(releases(beta.with("fix(app): x")), "app%stable");
    assert_eq!(releases(beta.with("release(core)%stable: not yet")), "Steers");

    let mut on_branch = shop().on("beta").with("fix(core)^: x");
    assert_eq!(releases(on_branch.clone()), "core%beta ui%beta");
    on_branch.release();
    // The stable branch ends those prereleases, whatever is committed there.
    assert_eq!(releases(on_branch.on("main").with("fix(app): x")), "app%stable");
}

#[test]
fn a_group_on_a_prerelease_train_moves_together() {
    let mut repo = shop().with("feat(icons)%beta!: new shapes");
    repo.release();
    let fixed = repo.with("fix(icons): stroke");
    assert_eq!(fixed.releases(), ["icons@2.0.0-beta.1", "theme@2.0.0-beta.1"]);
    assert_eq!(fixed.checked(NEWEST), "icons:patch theme:patch");
}

#[test]
fn the_messages_of_git_pass_in_a_hook_only() {
    for (message, reason) in [
        ("fixup! feat(ui): tabs", "Fixup"),
        ("squash! feat(ui): tabs", "Fixup"),
        ("amend! feat(ui): tabs\n\nfeat(ui): more tabs", "Fixup"),
        ("Merge branch 'tabs' into main", "Merge"),
    ] {
        assert_eq!(shop().with(message).checked(IN_HOOK), reason);
        assert!(!shop().with(message).check(NEWEST).is_valid(), "{message}");
    }
    assert!(!shop().with("Merge the two parsers").check(IN_HOOK).is_valid());
}

#[test]
fn a_shallow_clone_is_not_blamed_for_what_it_lacks() {
    let shallow = CheckRequest { is_shallow: true, ..NEWEST };
    let correction = shop().with("fix(ui): x\n\nEdits: 4f2a91c");
    assert_eq!(correction.checked(NEWEST), "Invalid E210");
    assert_eq!(correction.checked(shallow), "TargetMissing");
    let pin = Repo::unreleased("ui").with("fix(ui): x\n\nRelease-As: 7.0.0");
    assert_eq!([pin.checked(NEWEST), pin.checked(shallow)], ["ui:patch E157", "ui:patch"]);
}

//! How a bump reaches consumers, and what they take up.

use super::{Repo, spaced};
use crate::base::Bump;
use crate::model::workspace::{DependencyKind, Depth};
use crate::planning::plan::Reason;

fn chain() -> Repo {
    Repo::of("core, ui: core, app: ui")
}

fn updates(repo: &Repo, name: &str) -> String {
    let updates = repo.planned(name).updates.into_iter();
    spaced(
        updates.map(|it| {
            format!("{}:{}>{}", repo.workspace[it.provider].name, it.old.unwrap(), it.new)
        }),
    )
}

#[test]
fn a_bump_goes_as_far_as_its_unit_says_and_no_further() {
    chain().with("feat(core): a").expect("core@1.1.0", "");
    chain().with("feat(core)^: a").expect("core@1.1.0 ui@1.0.1", "");
    chain().with("feat(core)^inherit+2: a").expect("core@1.1.0 ui@1.1.0 app@1.1.0", "");
    chain().with("fix(core)^^major: a").expect("core@1.0.1 ui@2.0.0 app@2.0.0", "");
    chain().with("docs(core)^^minor: a").expect("", "");
}

#[test]
fn a_consumer_takes_the_highest_of_its_own_and_its_propagated_bumps() {
    let repo = chain().with("fix(core)^minor: a").with("fix(core)^: b");
    assert_eq!(repo.planned("ui").reason, Reason::Propagated);
    repo.with("fix(ui): c").expect("core@1.0.1 ui@1.1.0", "");
    assert_eq!(repo.with("fix(ui): c").planned("ui").reason, Reason::Direct);
}

#[test]
fn only_the_configured_kinds_of_edge_carry_a_bump() {
    let mut repo = chain().with("fix(core): a");
    repo.workspace.parser.propagation.depth = Depth::All;
    repo.package("app").providers[0].kind = DependencyKind::Dev;
    repo.expect("core@1.0.1 ui@1.0.1", "");
    repo.workspace.parser.propagation.kinds.push(DependencyKind::Dev);
    repo.expect("core@1.0.1 ui@1.0.1 app@1.0.1", "");
}

#[test]
fn a_source_takes_no_bump_from_its_own_unit() {
    chain().with("fix(core, ui)^major: a").expect("core@1.0.1 ui@1.0.1 app@2.0.0", "");
}

#[test]
fn a_consumer_is_due_to_the_nearest_source_and_then_the_first_by_name() {
    let repo =
        Repo::of("zip, net, base, mid: base, app: zip net mid").with("fix(zip, net, base)^^: a");
    assert_eq!(spaced(repo.planned("app").due_to), "net");
    assert_eq!(spaced(repo.with("fix(base)^^: b").planned("app").due_to), "base net");
}

#[test]
fn a_scope_footer_limits_the_targets_but_not_the_walk() {
    let limited = |scope| chain().with(&format!("fix(core)^^: a\n\nPropagate-Scope: {scope}"));
    limited("app").expect("core@1.0.1 app@1.0.1", "");
    limited("-ui").expect("core@1.0.1 app@1.0.1", "");
    limited("core").expect("core@1.0.1", "W135");
    limited("web").expect("core@1.0.1", "E130 W135");
}

#[test]
fn the_bump_scope_is_checked_only_on_a_unit_with_a_bump() {
    chain().with("docs(core): a\n\nPropagate-Scope: web").expect("", "");
    chain().with("docs(core): a\n\nPropagate-Channel-Scope: web").expect("", "E130");
}

#[test]
fn a_consumer_left_out_of_a_release_catches_up() {
    let mut repo = chain().with("feat(core)^: a");
    repo.tag("core@1.1.0");
    repo.expect("ui@1.0.1", "W193");
    assert_eq!(repo.planned("ui").reason, Reason::CatchUp);
    assert!(repo.message("W193").contains("core@1.1.0"));
    repo.with("fix(ui): b").expect("ui@1.0.1", "");
    repo.with("fix(core): b").expect("core@1.1.1 ui@1.0.1", "");
    repo.release();
    repo.expect("", "");
}

#[test]
fn a_held_provider_sends_only_what_it_has_released() {
    let hold = "release(core): wait\n\nRelease-As: none";
    let mut repo = chain().with("feat(core)^: a");
    repo.with(hold).expect("", "W154");
    repo.tag("core@1.1.0");
    let repo = repo.with("feat(core)^minor: b").with(hold);
    repo.expect("ui@1.0.1", "W154 W193");
    assert_eq!(updates(&repo, "ui"), "core:1.1.0>1.1.0");
}

#[test]
fn a_prerelease_bumps_only_consumers_on_its_channel() {
    let mut repo = chain().with("feat(core)^%beta: a");
    repo.expect("core@1.1.0-beta.0", "W208");
    repo.with("release(ui)%rc: b").expect("core@1.1.0-beta.0 ui@1.0.1-rc.0", "W202 W204 W208");
    repo.with("release(ui)%beta: b").expect("core@1.1.0-beta.0 ui@1.0.1-beta.0", "");
    repo.release();
    repo.with("release(core)%stable: b").expect("core@1.1.0 ui@1.0.1", "");
}

#[test]
fn a_long_train_warns_once_about_each_consumer_it_does_not_reach() {
    let repo = chain().with("feat(core)^^%beta: a").with("fix(core)^^: b");
    assert_eq!(spaced(repo.plan().diagnostics.into_iter().filter_map(|it| it.package)), "ui app");
}

#[test]
fn a_bump_that_a_prerelease_carried_stays_in_the_train_without_being_new() {
    let mut repo = chain().with("fix(core)^minor: a").with("release(ui)%beta: b");
    repo.release();
    repo.expect("", "");
    assert_eq!(repo.planned("ui").bump, Bump::Minor);
    repo.with("fix(ui): c").expect("ui@1.1.0-beta.1", "");
}

#[test]
fn updates_list_the_providers_it_is_due_to_before_the_other_releasing_ones() {
    let repo =
        Repo::of("a, b, c, d, idle, app: d c idle b a").with("fix(b)^: x").with("fix(a)^: x");
    let expected = "a:1.0.0>1.0.1 b:1.0.0>1.0.1 d:1.0.0>1.1.0 c:1.0.0>1.1.0";
    assert_eq!(updates(&repo.with("feat(c, d): x"), "app"), expected);
}

#[test]
fn a_graduation_lists_how_its_providers_moved_during_the_whole_train() {
    let mut repo = Repo::of("core, idle, net, app: core idle net").with("feat(core, net): a");
    repo.commit("feat(app)%beta: b");
    repo.release();
    repo.commit("fix(net): c");
    assert_eq!(updates(&repo.with("fix(app): d"), "app"), "net:1.1.0>1.1.1");
    let graduating = repo.with("release(app)%stable: d");
    assert_eq!(updates(&graduating, "app"), "net:1.0.0>1.1.1 core:1.0.0>1.1.0");
}

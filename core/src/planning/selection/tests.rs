use super::*;
use crate::model::history::History;
use crate::model::workspace::{
    Dependency, DependencyKind, Package, SharedNumbers, Space, SpaceId, Versioning,
};
use crate::planning::plan::{Plan, Planned, SplitGroup, State, plan};

/// `web` needs `UI`, which needs `core` to develop. Those two are the group `kit`, and `cli` stands
/// alone inside the folder of `core`.
fn workspace() -> Workspace {
    let space = |name: &str, path: &str| Space {
        name: name.into(),
        paths: vec![path.into()],
        is_standalone: name == "cli",
        ..Space::default()
    };
    let package = |name: &str, dir: &str, space| Package {
        space: SpaceId(space),
        ..Package::new(name.into(), dir.into())
    };
    let needs = |provider, kind| vec![Dependency { provider: PackageId(provider), kind }];
    let kit =
        Versioning::Shared { group: "kit".into(), numbers: SharedNumbers::Major, is_sparse: false };
    Workspace {
        spaces: vec![
            space("apps", ""),
            space("labs", "labs"),
            space("libs", "libs"),
            space("cli", "libs/core/cli"),
        ],
        groups: vec!["kit".into(), "spare".into()],
        packages: vec![
            Package { providers: needs(2, DependencyKind::Runtime), ..package("web", "web", 0) },
            Package { versioning: kit.clone(), ..package("core", "libs/core", 2) },
            Package {
                versioning: kit,
                providers: needs(1, DependencyKind::Dev),
                ..package("UI", "libs/UI", 2)
            },
            package("cli", "libs/core/cli", 3),
        ],
        ..Workspace::default()
    }
}

/// Reads `p:name s:name g:name`.
fn select(terms: &str) -> Result<Selection, SelectionError> {
    let of = |kind| terms.split(' ').filter_map(|t| Some(t.strip_prefix(kind)?.into())).collect();
    let terms = Terms { packages: of("p:"), spaces: of("s:"), groups: of("g:") };
    Selection::resolve(&workspace(), &terms, &RepoPath::default())
}

fn select_in(workspace: &Workspace, folder: &str) -> Selection {
    Selection::resolve(workspace, &Terms::default(), &folder.into()).unwrap()
}

fn names(ids: impl IntoIterator<Item = PackageId>) -> String {
    let workspace = workspace();
    ids.into_iter().map(|id| workspace[id].name.as_str()).collect::<Vec<_>>().join(" ")
}

fn members(selection: &Selection) -> String {
    names((0..4).map(PackageId).filter(|id| selection.contains(*id)))
}

fn plan_of(workspace: &Workspace, message: &str) -> Plan {
    let mut history = History::default();
    history.commit(message, &[]);
    plan(workspace, &history)
}

/// The states in plan order, which is `cli`, `core`, `UI`, `web`.
fn narrowed(message: &str, terms: &str) -> (Vec<State>, Vec<SplitGroup>) {
    let mut plan = plan_of(&workspace(), message);
    let split = select(terms).unwrap().narrow(&workspace(), &mut plan);
    (plan.packages.into_iter().map(|planned| planned.state).collect(), split)
}

#[test]
fn terms_are_globs_in_any_case_and_add_up() {
    for (terms, packages, description) in [
        ("", "web core UI cli", "every package"),
        ("p:ui", "UI", "UI"),
        ("p:w*", "web", r#"package "w*""#),
        ("p:C* p:core", "core cli", "packages C*, core"),
        ("s:L*", "core UI", r#"space "L*""#),
        ("s:*", "web core UI", r#"space "*""#),
        ("p:web g:KIT", "web core UI", r#"package "web" and group "KIT""#),
    ] {
        let selection = select(terms).unwrap();
        assert_eq!([members(&selection), selection.to_string()], [packages, description]);
        assert_eq!(selection.is_everything(), terms.is_empty());
    }
}

#[test]
fn a_package_is_selected_by_another_name_only_if_no_other_package_answers_to_that() {
    let mut workspace = workspace();
    workspace.packages[1].scopes = ["@acme/core", "lib", "web"].map(String::from).into();
    workspace.packages[2].scopes = vec!["lib".into()];
    let select = |term: &str| {
        let terms = Terms { packages: vec![term.into()], ..Terms::default() };
        Selection::resolve(&workspace, &terms, &RepoPath::default()).ok().map(|it| members(&it))
    };
    assert_eq!(select("@acme/core").as_deref(), Some("core"));
    assert_eq!(select("web").as_deref(), Some("web"));
    assert_eq!((select("lib"), select("@acme/*")), (None, None));
}

#[test]
fn a_term_that_matches_no_package_is_refused_with_what_it_could_have_been() {
    let refusals =
        ["p:web p:all", "p:", "p:Croe", "p:l*", "p:kit", "s:cli", "g:x", "s:labs", "g:s*"]
            .map(|terms| select(terms).unwrap_err().to_string());
    insta::assert_snapshot!(refusals.join("\n"), @r#"
    --package "all" matches no package (discovered: web, core, UI, cli)
    --package "" matches no package (discovered: web, core, UI, cli)
    --package "Croe" matches no package (discovered: web, core, UI, cli); did you mean "core"?
    --package "l*" matches no package (discovered: web, core, UI, cli); labs is a space, select it with --space
    --package "kit" matches no package (discovered: web, core, UI, cli); kit is a versioning group, select it with --group
    --space "cli" matches no configured space (configured: apps, labs, libs); cli is a package, select it with --package
    --group "x" matches no versioning group (configured: kit, spare)
    --space "labs" matches no package (space "labs" holds none)
    --group "s*" matches no package (group "spare" holds none)
    "#);
}

#[test]
fn without_terms_the_deepest_package_or_space_around_the_folder_is_selected() {
    for (folder, packages, description) in [
        ("libs/core/src", "core", "core"),
        ("libs/core/cli/src", "cli", "cli"),
        ("libs/core-notes", "core UI", r#"space "libs""#),
        ("labs", "", r#"space "labs""#),
        ("docs", "web core UI cli", "every package"),
    ] {
        let selection = select_in(&workspace(), folder);
        assert_eq!([members(&selection), selection.to_string()], [packages, description]);
    }
}

#[test]
fn terms_override_the_folder() {
    let terms = Terms { packages: vec!["web".into()], ..Terms::default() };
    let selection = Selection::resolve(&workspace(), &terms, &"libs/core".into()).unwrap();
    assert_eq!(members(&selection), "web");
}

#[test]
fn a_package_wins_over_a_space_in_the_same_folder() {
    let mut workspace = workspace();
    workspace.spaces[2].paths.push("web".into());
    assert_eq!(members(&select_in(&workspace, "web")), "web");
}

#[test]
fn a_package_at_the_root_does_not_hide_the_others() {
    let mut workspace = workspace();
    workspace.packages[3].dir = RepoPath::default();
    assert!(select_in(&workspace, "").is_everything());
}

#[test]
fn a_consumer_waits_for_a_provider_of_any_kind_that_is_left_out() {
    let waits = |name: &str| State::Withheld { waiting_for: vec![name.into()] };
    let (states, split) = narrowed("fix(*): x", "p:ui p:web p:cli");
    assert_eq!(states, [State::Releasing, State::Deselected, waits("core"), waits("UI")]);
    assert_eq!(split, []);
}

#[test]
fn a_provider_that_was_not_going_to_be_released_holds_nobody_back() {
    let (states, split) = narrowed("fix(web,core): x", "p:web");
    assert_eq!(states, [State::Unchanged, State::Deselected, State::Unchanged, State::Releasing]);
    assert_eq!(split, []);

    let (states, split) = narrowed("fix(UI): x\n---\nfix(core): y\n\nRelease-As: none", "p:ui");
    assert_eq!(states, [State::Unchanged, State::Held, State::Releasing, State::Unchanged]);
    assert_eq!(split, []);
}

#[test]
fn a_group_is_split_when_some_members_go_and_some_stay() {
    let (releasing, left_behind) = (vec!["core".into()], vec!["UI".into()]);
    let split = SplitGroup { group: "kit".into(), releasing, left_behind };
    assert_eq!(narrowed("fix(*): x", "p:core").1, [split]);
    assert_eq!(narrowed("fix(*): x", "g:kit").1, []);
}

#[test]
fn no_selection_changes_a_version_or_releases_a_consumer_without_its_provider() {
    let workspace = workspace();
    let whole = plan_of(&workspace, "feat(core,cli): x\n---\nfix(UI)^minor: y");
    for subset in 1..16 {
        let chosen = workspace.packages().filter(|(id, _)| subset >> id.0 & 1 == 1);
        let terms: Vec<_> = chosen.map(|(_, package)| format!("p:{}", package.name)).collect();
        let selection = select(&terms.join(" ")).unwrap();
        let mut part = whole.clone();
        selection.narrow(&workspace, &mut part);

        let goes = |id| part.releasing().any(|planned| planned.id == id);
        for (before, after) in whole.packages.iter().zip(&part.packages) {
            assert_eq!(*before, Planned { state: State::Releasing, ..after.clone() });
            let is_free = workspace[after.id].distinct_providers().all(goes);
            assert_eq!(after.is_releasing(), selection.contains(after.id) && is_free);
        }
    }
}

#[test]
fn a_sweep_covers_the_selected_part_of_its_window_and_then_the_consumers() {
    let mut workspace = workspace();
    workspace.packages[3].versioning = Versioning::None;
    let plan = plan_of(&workspace, "fix(core,cli): x\n---\nfix(web): y\n\nRelease-As: none");
    let since = Window::Addressed([PackageId(2)].into());
    for (terms, window, with_consumers, covered, outside) in [
        ("", &Window::Pending, false, "cli core", ""),
        ("s:libs", &Window::Pending, false, "core", "UI"),
        ("s:libs", &Window::Pending, true, "core UI web", ""),
        ("p:ui", &Window::Pending, true, "", "UI"),
        ("p:ui", &Window::All, false, "UI", ""),
        ("s:libs", &since, true, "UI web", "core"),
    ] {
        let cover = select(terms).unwrap().cover(&workspace, &plan, window, with_consumers);
        assert_eq!([names(cover.packages), names(cover.outside)], [covered, outside], "{terms}");
    }
}

use super::*;
use crate::base::{Channel, Environment, Version};
use crate::model::history::History;
use crate::model::workspace::{Package, PackageId, Workspace};
use crate::planning::plan::{Planned, ProviderUpdate, plan};

const RUN: [(&str, &str); 3] =
    [("DISPAT_PACKAGE", "ui"), ("DISPAT_NEW_VERSION", "0.1.0"), ("DISPAT_TAG", "ui@0.1.0")];

const CORE_UPDATED: [(&str, &str); 4] = [
    ("DISPAT_UPDATED_PACKAGES", "CORE"),
    ("DISPAT_UPDATED_CORE_NAME", "core"),
    ("DISPAT_UPDATED_CORE_OLD_VERSION", "1.0.0"),
    ("DISPAT_UPDATED_CORE_NEW_VERSION", "1.1.0"),
];

fn workspace() -> Workspace {
    let mut workspace = Workspace::default();
    workspace.packages.extend(["core", "ui"].map(|name| Package::new(name.into(), name.into())));
    workspace
}

fn read(variables: &[(&str, &str)]) -> Result<Option<OuterRun>, Mismatch> {
    OuterRun::read(&workspace(), &RUN.iter().chain(variables).copied().collect())
}

/// What a step plans for `ui`, whose tag the run has written already.
fn follow(variables: &[(&str, &str)]) -> Result<(Planned, Vec<Drift>), Mismatch> {
    let (run, mut history) = (read(variables)?.unwrap(), History::default());
    history.commit("feat(ui): tabs", &[]);
    history.tag(run.tag.clone());
    history.retag(<_>::default(), &run.view(&workspace()));
    let mut plan = plan(&workspace(), &history);
    let drifts = run.align(&workspace(), &mut plan)?;
    Ok((plan.releasing().next().unwrap().clone(), drifts))
}

fn version(text: &str) -> Version {
    text.parse().unwrap()
}

#[test]
fn a_run_takes_all_three_variables() {
    for (name, _) in RUN {
        assert_eq!(read(&[(name, "")]), Ok(None));
    }
}

#[test]
fn only_the_tags_that_the_run_writes_are_hidden() {
    for (is_releasing, hidden) in
        [("true", &["core@1.1.0", "ui@0.1.0"][..]), ("false", &["ui@0.1.0"])]
    {
        let run = read(&[
            ("DISPAT_WORKSPACE_PACKAGES", "CORE GONE"),
            ("DISPAT_WORKSPACE_CORE_NAME", "core"),
            ("DISPAT_WORKSPACE_CORE_VERSION", "1.1.0"),
            ("DISPAT_WORKSPACE_CORE_RELEASING", is_releasing),
        ]);
        let view = run.unwrap().unwrap().view(&workspace());
        assert!(view.hidden.iter().map(|(_, tag)| tag.as_str()).eq(hidden.iter().copied()));
    }
}

#[test]
fn a_plan_that_agrees_is_left_alone() {
    let (planned, drifts) = follow(&[("DISPAT_UPDATED_PACKAGES", "")]).unwrap();
    assert_eq!((planned.next, drifts), (version("0.1.0"), Vec::new()));
}

#[test]
fn the_version_of_the_run_holds_with_its_channel() {
    let run = [("DISPAT_NEW_VERSION", "2.0.0-rc.1"), ("DISPAT_TAG", "ui@2.0.0-rc.1")];
    let (planned, drifts) = follow(&run).unwrap();
    assert_eq!(drifts, [Drift::Version { planned: version("0.1.0"), run: planned.next.clone() }]);
    assert_eq!((planned.next, planned.channel), (version("2.0.0-rc.1"), Channel::named("rc")));
}

#[test]
fn the_updates_of_the_run_replace_the_planned_ones() {
    let (planned, drifts) = follow(&CORE_UPDATED).unwrap();
    let update = ProviderUpdate {
        provider: PackageId(0),
        old: Some(version("1.0.0")),
        new: version("1.1.0"),
    };
    assert_eq!(drifts, [Drift::Updates { planned: Vec::new(), run: vec![update.clone()] }]);
    assert_eq!(planned.updates, [update]);
}

#[test]
fn an_empty_old_version_of_a_provider_is_an_unknown_one() {
    let variables = CORE_UPDATED
        .map(|(name, value)| (name, if name.ends_with("_OLD_VERSION") { "" } else { value }));
    assert_eq!(follow(&variables).unwrap().0.updates[0].versions(), "1.1.0");
}

#[test]
fn each_mismatch_is_named() {
    for (variable, value, error) in [
        ("DISPAT_PACKAGE", "core", "the run releases core, and the plan of this step does not"),
        ("DISPAT_PACKAGE", "api", "$DISPAT_PACKAGE does not name a package of this workspace"),
        ("DISPAT_NEW_VERSION", "soon", "$DISPAT_NEW_VERSION does not hold a version"),
        ("DISPAT_TAG", "v0.1.0", "the run's tag is v0.1.0, and this step would write ui@0.1.0"),
    ] {
        assert_eq!(follow(&[(variable, value)]).unwrap_err().to_string(), error);
    }
    for (variable, _) in &CORE_UPDATED[1..] {
        let wrong = if variable.ends_with("_OLD_VERSION") { "soon" } else { "" };
        let error = follow(&[&CORE_UPDATED[..], &[(*variable, wrong)]].concat()).unwrap_err();
        assert!(error.to_string().contains(variable), "{error}");
    }
}

#[test]
fn the_last_line_of_the_file_asks_before_the_environment_and_for_its_own_package() {
    let assets = |exported, variables: &[(&str, &str)]| {
        let environment: Environment = variables.iter().copied().collect();
        ForgeOptions { exported, commitish: None, held: None }.assets(&environment, "ui")
    };
    let asks = ("DISPAT_EXPORT_GITHUB", "/env");
    let file = "DISPAT_EXPORT_GITHUB=/old\nDISPAT_EXPORT_GITHUB=/b /a /b\r\nX=1\n";
    assert_eq!(assets(file, &[asks]).as_deref(), Some("/b /a"));
    assert_eq!(assets("X=1", &[asks, ("DISPAT_PACKAGE", "ui")]).as_deref(), Some("/env"));
    assert_eq!(assets("", &[("DISPAT_EXPORT_GITHUB", "")]).as_deref(), Some(""));
    assert_eq!(assets(file, &[asks, ("DISPAT_PACKAGE", "core")]), None);
    assert_eq!(assets("DISPAT_EXPORT_GITHUB_TOO=/a", &[]), None);
}

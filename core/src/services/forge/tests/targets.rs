//! Which server gets which token.

use crate::base::Environment;
use crate::model::outcome::ForgeUnconfigured::{
    self, Kind, OtherServer, Repository, Server, Token,
};
use crate::model::workspace::Forge;
use crate::model::workspace::ForgeKind::{self, GitHub, GitLab, Gitea};
use crate::services::forge::Target;

type Variables<'a> = &'a [(&'a str, &'a str)];

const ENTERPRISE: Variables<'_> = &[
    ("GITHUB_API_URL", "https://ghe.test/api/v3"),
    ("GITHUB_REPOSITORY", "o/r"),
    ("GITHUB_TOKEN", "ci"),
];
const GITLAB: Variables<'_> = &[
    ("CI_API_V4_URL", "https://lab.test/api/v4"),
    ("CI_PROJECT_PATH", "o/sub/r"),
    ("CI_JOB_TOKEN", "job"),
];

fn resolve(settings: &Forge, variables: &[Variables<'_>]) -> Result<String, ForgeUnconfigured> {
    let environment: Environment = variables.concat().into_iter().collect();
    let target = Target::resolve(settings, &environment)?;
    Ok(format!("{:?} {} {}", target.kind, target.url, target.token()))
}

fn at(kind: Option<ForgeKind>, url: Option<&str>) -> Forge {
    let (owner, repo) = (Some("a".into()), Some("b".into()));
    Forge { kind, api_url: url.map(String::from), owner, repo, ..Forge::default() }
}

fn with_token(variable: &str, settings: Forge) -> Forge {
    Forge { token_env: Some(variable.into()), ..settings }
}

#[test]
fn a_target_needs_a_repository_and_then_a_token() {
    let settings = Forge { repo: Some("r".into()), ..Forge::default() };
    let (owner, token) = (("GITHUB_REPOSITORY", "o?/x"), ("GITHUB_TOKEN", "t\n"));
    assert_eq!(resolve(&settings, &[&[token]]), Err(Repository));
    assert_eq!(resolve(&settings, &[&[owner]]), Err(Token("GITHUB_TOKEN".into())));
    let found = resolve(&settings, &[&[owner, token]]);
    assert_eq!(found.unwrap(), "GitHub https://api.github.com/repos/o%3F/r t");
}

#[test]
fn each_ci_names_its_own_server() {
    let found = |variables| resolve(&Forge::default(), variables).unwrap();
    assert_eq!(found(&[ENTERPRISE]), "GitHub https://ghe.test/api/v3/repos/o/r ci");
    let gitea = [ENTERPRISE, &[("GITEA_ACTIONS", "true")]];
    assert_eq!(found(&gitea), "Gitea https://ghe.test/api/v3/repos/o/r ci");
    assert_eq!(found(&[GITLAB]), "GitLab https://lab.test/api/v4/projects/o%2Fsub%2Fr job");
    assert!(found(&[GITLAB, &[("GITLAB_TOKEN", "own")]]).ends_with(" own"));
    assert_eq!(Forge::default().kind_in(&Environment::default()), None);
}

#[test]
fn the_token_of_a_ci_goes_to_another_server_only_if_it_is_named() {
    let other = at(Some(GitHub), Some("https://me:key@Other.test:443/api"));
    let refusal = OtherServer("GITHUB_TOKEN".into(), "https://other.test".into());
    assert_eq!(resolve(&other, &[ENTERPRISE]), Err(refusal));
    assert!(resolve(&with_token("GITHUB_TOKEN", other), &[ENTERPRISE]).is_ok());
    assert!(resolve(&at(None, Some("https://GHE.test:443/api/v3")), &[ENTERPRISE]).is_ok());

    let in_gitea = resolve(&at(Some(GitHub), None), &[ENTERPRISE, &[("GITEA_ACTIONS", "true")]]);
    assert!(matches!(in_gitea, Err(OtherServer(..))));
    let gitea = at(Some(Gitea), Some("https://tea.test/api/v1"));
    assert_eq!(resolve(&gitea, &[ENTERPRISE]), Err(Token("GITEA_TOKEN".into())));
}

#[test]
fn the_token_of_a_job_never_leaves_its_gitlab() {
    let other = at(Some(GitLab), Some("https://other.test/api/v4"));
    assert_eq!(resolve(&other, &[GITLAB]), Err(Token("GITLAB_TOKEN".into())));
    let copied = resolve(&with_token("KEY", other), &[GITLAB, &[("KEY", "job")]]);
    assert!(matches!(copied, Err(OtherServer(..))));
}

#[test]
fn no_address_says_what_kind_of_forge_it_is() {
    let tokens = &[("GITHUB_TOKEN", "t"), ("GITEA_TOKEN", "t")];
    assert_eq!(resolve(&at(None, Some("https://tea.test/api/v1")), &[tokens]), Err(Kind));
    assert_eq!(resolve(&at(Some(Gitea), None), &[tokens]), Err(Server));
}

#[test]
fn the_github_key_means_github_or_gitea_wherever_it_runs() {
    let token = &[("GITHUB_TOKEN", "t")];
    let mut settings = Forge { is_by_github_key: true, ..at(None, None) };
    let found = resolve(&settings, &[GITLAB, token]);
    assert_eq!(found.unwrap(), "GitHub https://api.github.com/repos/a/b t");
    settings.set_github_url("https://tea.test/api/v1/");
    let found = resolve(&settings, &[GITLAB, token]);
    assert_eq!(found.unwrap(), "Gitea https://tea.test/api/v1/repos/a/b t");
}

#[test]
fn the_repository_of_a_ci_is_no_other_member_of_a_fleet() {
    let foreign = Forge { is_foreign: true, ..Forge::default() };
    assert_eq!(resolve(&foreign, &[ENTERPRISE]), Err(Repository));
    assert_eq!(resolve(&foreign, &[GITLAB]), Err(Repository));
}

//! The repository on a forge, and the token that may go to it.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, PercentEncode, utf8_percent_encode};
use secrecy::{ExposeSecret, SecretString};

use crate::base::Environment;
use crate::model::outcome::ForgeUnconfigured;
use crate::model::workspace::{Forge, ForgeCi, ForgeKind, Package, RepositoryId, Workspace};

/// Everything but the characters that mean themselves in any part of a URL.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// GitLab gives one to every job, whether or not its pipeline has a use for the API.
const JOB_TOKEN: &str = "CI_JOB_TOKEN";

/// A repository, and the token that opens it.
#[derive(Debug, Clone)]
pub struct Target {
    pub(super) kind: ForgeKind,
    /// The address of the repository in the API.
    pub(super) url: String,
    pub(super) owner: String,
    pub(super) repo: String,
    pub(super) token: SecretString,
    pub(super) is_job_token: bool,
    is_unstated: bool,
}

impl Target {
    /// The forge of repository `id` as a whole, whether or not releases are made there.
    pub fn of_repository(
        workspace: &Workspace,
        id: RepositoryId,
        environment: &Environment,
    ) -> Result<Self, ForgeUnconfigured> {
        Self::resolve(&workspace[id].forge, environment)
    }

    /// Where the releases of `package` are made, if anywhere.
    pub(crate) fn of_package(package: &Package, environment: &Environment) -> Option<Self> {
        Self::resolve(&package.forge, environment).ok().filter(|_| package.forge.enabled)
    }

    /// The target of `settings`, with what they leave open taken from `environment`.
    pub fn resolve(settings: &Forge, environment: &Environment) -> Result<Self, ForgeUnconfigured> {
        let ci = ForgeCi::of(environment);
        let (kind, api) = server(settings, environment);
        let api = api.ok_or(ForgeUnconfigured::Server)?.trim_end_matches('/');
        let is_own_server =
            ci.and_then(|ci| ci.api_url).is_some_and(|it| origin(it) == origin(api));
        if settings.api_url.is_some() && settings.kind.is_none() && !is_own_server {
            return Err(ForgeUnconfigured::Kind);
        }
        let (owner, repo) = names(settings, kind, environment)?;

        // A token that was read from a file often ends in a newline, which no header can hold.
        let value = |name| environment.get(name).map(str::trim).filter(|it| !it.is_empty());
        let first_set =
            |names: &[&'static str]| names.iter().find_map(|it| Some((*it, value(*it)?)));
        let usual =
            if is_own_server { variables_of_ci(kind) } else { usual_variables(kind, settings) };
        let stated = settings.token_env.as_deref();
        let (variable, token) = match (stated, other_home(settings, kind, api, environment)) {
            (None, _) => {
                first_set(usual).ok_or_else(|| ForgeUnconfigured::Token(usual[0].into()))?
            }
            (Some(stated), None) => {
                (stated, value(stated).ok_or_else(|| ForgeUnconfigured::Token(stated.into()))?)
            }
            (Some(stated), Some((home_kind, home))) => {
                // Between two servers of one kind, the usual variable could be meant for either.
                let is_meant = is_own_server
                    || public_api(kind).is_some_and(|it| origin(it) == origin(api))
                    || kind != home_kind && usual[0] != variables_of_ci(ForgeKind::GitHub)[0];
                let own = first_set(usual).filter(|it| is_meant && Some(it.1) != value(stated));
                own.ok_or_else(|| {
                    ForgeUnconfigured::InheritedToken(stated.into(), home, origin(api))
                })?
            }
        };
        let is_job_token = value(JOB_TOKEN) == Some(token);
        let is_of_ci = ci.is_some_and(|ci| {
            is_job_token || stated != Some(variable) && variables_of_ci(ci.kind).contains(&variable)
        });
        if is_of_ci && !is_own_server {
            return Err(ForgeUnconfigured::OtherServer(variable.into(), origin(api)));
        }

        let url = match kind {
            ForgeKind::GitLab => format!("{api}/projects/{}", escape(&format!("{owner}/{repo}"))),
            _ => format!("{api}/repos/{}/{}", escape(owner), escape(repo)),
        };
        let (owner, repo) = (owner.into(), repo.into());
        let is_unstated = settings.is_unstated();
        Ok(Self { kind, url, owner, repo, token: token.into(), is_job_token, is_unstated })
    }

    /// Whether the git remote of this `identity`, such as `github.com/acme/shop`, names this
    /// repository. Its host says nothing, since ssh knows servers by other names.
    pub(crate) fn is_named_by(&self, identity: &str) -> bool {
        let path = format!("/{}/{}", self.owner, self.repo).to_lowercase();
        identity.to_lowercase().ends_with(&path)
    }

    pub(crate) fn token(&self) -> &str {
        self.token.expose_secret()
    }

    pub(crate) fn is_job_token(&self) -> bool {
        self.is_job_token
    }

    /// Whether it is there, or its token is, without any setting having asked for it.
    pub(crate) fn is_ambient(&self) -> bool {
        self.is_job_token || self.is_unstated
    }

    /// Fails if `other` would take the same token to another server.
    pub(crate) fn check_apart_from(&self, other: &Self) -> Result<(), ForgeUnconfigured> {
        let (own, others) = (origin(&self.url), origin(&other.url));
        if own != others && self.token.expose_secret() == other.token.expose_secret() {
            return Err(ForgeUnconfigured::SharedToken(others, own));
        }
        Ok(())
    }

    /// Whether the token may go to `url`, which the forge has named for uploads. GitHub takes them
    /// on the server of the API, or on one called `uploads` beside or below it.
    pub(super) fn takes_uploads_at(&self, url: &str) -> bool {
        let own = origin(&self.url);
        let Some((scheme, host)) = own.split_once("://") else { return false };
        let domain = host.strip_prefix("api.").unwrap_or(host);
        let is_plain = !authority(url).contains(['@', '\\']);
        is_plain && [format!("{scheme}://uploads.{domain}"), own.clone()].contains(&origin(url))
    }
}

impl PartialEq for Target {
    fn eq(&self, other: &Self) -> bool {
        self.url == other.url && self.token.expose_secret() == other.token.expose_secret()
    }
}

/// The forge of `settings`, and the root of its API.
fn server<'a>(settings: &'a Forge, environment: &'a Environment) -> (ForgeKind, Option<&'a str>) {
    let kind = settings.kind_in(environment).unwrap_or(ForgeKind::GitHub);
    let of_ci = || ForgeCi::of(environment).filter(|ci| ci.kind == kind)?.api_url;
    (kind, settings.api_url.as_deref().or_else(of_ci).or_else(|| public_api(kind)))
}

/// The server that the `tokenEnv` of `settings` belongs to, unless that is the `kind` at `api`.
fn other_home(
    settings: &Forge,
    kind: ForgeKind,
    api: &str,
    environment: &Environment,
) -> Option<(ForgeKind, String)> {
    let home = settings.token_home.as_ref()?;
    let then = &*home.settings;
    let (home_kind, in_force) = server(then, environment);
    // With no CI, forge or repository in sight, the server was left to a lower level.
    let was_open = ForgeCi::of(environment).is_none()
        && then.kind.is_none()
        && then.repo.is_none()
        && !(then.is_by_github_key && kind == ForgeKind::GitLab);
    let own = origin(in_force.filter(|_| !was_open).or(home.first_url.as_deref())?);
    let home_kind = if was_open { kind } else { home_kind };
    (own != origin(api)).then_some((home_kind, own))
}

fn public_api(kind: ForgeKind) -> Option<&'static str> {
    match kind {
        ForgeKind::GitHub => Some("https://api.github.com"),
        ForgeKind::Gitea => None,
        ForgeKind::GitLab => Some("https://gitlab.com/api/v4"),
    }
}

/// The owner and the name of the repository. On GitLab the owner may be a path of groups.
fn names<'a>(
    settings: &'a Forge,
    kind: ForgeKind,
    environment: &'a Environment,
) -> Result<(&'a str, &'a str), ForgeUnconfigured> {
    let of_ci = match kind {
        ForgeKind::GitLab => environment.get("CI_PROJECT_PATH").and_then(|it| it.rsplit_once('/')),
        _ => environment.get("GITHUB_REPOSITORY").and_then(|it| it.split_once('/')),
    };
    let (owner, repo) = of_ci.unzip();
    let owner = settings.owner.as_deref().or(owner);
    let repo = settings.repo.as_deref().or(repo.filter(|_| !settings.is_foreign));
    let named = owner.zip(repo).filter(|(owner, repo)| !owner.is_empty() && !repo.is_empty());
    named.ok_or(ForgeUnconfigured::Repository)
}

/// Where a job in the CI of `kind` has the token of that server, the first choice first.
fn variables_of_ci(kind: ForgeKind) -> &'static [&'static str] {
    match kind {
        ForgeKind::GitHub => &["GITHUB_TOKEN"],
        ForgeKind::Gitea => &["GITEA_TOKEN", "FORGEJO_TOKEN", "GITHUB_TOKEN"],
        ForgeKind::GitLab => &["GITLAB_TOKEN", JOB_TOKEN],
    }
}

/// The same anywhere else.
fn usual_variables(kind: ForgeKind, settings: &Forge) -> &'static [&'static str] {
    match kind {
        ForgeKind::Gitea if !settings.is_by_github_key => &["GITEA_TOKEN", "FORGEJO_TOKEN"],
        ForgeKind::GitHub | ForgeKind::Gitea => &["GITHUB_TOKEN"],
        ForgeKind::GitLab => &["GITLAB_TOKEN"],
    }
}

fn authority(url: &str) -> &str {
    let rest = url.split_once("://").map_or("", |(_, rest)| rest);
    rest.split(['/', '?', '#']).next().unwrap_or_default()
}

/// The scheme, the host and the port of `url`, in one spelling and without credentials.
fn origin(url: &str) -> String {
    let scheme = url.split_once("://").map_or("", |(scheme, _)| scheme).to_ascii_lowercase();
    let host = authority(url).rsplit('@').next().unwrap_or_default().to_ascii_lowercase();
    let default_port = if scheme == "http" { ":80" } else { ":443" };
    format!("{scheme}://{}", host.strip_suffix(default_port).unwrap_or(&host))
}

/// `text` as one segment of a path, or one value of a query.
pub(super) fn escape(text: &str) -> PercentEncode<'_> {
    utf8_percent_encode(text, ESCAPED)
}

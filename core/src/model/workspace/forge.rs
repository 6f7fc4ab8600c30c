//! The settings of a forge, and what a CI says of its own.

use super::NotesFormat;
use crate::base::Environment;

/// The software that hosts a repository.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all(deserialize = "lowercase"))]
pub enum ForgeKind {
    /// GitHub, or GitHub Enterprise.
    GitHub,
    /// Gitea, or Forgejo.
    Gitea,
    /// GitLab.
    GitLab,
}

/// The `forge` and `github` objects.
#[derive(Debug, Clone, PartialEq, Eq)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent settings")]
pub struct Forge {
    /// Whether releases are made there.
    pub enabled: bool,
    /// Whether a package gets one without a script asking for it.
    pub all_packages: bool,
    /// Whether the forge is asked if the branch takes a push.
    pub checks_push: bool,
    /// Which forge it is, unless the CI is to say.
    pub kind: Option<ForgeKind>,
    /// Whose repository it is, likewise.
    pub owner: Option<String>,
    /// The repository's name, likewise.
    pub repo: Option<String>,
    /// The root of the API, likewise.
    pub api_url: Option<String>,
    /// The variable that holds the token, unless it is the usual one of the forge.
    pub token_env: Option<String>,
    /// Where that variable was stated. Without this, it goes with the settings as they are.
    pub token_home: Option<TokenHome>,
    /// Whether the `github` key says where the repository is. That key never means GitLab, and its
    /// token is `GITHUB_TOKEN` on Gitea too.
    pub is_by_github_key: bool,
    /// Whether the package lies in another repository than the one that the CI has checked out.
    pub is_foreign: bool,
    /// The form of a release's text.
    pub format: NotesFormat,
}

/// What says which server a `tokenEnv` belongs to.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TokenHome {
    /// The settings that were in force where it was stated.
    pub(crate) settings: Box<Forge>,
    /// The first `apiUrl` that was in force from there on.
    pub(crate) first_url: Option<String>,
}

impl Default for Forge {
    fn default() -> Self {
        Self {
            enabled: true,
            all_packages: false,
            checks_push: true,
            kind: None,
            owner: None,
            repo: None,
            api_url: None,
            token_env: None,
            token_home: None,
            is_by_github_key: false,
            is_foreign: false,
            format: NotesFormat::default(),
        }
    }
}

impl Forge {
    /// The kind that is stated, or else that of the CI in `environment`.
    pub fn kind_in(&self, environment: &Environment) -> Option<ForgeKind> {
        // A pipeline on GitLab may well release to a mirror on GitHub.
        let means_github =
            self.is_by_github_key || environment.non_empty("GITHUB_REPOSITORY").is_some();
        self.kind.or_else(|| match ForgeCi::of(environment)?.kind {
            ForgeKind::GitLab if means_github => Some(ForgeKind::GitHub),
            kind => Some(kind),
        })
    }

    /// Ends one object of settings, which may have stated a token's `variable`. That stays with the
    /// server which is in force now, whatever later objects say.
    pub fn bind_token(&mut self, variable: Option<&str>) {
        if let Some(variable) = variable {
            self.token_env = Some(variable.into());
            let settings =
                Self { token_home: None, format: NotesFormat::default(), ..self.clone() };
            self.token_home = Some(TokenHome { settings: settings.into(), first_url: None });
        }
        if let Some(home) = self.token_home.as_mut().filter(|home| home.first_url.is_none()) {
            home.first_url.clone_from(&self.api_url);
        }
    }

    /// Whether only the environment says that there is a forge.
    pub fn is_unstated(&self) -> bool {
        let texts = [&self.owner, &self.repo, &self.api_url, &self.token_env];
        self.kind.is_none() && texts.iter().all(|text| text.is_none())
    }

    /// Takes `url` as `github.apiUrl`, whose end tells Gitea from GitHub.
    pub fn set_github_url(&mut self, url: &str) {
        let is_gitea = url.trim_end_matches('/').ends_with("/api/v1");
        self.kind = Some(if is_gitea { ForgeKind::Gitea } else { ForgeKind::GitHub });
        self.api_url = Some(url.into());
        self.is_by_github_key = true;
    }
}

/// The forge whose CI runs this process.
#[derive(Debug, Clone, Copy)]
pub(crate) struct ForgeCi<'a> {
    pub(crate) kind: ForgeKind,
    pub(crate) api_url: Option<&'a str>,
}

impl<'a> ForgeCi<'a> {
    pub(crate) fn of(environment: &'a Environment) -> Option<Self> {
        let get = |name| environment.non_empty(name);
        // The runners of Gitea and Forgejo set GitHub's variables as well.
        if ["GITEA_ACTIONS", "FORGEJO_ACTIONS", "FORGEJO_API_URL"].map(get) != [None; 3] {
            let api_url = get("FORGEJO_API_URL").or_else(|| get("GITHUB_API_URL"));
            return Some(Self { kind: ForgeKind::Gitea, api_url });
        }
        let at = |kind, name| get(name).map(|url| Self { kind, api_url: Some(url) });
        at(ForgeKind::GitHub, "GITHUB_API_URL").or_else(|| at(ForgeKind::GitLab, "CI_API_V4_URL"))
    }
}

//! The repository on a forge that releases go to.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, PercentEncode, utf8_percent_encode};
use secrecy::{ExposeSecret, SecretString};

use crate::base::Environment;
use crate::model::outcome::ForgeUnconfigured;
use crate::model::workspace::Forge;

/// Everything but the characters that mean themselves in any part of a URL.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// A repository, and the token that opens it.
#[derive(Debug, Clone)]
pub struct Target {
    /// The address of the repository in the API.
    pub(super) url: String,
    pub(super) token: SecretString,
    pub(super) dialect: Dialect,
}

/// The forges agree on releases, and differ on assets.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Dialect {
    GitHub,
    /// Gitea and Forgejo, whose API is always at `/api/v1`. GitHub Enterprise has `/api/v3`.
    Gitea,
}

impl Target {
    /// The target of `settings`, with what they leave open taken from `environment`.
    pub fn resolve(settings: &Forge, environment: &Environment) -> Result<Self, ForgeUnconfigured> {
        let (owner, repo) =
            environment.get("GITHUB_REPOSITORY").and_then(|both| both.split_once('/')).unzip();
        let repo = repo.filter(|_| !settings.is_foreign);
        let named = |stated: &Option<String>, inherited: Option<&str>| {
            let name = stated.as_deref().or(inherited).filter(|name| !name.is_empty());
            name.map(|name| escape(name).to_string()).ok_or(ForgeUnconfigured::Repository)
        };
        let (owner, repo) = (named(&settings.owner, owner)?, named(&settings.repo, repo)?);
        // A token that was read from a file often ends in a newline, which no header can hold.
        let token = (environment.get(&settings.token_env).map(str::trim))
            .filter(|token| !token.is_empty())
            .ok_or_else(|| ForgeUnconfigured::Token(settings.token_env.clone()))?;
        let api = settings.api_url.trim_end_matches('/');
        Ok(Self {
            url: format!("{api}/repos/{owner}/{repo}"),
            token: token.into(),
            dialect: if api.ends_with("/api/v1") { Dialect::Gitea } else { Dialect::GitHub },
        })
    }
}

impl PartialEq for Target {
    fn eq(&self, other: &Self) -> bool {
        self.url == other.url && self.token.expose_secret() == other.token.expose_secret()
    }
}

/// `text` as one segment of a path, or one value of a query.
pub(super) fn escape(text: &str) -> PercentEncode<'_> {
    utf8_percent_encode(text, ESCAPED)
}

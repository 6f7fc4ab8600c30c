//! `forge` and `github`. Both change the same settings, field by field.

use schemars::JsonSchema;
use serde::Deserialize;

use super::records::{NotesKeys, WebAddress};
use super::set;
use crate::model::workspace::{Forge, ForgeKind};

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("owner" = true))]
pub(crate) struct ForgeKeys {
    /// The kind of forge. Without this key, dispat goes by the CI's variables.
    kind: Option<ForgeKind>,
    /// Ask the forge whether the branch takes a push, before anything is published. It is read at
    /// the root.
    check_push: Option<bool>,
    #[serde(flatten)]
    shared: SharedKeys,
}

impl ForgeKeys {
    pub(crate) fn apply(&self, forge: &mut Forge) {
        self.shared.apply(forge);
        set(&mut forge.checks_push, self.check_push);
        if self.kind.is_some() {
            forge.kind = self.kind;
            forge.is_by_github_key = false;
        }
        forge.bind_token(self.shared.token_env.as_deref());
    }

    pub(super) fn token_variable(&self) -> Option<&String> {
        self.shared.token_env.as_ref()
    }
}

#[derive(Debug, Deserialize, JsonSchema)]
#[schemars(extend("owner" = true))]
pub(crate) struct GithubKeys {
    #[serde(flatten)]
    shared: SharedKeys,
}

impl GithubKeys {
    pub(crate) fn apply(&self, forge: &mut Forge) {
        let SharedKeys { owner, repo, api_url, token_env, .. } = &self.shared;
        self.shared.apply(forge);
        if let Some(url) = api_url {
            forge.set_github_url(&url.0);
        } else if forge.kind.is_none() && [owner, repo, token_env].iter().any(|it| it.is_some()) {
            forge.is_by_github_key = true;
        }
        forge.bind_token(token_env.as_deref());
    }

    pub(super) fn token_variable(&self) -> Option<&String> {
        self.shared.token_env.as_ref()
    }
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct SharedKeys {
    /// Whether releases are made on the forge.
    enabled: Option<bool>,
    /// Make a release on the forge even if no script asks for one.
    all_packages: Option<bool>,
    /// The user or organisation that owns the repository.
    owner: Option<String>,
    /// The name of the repository.
    repo: Option<String>,
    /// The base URL of the forge's API.
    api_url: Option<WebAddress>,
    /// The variable that holds the token.
    token_env: Option<String>,
    #[serde(flatten)]
    notes: NotesKeys,
}

impl SharedKeys {
    fn apply(&self, forge: &mut Forge) {
        set(&mut forge.enabled, self.enabled);
        set(&mut forge.all_packages, self.all_packages);
        set(&mut forge.owner, self.owner.clone().map(Some));
        set(&mut forge.repo, self.repo.clone().map(Some));
        set(&mut forge.api_url, self.api_url.as_ref().map(|url| Some(url.0.clone())));
        self.notes.apply(&mut forge.format);
    }
}

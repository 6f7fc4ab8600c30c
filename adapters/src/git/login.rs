//! Whether git logs in to a remote with a given token.

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use dispat_core::base::RemoteName;

use super::local;
use super::program::Git;
use super::remote::Remote;
use super::wire::authorizations;

/// Whether a push to `remote` is known to send `token`: in a header, in the URL, or from a credential
/// helper. Over ssh it does not, and what cannot be read counts as another login.
pub(crate) async fn pushes_with(root: &Path, remote: &RemoteName, token: &str) -> bool {
    let Some((remote, headers)) = configured(root, remote) else { return false };
    if !headers.is_empty() {
        return headers.iter().all(|header| holds(header, token));
    }
    let helper = Git::with_config(root, &["credential.interactive=false"], "credential");
    let said = helper.args(["fill"]).input(format!("url={}\n\n", remote.url())).run().await;
    String::from_utf8_lossy(&said.unwrap_or_default()).lines().any(|line| {
        matches!(line.split_once('='), Some(("username" | "password", value)) if value == token)
    })
}

/// A remote that is reached over HTTP, with the `Authorization` headers that its settings give it.
fn configured(root: &Path, name: &RemoteName) -> Option<(Remote, Vec<String>)> {
    let repository = local::open(root).ok()?;
    let config = repository.config_snapshot();
    let remote = Remote::from_config(root, config.plumbing(), name).ok().filter(Remote::is_http)?;
    let mut headers = authorizations(config.plumbing(), &remote)?;
    // A user without a password leaves that to the helper.
    headers.retain(|header| basic_login(header).is_none_or(|login| !login.ends_with(':')));
    Some((remote, headers))
}

fn basic_login(header: &str) -> Option<String> {
    let (_, encoded) = header.split_once(' ').filter(|(it, _)| it.eq_ignore_ascii_case("basic"))?;
    String::from_utf8(BASE64_STANDARD.decode(encoded.trim()).ok()?).ok()
}

fn holds(header: &str, token: &str) -> bool {
    match basic_login(header) {
        Some(login) => {
            login.split_once(':').is_some_and(|(user, key)| [user, key].contains(&token))
        }
        None => header.split_whitespace().nth(1) == Some(token),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_may_be_the_user_the_password_or_all_of_the_login() {
        let basic = |login: &str| format!("basic {}", BASE64_STANDARD.encode(login));
        for header in [basic("x-access-token:t0"), basic("t0:x-oauth-basic"), "token t0".into()] {
            assert!(holds(&header, "t0") && !holds(&header, "t"), "{header}");
        }
    }
}

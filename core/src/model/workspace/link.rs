//! The rules for the name and the mailbox of a node, wherever they are stated.
//!
//! No error quotes what it refuses. A mistaken endpoint may hold a token, and so may a name that was
//! meant for one.

use super::{Execution, Role, WorkerLink};
use crate::base::{Code, NodeName, RemoteName, is_valid_ref_name};

/// A name shares one file name with the rest of a branch's.
const MAX_NAME_BYTES: usize = 100;

/// Why a node cannot have this name or this mailbox.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum LinkError {
    /// A `--worker` is malformed. This is a mistake on the command line, and has no code.
    #[error("--worker wants `name` or `name=endpoint`, with neither half empty")]
    EmptyHalf,
    /// A worker hands out no work.
    #[error("execution.role is worker, and a worker has no links; remove the links or the role")]
    OnWorker,
    /// The name could not be a part of a branch's.
    #[error(
        "a node's name is up to {MAX_NAME_BYTES} letters, digits, `.`, `_` and `-`; it cannot start \
         with `.` or `-`, end with `.` or `.lock`, or hold `..`"
    )]
    Name,
    /// Another link has the name, perhaps in another case.
    #[error("there is already a link named {0:?}; names must differ by more than case")]
    Duplicate(NodeName),
    /// Nothing says what to sign the link's messages with.
    #[error(
        "the link {0:?} has no signing secret; name the variable that holds it in execution.secretEnv"
    )]
    NoSecret(NodeName),
    /// The endpoint breaks a rule.
    #[error("the endpoint {0}")]
    Endpoint(#[from] EndpointError),
    /// The push URL that stands in for an endpoint breaks a rule.
    #[error(
        "without an endpoint, the push URL of {remote:?} is the mailbox, and it {error}; or state an \
         endpoint"
    )]
    PushUrl {
        /// The remote, without credentials.
        remote: String,
        /// The rule.
        error: EndpointError,
    },
}

impl LinkError {
    /// The code to report it with. A mistake of usage has none.
    pub fn code(&self) -> Option<Code> {
        match self {
            Self::EmptyHalf => None,
            Self::OnWorker => Some(Code::E226),
            _ => Some(Code::E225),
        }
    }
}

/// What is wrong with the address of a mailbox.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum EndpointError {
    /// It has none of the forms.
    #[error(
        "is not an https, ssh, file or s3 URL, an absolute path or host:path; use one of those"
    )]
    Form,
    /// Anybody on the way could answer for it.
    #[error("uses http or git, which authenticate nobody; use https or ssh")]
    Unauthenticated,
    /// It has a password, or a user that may be a token.
    #[error(
        "holds credentials; leave them to git's configuration or the environment of each machine"
    )]
    Credentials,
    /// It has a `?` or a `#`, where a token may hide.
    #[error("has a query or a fragment; remove it")]
    Suffix,
    /// Git or ssh would take it for an option.
    #[error("starts with `-`, or its host or user does; remove the dash")]
    Option,
    /// Git would run a program of its choice.
    #[error("names a remote helper, as in transport::address; use a plain URL")]
    Helper,
}

/// Whether `text` can name a node.
pub(crate) fn check_node_name(text: &str) -> Result<NodeName, LinkError> {
    let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
    let is_valid = is_plain && text.len() <= MAX_NAME_BYTES && is_valid_ref_name(text);
    is_valid.then(|| text.into()).ok_or(LinkError::Name)
}

/// The scheme of `text`, in lower case, if that is a URL.
pub fn scheme_of(text: &str) -> Option<String> {
    let (scheme, _) = text.split_once("://")?;
    (scheme.starts_with(|c: char| c.is_ascii_alphabetic()) && is_scheme(scheme))
        .then(|| scheme.to_ascii_lowercase())
}

fn is_scheme(word: &str) -> bool {
    word.chars().all(|c| c.is_ascii_alphanumeric() || "+.-".contains(c))
}

/// Whether `text` can be the address of a mailbox. Which schemes have an adapter is not known here.
pub(crate) fn check_endpoint(text: &str) -> Result<(), EndpointError> {
    use EndpointError::{Credentials, Form, Helper, Suffix, Unauthenticated};

    let unless = |is_sound, error| if is_sound { Ok(()) } else { Err(error) };
    unless(!text.contains(char::is_control) && text.trim() == text, Form)?;
    unless(!text.starts_with('-'), EndpointError::Option)?;
    unless(!text.contains(['?', '#']), Suffix)?;
    if text.starts_with('/') {
        return Ok(());
    }
    let (start, rest) = text.split_once(':').ok_or(Form)?;
    unless(!(is_scheme(start) && rest.starts_with(':')), Helper)?;
    let (authority, is_ssh) = if let Some(rest) = rest.strip_prefix("//") {
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        match start {
            "file" => {
                unless(!authority.contains('@'), Credentials)?;
                return unless(matches!(authority, "" | "localhost") && !path.is_empty(), Form);
            }
            "https" | "ssh" => (authority, start == "ssh"),
            "http" | "git" => return Err(Unauthenticated),
            _ => {
                unless(!authority.contains('@'), Credentials)?;
                // Git takes a scheme in another case for the name of a remote helper.
                let is_url = scheme_of(text).is_some_and(|scheme| scheme == start);
                return unless(is_url && !rest.is_empty(), Form);
            }
        }
    } else {
        // The colons of an IPv6 address stand in brackets.
        let (authority, path) =
            if start.contains('[') { text.split_once("]:").ok_or(Form)? } else { (start, rest) };
        unless(!authority.contains('/') && !path.is_empty(), Form)?;
        // `user:password@host:path` would pass for a path on the host `user`.
        unless(path.split('/').next().is_none_or(|first| !first.contains('@')), Credentials)?;
        (authority, true)
    };
    let (user, host) = authority.rsplit_once('@').map_or((None, authority), |(u, h)| (Some(u), h));
    let is_account = |user: &str| is_ssh && !user.is_empty() && !user.contains([':', '%']);
    unless(user.is_none_or(is_account), Credentials)?;
    unless(!authority.starts_with('-') && !host.starts_with('-'), EndpointError::Option)?;
    unless(!host.is_empty() && !host.starts_with(':') && !authority.contains(' '), Form)
}

/// Whether `url`, where `remote` pushes to, can stand in for an endpoint that was left out.
pub fn check_push_url(remote: &RemoteName, url: &str) -> Result<(), LinkError> {
    // `commit.remote` may be the URL itself.
    let is_address = remote.as_str().contains([':', '@', '?', '#']);
    let remote = if is_address { "commit.remote" } else { remote.as_str() };
    // Any other scheme is that of one of git's helpers here, and not that of an adapter.
    let is_of_git = scheme_of(url).is_none_or(|it| matches!(&*it, "https" | "ssh" | "file"));
    let checked = check_endpoint(url).and(is_of_git.then_some(()).ok_or(EndpointError::Helper));
    checked.map_err(|error| LinkError::PushUrl { remote: remote.into(), error })
}

impl Execution {
    /// Adds the link that a `--worker` states as `name` or `name=endpoint`.
    pub fn add_link(&mut self, text: &str) -> Result<(), LinkError> {
        let (name, endpoint) = text.split_once('=').map_or((text, None), |(n, e)| (n, Some(e)));
        if name.is_empty() || endpoint == Some("") {
            return Err(LinkError::EmptyHalf);
        }
        if self.role == Role::Worker {
            return Err(LinkError::OnWorker);
        }
        let name = check_node_name(name)?;
        endpoint.map(check_endpoint).transpose()?;
        self.admit(WorkerLink { name, endpoint: endpoint.map(Into::into), secret_env: None })
    }

    /// Adds a link that is sound in itself, if it suits the others.
    pub(crate) fn admit(&mut self, link: WorkerLink) -> Result<(), LinkError> {
        let mut names = self.workers.iter().map(|other| &other.name);
        if let Some(other) = names.find(|it| it.as_str().eq_ignore_ascii_case(link.name.as_str())) {
            return Err(LinkError::Duplicate(other.clone()));
        }
        if link.secret_env.is_none() && self.secret_env.is_none() {
            return Err(LinkError::NoSecret(link.name));
        }
        self.workers.push(link);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::EndpointError::{Credentials, Form, Helper, Suffix, Unauthenticated};
    use super::*;

    #[test]
    fn an_endpoint_is_a_place_without_credentials() {
        for text in [
            "https://example.com:8443/acme/box.git",
            "ssh://git@example.com:22/box",
            "ssh://[::1]/box",
            "file:///srv/box",
            "/srv/my box@2",
            "git@example.com:acme/box.git",
            "git@[::1]:box",
            "example.com:/srv/box",
            "s3://bucket/some/prefix",
            "mine:///srv/box",
        ] {
            assert_eq!(check_endpoint(text), Ok(()), "{text}");
        }
        let errors: [(_, &[_]); 6] = [
            (
                Form,
                &[
                    "",
                    "box",
                    "../box",
                    "a/b:c",
                    "h:",
                    ":p",
                    "s3://",
                    "HTTPS://h/p",
                    "3://h/p",
                    "https:///p",
                    "file://box",
                ],
            ),
            (Unauthenticated, &["http://h/p", "git://h/p"]),
            (
                Credentials,
                &[
                    "https://t@h/p",
                    "https://u:p@h/p",
                    "ssh://u:p@h/p",
                    "ssh://u%3Ap@h/p",
                    "u:p@h:p",
                    "s3://key:secret@bucket/p",
                ],
            ),
            (Suffix, &["https://h/p?token=1", "h:p#x", "/box?"]),
            (EndpointError::Option, &["-h:p", "ssh://-h/p", "git@-h:p", "ssh://-u@h/p"]),
            (Helper, &["helper::address", "https::https://h/p"]),
        ];
        for (error, texts) in errors {
            for text in texts {
                assert_eq!(check_endpoint(text), Err(error), "{text}");
            }
        }
        assert_eq!([" /box", "/a\nb"].map(check_endpoint), [Err(Form); 2]);
    }

    #[test]
    fn a_name_fits_in_a_branch() {
        assert!(check_node_name("Build_1.eu-west").is_ok());
        for text in ["", "a b", "a/b", "é", "a..b", ".a", "-a", "a.", "a.lock", &"a".repeat(101)] {
            assert_eq!(check_node_name(text), Err(LinkError::Name), "{text}");
        }
    }

    #[test]
    fn a_link_on_the_command_line_keeps_the_rules_of_the_file() {
        let mut execution = Execution::default();
        assert_eq!(execution.add_link("a"), Err(LinkError::NoSecret("a".into())));
        execution.secret_env = Some("SECRET".into());
        assert_eq!(["a", "b=/box=1"].map(|text| execution.add_link(text)), [Ok(()), Ok(())]);
        for (text, error, code) in [
            ("", LinkError::EmptyHalf, None),
            ("c=", LinkError::EmptyHalf, None),
            ("=/box", LinkError::EmptyHalf, None),
            ("A=/box", LinkError::Duplicate("a".into()), Some(Code::E225)),
            ("https://t@h/p", LinkError::Name, Some(Code::E225)),
            ("c=https://t@h/p", Credentials.into(), Some(Code::E225)),
        ] {
            assert_eq!((error.code(), execution.add_link(text)), (code, Err(error)));
        }
        let endpoints: Vec<_> =
            execution.workers.iter().map(|link| link.endpoint.as_deref()).collect();
        assert_eq!(endpoints, [None, Some("/box=1")]);
        execution.role = Role::Worker;
        assert_eq!(execution.add_link("c").unwrap_err().code(), Some(Code::E226));
    }

    #[test]
    fn a_push_url_is_refused_without_being_shown() {
        let url = "https://s3cret@example.com/app";
        assert_eq!(check_push_url(&"origin".into(), "/srv/app"), Ok(()));
        for (remote, shown) in [("origin", "\"origin\""), (url, "commit.remote")] {
            let message = check_push_url(&remote.into(), url).unwrap_err().to_string();
            assert!(message.contains(shown) && !message.contains("s3cret"), "{message}");
        }
    }
}

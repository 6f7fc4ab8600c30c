//! From a URL and the `AWS_*` variables to a client.

use std::net::IpAddr;

use dispat_core::base::Environment;
use object_store::RetryConfig;
use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey, S3ConditionalPut};
use object_store::path::Path;
use reqwest::{Certificate, Url};

use crate::connection::Connector;

/// Each of these names one source of credentials, with the variables that go with it.
const SOURCES: [&[&str]; 4] = [
    &["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"],
    &["AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_ROLE_ARN"],
    &["AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"],
    &["AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"],
];

/// The values of these go into a header.
const IN_HEADERS: [&str; 5] = [
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AWS_REGION",
    "AWS_DEFAULT_REGION",
];

/// Why a bucket cannot be used. The text quotes no address and no value, since either may hold a secret.
#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    /// The URL has another form.
    #[error(
        "the address of a bucket is s3://bucket/prefix, without a user, a port or a query, and without `//`, `.` or `..` in the prefix"
    )]
    Url,
    /// This variable is no plain URL.
    #[error("{0} must be http(s)://host[:port], without a user or a password")]
    Endpoint(&'static str),
    /// This variable ends in the bucket's name, which would then stand twice in each address.
    #[error("{0} ends in the name of the bucket; leave that to the s3:// URL")]
    BucketInEndpoint(&'static str),
    /// The source and the locks would cross a network in the clear.
    #[error("{0} is plain http to another machine; use https, or set AWS_ALLOW_HTTP=true")]
    Unencrypted(&'static str),
    /// This variable holds what no header can.
    #[error("{0} holds a space, a line break or a character outside ASCII; set it anew")]
    Character(&'static str),
    /// The first variable is of no use without the second.
    #[error("{0} is set, and {1} is not; set both")]
    Incomplete(&'static str, &'static str),
    /// The credentials are in files that only AWS's own tools read.
    #[error(
        "dispat reads no AWS profile; run `eval \"$(aws configure export-credentials --format env)\"` first"
    )]
    Profile,
    /// Nothing says who this is.
    #[error("there are no credentials for S3; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")]
    NoCredentials,
    /// The file of further authorities cannot be used, for this reason.
    #[error("AWS_CA_BUNDLE must name a file of PEM certificates: {0}")]
    Authorities(String),
    /// Another variable is wrong, in these words.
    #[error("check the AWS_* variables: {0}")]
    Other(String),
}

/// What an `s3` URL names.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Location {
    pub(crate) bucket: String,
    /// It is empty, or ends in `/`.
    pub(crate) prefix: String,
}

impl Location {
    pub(crate) fn parse(url: &str) -> Result<Self, SetupError> {
        let (_, rest) = url.split_once("://").ok_or(SetupError::Url)?;
        let (bucket, prefix) = rest.split_once('/').unwrap_or((rest, ""));
        let is_bucket = bucket.starts_with(|c: char| c.is_ascii_alphanumeric())
            && bucket.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
        if !is_bucket || prefix.contains(['?', '#']) {
            return Err(SetupError::Url);
        }
        let prefix = Path::parse(prefix).map_err(|_| SetupError::Url)?.to_string();
        let prefix = if prefix.is_empty() { prefix } else { prefix + "/" };
        Ok(Self { bucket: bucket.into(), prefix })
    }
}

/// The store, if it is not AWS's.
struct Endpoint {
    is_plain: bool,
    is_local: bool,
}

pub(crate) fn client(
    location: &Location,
    environment: &Environment,
) -> Result<AmazonS3, SetupError> {
    let endpoint = endpoint(environment, &location.bucket)?;
    check_credentials(environment, endpoint.is_some())?;
    let Endpoint { is_plain, is_local } =
        endpoint.unwrap_or(Endpoint { is_plain: false, is_local: false });
    // Each part is checked against its digest, and the connection guards the rest.
    let mut builder = AmazonS3Builder::new().with_unsigned_payload(true);
    for (name, value) in environment.iter().filter(|(name, _)| name.starts_with("AWS_")) {
        // A secret that comes from a file often ends in a line break.
        match (name.to_ascii_lowercase().parse::<AmazonS3ConfigKey>(), value.trim()) {
            (Err(_), _) | (_, "") => {}
            (Ok(key), value) => builder = builder.with_config(key, value),
        }
    }
    builder
        .with_bucket_name(&location.bucket)
        .with_allow_http(is_plain)
        .with_conditional_put(S3ConditionalPut::ETagMatch)
        // The second copy of a write that has landed would be refused, and pass for a lost race.
        .with_retry(RetryConfig { max_retries: 0, ..RetryConfig::default() })
        .with_http_connector(Connector { authorities: authorities(environment)?, is_local })
        .build()
        .map_err(|error| SetupError::Other(error.to_string()))
}

fn value<'e>(environment: &'e Environment, name: &str) -> Option<&'e str> {
    environment.get(name).map(str::trim).filter(|value| !value.is_empty())
}

fn switch(environment: &Environment, name: &str) -> Option<bool> {
    value(environment, name).map(|value| value.eq_ignore_ascii_case("true") || value == "1")
}

fn endpoint(environment: &Environment, bucket: &str) -> Result<Option<Endpoint>, SetupError> {
    let names = ["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"];
    let given = names.into_iter().find_map(|name| Some((name, value(environment, name)?)));
    let Some((name, text)) = given else { return Ok(None) };
    let is_bare = |url: &Url| {
        matches!(url.scheme(), "http" | "https")
            && (url.username(), url.password(), url.query(), url.fragment())
                == ("", None, None, None)
    };
    let url = Url::parse(text).ok().filter(is_bare).ok_or(SetupError::Endpoint(name))?;
    // A store's console often shows the address in that form.
    let is_virtual = switch(environment, "AWS_VIRTUAL_HOSTED_STYLE_REQUEST") == Some(true);
    if url.path().trim_end_matches('/').rsplit('/').next() == Some(bucket) && !is_virtual {
        return Err(SetupError::BucketInEndpoint(name));
    }
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let is_local = host == "localhost" || host.parse().is_ok_and(|it: IpAddr| it.is_loopback());
    let is_plain = url.scheme() == "http";
    if is_plain && !is_local && switch(environment, "AWS_ALLOW_HTTP") != Some(true) {
        return Err(SetupError::Unencrypted(name));
    }
    Ok(Some(Endpoint { is_plain, is_local }))
}

/// Without any source in the environment, the client asks EC2's metadata service for the machine's
/// role. Those credentials are for AWS, so another store gets them only if the user says so.
fn check_credentials(environment: &Environment, has_endpoint: bool) -> Result<(), SetupError> {
    let is_garbled = |name: &&str| {
        value(environment, name).is_some_and(|it| !it.bytes().all(|byte| byte.is_ascii_graphic()))
    };
    if let Some(name) = IN_HEADERS.into_iter().find(is_garbled) {
        return Err(SetupError::Character(name));
    }
    for source in SOURCES {
        let (set, unset): (Vec<&str>, Vec<_>) =
            source.iter().partition(|name| value(environment, name).is_some());
        match (set.first(), unset.first()) {
            (Some(_), None) => return Ok(()),
            (Some(set), Some(unset)) => return Err(SetupError::Incomplete(set, unset)),
            (None, _) => {}
        }
    }
    if value(environment, "AWS_PROFILE").is_some() {
        return Err(SetupError::Profile);
    }
    if switch(environment, "AWS_EC2_METADATA_DISABLED").unwrap_or(has_endpoint) {
        return Err(SetupError::NoCredentials);
    }
    Ok(())
}

fn authorities(environment: &Environment) -> Result<Vec<Certificate>, SetupError> {
    let Some(file) = value(environment, "AWS_CA_BUNDLE") else { return Ok(Vec::new()) };
    let unusable = |error: &dyn std::fmt::Display| SetupError::Authorities(error.to_string());
    let pem = std::fs::read(file).map_err(|error| unusable(&error))?;
    match Certificate::from_pem_bundle(&pem) {
        Ok(found) if found.is_empty() => Err(unusable(&"it has none")),
        found => found.map_err(|error| unusable(&error)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEYS: [(&str, &str); 2] =
        [("AWS_ACCESS_KEY_ID", "id"), ("AWS_SECRET_ACCESS_KEY", "key\n")];

    /// Why no client is made. Making one sends nothing.
    fn refusal(variables: &[(&str, &str)]) -> Option<String> {
        let location = Location::parse("s3://bucket").unwrap();
        client(&location, &variables.iter().copied().collect()).err().map(|it| it.to_string())
    }

    #[test]
    fn a_url_names_a_bucket_and_a_folder_in_it() {
        for (url, prefix) in [
            ("s3://b.c", ""),
            ("s3://b.c/", ""),
            ("s3://b.c/x/y z", "x/y z/"),
            ("S3://b.c/x/", "x/"),
        ] {
            let expected = Location { bucket: "b.c".into(), prefix: prefix.into() };
            assert_eq!(Location::parse(url).unwrap(), expected);
        }
        for url in [
            "s3://",
            "s3:///x",
            "s3://k:s@b/x",
            "s3://b:9000",
            "s3://b/x?y",
            "s3://b/../x",
            "s3://../x",
        ] {
            assert!(Location::parse(url).is_err(), "{url}");
        }
    }

    #[test]
    fn plain_http_leaves_this_machine_only_when_it_is_allowed_to() {
        let at = |url, allow| {
            refusal(&[KEYS[0], KEYS[1], ("AWS_ENDPOINT_URL", url), ("AWS_ALLOW_HTTP", allow)])
        };
        for url in ["http://127.0.0.1:9000", "http://localhost", "http://[::1]:1/"] {
            assert_eq!(at(url, ""), None, "{url}");
        }
        assert!(at("http://localhost/bucket/", "").unwrap().contains("name of the bucket"));
        assert!(at("http://store.invalid", "false").unwrap().contains("AWS_ALLOW_HTTP"));
        assert_eq!(at("http://store.invalid", "true"), None);
        for url in ["store.invalid:9000", "https://me:hunter2@store.invalid"] {
            assert!(at(url, "").unwrap().starts_with("AWS_ENDPOINT_URL must be"), "{url}");
        }
    }

    #[test]
    fn a_machines_role_is_asked_for_only_on_aws_and_never_in_place_of_what_the_user_has_set() {
        let check = |variables: &[(&str, &str)], has_endpoint| {
            check_credentials(&variables.iter().copied().collect(), has_endpoint)
        };
        assert!(check(&[], false).is_ok());
        assert!(matches!(check(&[], true), Err(SetupError::NoCredentials)));
        assert!(check(&[("AWS_EC2_METADATA_DISABLED", "false")], true).is_ok());
        assert!(check(&[("AWS_EC2_METADATA_DISABLED", "true")], false).is_err());
        assert!(matches!(check(&[("AWS_PROFILE", "ci")], false), Err(SetupError::Profile)));
        let half = check(&[KEYS[0], ("AWS_SECRET_ACCESS_KEY", "")], false).unwrap_err();
        assert_eq!(
            half.to_string(),
            "AWS_ACCESS_KEY_ID is set, and AWS_SECRET_ACCESS_KEY is not; set both"
        );
        let broken = check(&[KEYS[0], KEYS[1], ("AWS_SESSION_TOKEN", "a\nb")], false);
        assert!(matches!(broken, Err(SetupError::Character("AWS_SESSION_TOKEN"))));
    }
}

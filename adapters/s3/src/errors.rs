//! What a failed request means, and what to do about it.
//!
//! S3 quotes the request in its errors, a session's token included. Only their code and their message
//! are passed on.

use dispat_core::ports::RemoteError;
use object_store::Error;

/// How `object_store` leads in to the status of an answer, which it gives in no other way.
const BEFORE_STATUS: &str = "status code: ";

const MAX_QUOTED_CHARS: usize = 300;

/// Whether the store itself says that there is no such object. A missing bucket is a 404 too, and so
/// is the answer of a proxy that has lost its way.
pub(crate) fn is_absent_key(error: &Error) -> bool {
    matches!(error, Error::NotFound { .. })
        && element(&error.to_string(), "Code") == Some("NoSuchKey")
}

pub(crate) fn explain(bucket: &str, error: &Error) -> RemoteError {
    let text = error.to_string();
    let Some(status) = text.split_once(BEFORE_STATUS).and_then(|(_, rest)| rest.get(..3)) else {
        if text.contains("redirect without LOCATION") {
            let why = format!("the bucket {bucket} is in another region; set AWS_REGION");
            return RemoteError::Unusable(why);
        }
        return unanswered(bucket, error);
    };
    let code = element(&text, "Code").unwrap_or_default();
    let words = [status, code, element(&text, "Message").unwrap_or_default()].join(" ");
    let said = format!("bucket {bucket}: {}", quoted(words.trim_end_matches([' ', '.'])));
    let unusable = |advice| RemoteError::Unusable(format!("{said}; {advice}"));
    let forbidden = |advice| RemoteError::Forbidden(format!("{said}; {advice}"));
    match (status, code) {
        (_, "NoSuchBucket" | "InvalidBucketName") => {
            unusable("create the bucket, or correct its name")
        }
        (_, "AuthorizationHeaderMalformed") | ("301" | "307", _) => {
            unusable("check AWS_REGION and AWS_ENDPOINT_URL")
        }
        ("501", _) => unusable(
            "the store lacks conditional writes, or a feature that an AWS_* variable asks for",
        ),
        (_, "RequestTimeTooSkewed") => forbidden("set this machine's clock"),
        (_, "AccessDenied") => forbidden(
            "allow these credentials s3:ListBucket, s3:GetObject, s3:PutObject and s3:DeleteObject",
        ),
        ("401" | "403", _) | (_, "ExpiredToken" | "InvalidToken") => {
            forbidden("check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN")
        }
        ("400" | "404" | "405", "" | "NoSuchKey") => RemoteError::Unreachable(format!(
            "{said}; check that AWS_ENDPOINT_URL is the address of the S3 API"
        )),
        _ => RemoteError::Unreachable(said),
    }
}

fn unanswered(bucket: &str, error: &Error) -> RemoteError {
    let cause = root_cause(error);
    let said = format!("bucket {bucket}: {cause}");
    if cause.contains("invalid peer certificate") {
        return RemoteError::Unusable(format!(
            "{said}; if the store has an authority of its own, name its file in AWS_CA_BUNDLE"
        ));
    }
    RemoteError::Unreachable(format!(
        "{said}; if this lasts, check the network and AWS_ENDPOINT_URL"
    ))
}

/// Why there was no answer, without the layers that have passed that on.
fn root_cause(error: &Error) -> String {
    let mut cause: &dyn std::error::Error = error;
    while let Some(deeper) = cause.source() {
        cause = deeper;
    }
    let text = cause.to_string();
    quoted(element(&text, "Message").unwrap_or(&text))
}

fn quoted(text: &str) -> String {
    text.chars().take(MAX_QUOTED_CHARS).map(|c| if c.is_control() { ' ' } else { c }).collect()
}

fn element<'t>(xml: &'t str, name: &str) -> Option<&'t str> {
    let (_, rest) = xml.split_once(&format!("<{name}>"))?;
    Some(rest.split_once('<')?.0)
}

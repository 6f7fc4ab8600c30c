//! Telling a secret by its name, and an ordinary word by its looks.

use crate::base::Version;

/// A variable with one of these in its name is taken to hold a secret.
const TELLING_WORDS: [&str; 7] =
    ["TOKEN", "SECRET", "PASSWORD", "PASSPHRASE", "API_KEY", "ACCESS_KEY", "PRIVATE_KEY"];

/// These count only as the last word of a name, which leaves out `PATH` and `SSH_AUTH_SOCK`.
const TELLING_ENDS: [&str; 2] = ["PAT", "AUTH"];

/// The last words of names that say where a secret is kept.
const PLACES: [&str; 6] = ["FILE", "PATH", "DIR", "DIRECTORY", "FOLDER", "SOCK"];

/// The last words of names that say what a secret is called. The id of a key is half a credential.
const LABELS: [&str; 3] = ["NAME", "NAMES", "NAMESPACE"];

/// dispat's own variables that have a package in their name, such as `design-tokens`.
const ABOUT_PACKAGES: [&str; 4] =
    ["DISPAT_WORKSPACE_", "DISPAT_UPDATED_", "DISPAT_RESULT_", "DISPAT_OUTPUT_SOURCE_"];

/// Tokens with dots in them, such as JWTs, are longer than this.
const LONGEST_RELATIVE_PATH: usize = 80;

/// Room for a user name and the longest of tokens.
const LONGEST_LOGIN: usize = 16 << 10;

/// Enough for `minioadmin`. Generated passwords that consist of letters alone are longer.
const LONGEST_WORD: usize = 10;
const LONGEST_NUMBER: usize = 15;
const MOST_CONSONANTS_IN_A_ROW: usize = 4;

/// Whether the variable `name` is taken to hold a secret.
pub(super) fn is_secret(name: &str, value: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let last_word = name.rsplit('_').next().unwrap_or_default();
    if ABOUT_PACKAGES.iter().any(|prefix| name.starts_with(prefix)) {
        return false;
    }
    if LABELS.contains(&last_word) || PLACES.contains(&last_word) && is_path(value) {
        return false;
    }
    TELLING_ENDS.contains(&last_word) || TELLING_WORDS.iter().any(|word| name.contains(word))
}

/// The password in what a URL has before its `@`, unless that is a placeholder or the tag of an image.
pub(super) fn password_of<'l>(login: &'l str, host: &str) -> Option<&'l str> {
    if login.len() > LONGEST_LOGIN || host.starts_with("sha256:") {
        return None;
    }
    let (_, password) = login.split_once(':')?;
    let is_placeholder = ["${", "$(", "{{"].iter().any(|start| password.starts_with(start));
    (!is_placeholder && !password.is_empty()).then_some(password)
}

/// People also put a file's contents in a variable that is named for the file.
fn is_path(value: &str) -> bool {
    let is_plain = value.chars().all(|c| c.is_alphanumeric() || "/._-~@ ".contains(c));
    let is_rooted = ["/", "./", "../", "~/"].iter().any(|start| value.starts_with(start));
    let is_relative = value.contains(['/', '.']) && value.len() <= LONGEST_RELATIVE_PATH;
    is_plain && (is_rooted || is_relative)
}

/// Whether `value` may well stand in a file by chance: it is one short word that can be pronounced, a
/// version or a round number.
pub(super) fn is_common_word(value: &str) -> bool {
    if value.len() > LONGEST_NUMBER {
        return false;
    }
    if value.bytes().all(|byte| byte.is_ascii_digit()) {
        return value.ends_with("000");
    }
    if !value.bytes().all(|byte| byte.is_ascii_alphabetic()) {
        return Version::parse(value).is_ok();
    }
    let is_in_one_case = value.bytes().skip(1).all(|byte| byte.is_ascii_lowercase())
        || value.bytes().all(|byte| byte.is_ascii_uppercase());
    let mut consonants = value.split(|c: char| "aeiouy".contains(c.to_ascii_lowercase()));
    value.len() <= LONGEST_WORD
        && is_in_one_case
        && consonants.all(|run| run.len() <= MOST_CONSONANTS_IN_A_ROW)
}

//! Writing a configuration: `dispat init` makes the first, and `dispat compute` holds it against the manifests.

pub mod compute;
pub mod detect;

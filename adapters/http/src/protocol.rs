//! What the lock server and its client agree on.

use dispat_core::base::RefName;
use serde::{Deserialize, Serialize};

/// The header by which a lock server signs its answers. Any web server can say 404, and taking that
/// for an absent ref would show a held lock as free.
pub(crate) const STORE_HEADER: &str = "dispat-store";

/// The value of [`STORE_HEADER`]: the version of the routes.
pub(crate) const PROTOCOL: &str = "1";

/// The answer to `GET /refs`.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Listing {
    pub(crate) refs: Vec<ListedRef>,
}

/// One ref of a [`Listing`].
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct ListedRef {
    pub(crate) name: RefName,
    pub(crate) document: String,
}

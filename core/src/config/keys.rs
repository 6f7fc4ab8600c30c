//! The keys of a configuration, one module for each section. Each checks what its section decides
//! alone and leaves to discovery what depends on the packages.

pub(super) mod aliases;
pub(super) mod auto_version;
pub(super) mod commit;
pub(super) mod dependencies;
pub(super) mod execution;
pub(super) mod fleet;
pub(super) mod layer;
pub(super) mod log;
pub(super) mod parser;
pub(super) mod paths;
pub(super) mod placement;
pub(super) mod records;
pub(super) mod scheduling;
pub(super) mod scripts;
pub(super) mod state;
pub(super) mod versioning;
pub(super) mod webhooks;

//! The keys of a configuration as serde types, one module for each section.
//!
//! A key is a field, and its doc comment is what editors and the manual show. Each module checks
//! what its section decides alone, and leaves to discovery what depends on the packages.

pub(super) mod aliases;
pub(super) mod auto_version;
pub(super) mod collections;
pub(super) mod commit;
pub(super) mod dependencies;
pub(super) mod execution;
pub(super) mod fleet;
pub(super) mod forge;
pub(super) mod layer;
pub(super) mod levels;
pub(super) mod log;
pub(super) mod parser;
pub(super) mod paths;
pub(super) mod placement;
pub(super) mod records;
pub(super) mod root;
pub(super) mod scheduling;
pub(super) mod scripts;
pub(super) mod state;
pub(super) mod versioning;
pub(super) mod webhooks;

/// Overwrites `target` if the configuration states a value.
pub(super) fn set<T>(target: &mut T, value: Option<T>) {
    if let Some(value) = value {
        *target = value;
    }
}

/// For a key whose 0 or empty list states nothing.
fn non_default<T: Default + PartialEq>(value: T) -> Option<T> {
    (value != T::default()).then_some(value)
}

//! Entries of `[workspace.dependencies]` and of catalogs.

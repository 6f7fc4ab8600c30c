//! Putting what the core has found into the words of the log.

pub(crate) mod check;
pub(crate) mod events;
pub(crate) mod forge;
pub(crate) mod graph;
pub(crate) mod last_lines;
pub(crate) mod lock;
pub(crate) mod manifests;
pub(crate) mod plan;
mod plan_document;
mod plan_table;
pub(crate) mod pool;
pub(crate) mod records;
pub(crate) mod refusal;
pub(crate) mod remedy;
pub(crate) mod review;
pub(crate) mod runs;
pub(crate) mod steps;
mod summary;
pub(crate) mod table;
mod worker;

pub(crate) use plan_document::PlanDocument;

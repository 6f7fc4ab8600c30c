//! Names, versions, codes and other small values and tools that know nothing of a workspace.

pub mod code;
pub mod digest;
pub mod duration;
pub mod environment;
pub mod glob;
pub mod interrupt;
pub mod mask;
pub mod name;
pub mod object_id;
pub mod panic;
pub(crate) mod path;
pub mod quote;
pub(crate) mod schedule;
pub mod suggest;
pub mod version;
pub(crate) mod watched;

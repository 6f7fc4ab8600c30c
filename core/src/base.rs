//! Names, versions, codes and other small values and tools that know nothing of a workspace.

mod code;
mod digest;
pub mod duration;
mod environment;
pub mod glob;
mod interrupt;
mod mask;
mod name;
mod object_id;
mod panic;
pub(crate) mod path;
mod quote;
mod run_id;
mod schedule;
pub mod suggest;
mod version;
mod watched;

pub use code::*;
pub use digest::*;
pub use environment::*;
pub use interrupt::*;
pub use mask::*;
pub use name::*;
pub use object_id::*;
pub use panic::*;
pub use quote::*;
pub(crate) use schedule::*;
pub use version::*;
pub(crate) use watched::*;

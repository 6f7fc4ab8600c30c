//! Everything that depends on the operating system. Linux is the one that is tested.

mod files;
mod machine;
mod process_group;
mod signals;
mod variables;

pub(crate) use files::permissions;
pub use files::{find_program, state_folder};
pub use machine::{host_name, random_id, target_name};
pub(crate) use process_group::ProcessGroup;
pub use signals::raise_on_signals;
pub use variables::{environment, set_variables};

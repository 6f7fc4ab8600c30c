//! Everything that depends on the operating system. Linux is the one that is tested.

mod family;
mod files;
mod foreground;
mod launcher;
mod machine;
mod process_group;
mod process_table;
mod session;
mod signals;
mod variables;
mod watchdog;

pub use files::worker_state_folder;
pub(crate) use files::{
    NULL_DEVICE, PATH_LIST_SEPARATOR, check_writable, find_program, is_disk_full, mode,
    open_regular, open_regular_with, path_from_bytes, permissions, state_folder, symlink,
    temporary_folder,
};
pub use foreground::Foreground;
pub use machine::{host_name, host_platform, processors, random_id, target_name};
pub(crate) use process_group::ProcessGroup;
pub(crate) use session::{Pipe, Session};
pub use signals::{raise_on_signals, was_signalled};
pub use variables::{environment, set_variables};
pub(crate) use watchdog::Watchdog;
pub use watchdog::{WatchdogProgram, serve_if_watchdog, start_watchdog};

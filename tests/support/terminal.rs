//! Running `dispat` on a pseudo-terminal.

use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;

use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};

use super::Dispat;

/// Runs `dispat` on a terminal, calls `then` once `cue` is on it, and gives all that was written.
pub(crate) fn on_terminal(dispat: Dispat, cue: &str, then: impl FnOnce()) -> String {
    let terminal = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
    grantpt(&terminal).and_then(|()| unlockpt(&terminal)).unwrap();
    let name = ptsname(&terminal, Vec::new()).unwrap();
    let screen =
        File::options().write(true).open(std::ffi::OsStr::from_bytes(name.as_bytes())).unwrap();
    let mut child = dispat.env("TERM", "xterm").into_command().stdout(screen).spawn().unwrap();
    let (mut terminal, mut then, mut written) = (File::from(terminal), Some(then), Vec::new());
    let (mut chunk, started) = ([0; 4096], std::time::Instant::now());
    // The read fails once the last writer is gone.
    while let Ok(count @ 1..) = terminal.read(&mut chunk) {
        written.extend(&chunk[..count]);
        if String::from_utf8_lossy(&written).contains(cue) || started.elapsed().as_secs() > 60 {
            then.take().into_iter().for_each(|then| then());
        }
    }
    child.wait().unwrap();
    String::from_utf8_lossy(&written).into_owned()
}

//! The signals that ask dispat to stop.

use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{io, ptr, thread};

use dispat_core::base::Interrupt;
use futures::future::select_all;
use nix::libc;
use tokio::signal::unix::{SignalKind, signal};

static WAS_SIGNALLED: AtomicBool = AtomicBool::new(false);

/// Whether one of the signals of [`raise_on_signals`] has come.
pub fn was_signalled() -> bool {
    WAS_SIGNALLED.load(Ordering::Relaxed)
}

/// Makes SIGINT, SIGTERM and SIGHUP raise `interrupt`, from the moment this returns.
///
/// The handlers stay for the life of the process, so a second signal cannot cut the recording of a
/// release short. They are served by a thread of their own, whatever the caller's is busy with.
/// Under `nohup`, SIGHUP stays ignored.
pub fn raise_on_signals(interrupt: Interrupt) -> io::Result<()> {
    let mut kinds = vec![SignalKind::interrupt(), SignalKind::terminate()];
    if !is_ignored(SignalKind::hangup()) {
        kinds.push(SignalKind::hangup());
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let mut signals = {
        let _context = runtime.enter();
        kinds.into_iter().map(signal).collect::<io::Result<Vec<_>>>()?
    };
    thread::Builder::new().name("signals".into()).spawn(move || {
        runtime.block_on(select_all(signals.iter_mut().map(|signal| Box::pin(signal.recv()))));
        WAS_SIGNALLED.store(true, Ordering::Relaxed);
        interrupt.raise();
    })?;
    Ok(())
}

#[expect(unsafe_code, reason = "neither nix nor rustix can ask for a signal's action safely")]
fn is_ignored(kind: SignalKind) -> bool {
    let mut action = MaybeUninit::<libc::sigaction>::zeroed();
    // SAFETY: with no new action the call only writes `action`, for which zeroes are valid too.
    unsafe {
        libc::sigaction(kind.as_raw_value(), ptr::null(), action.as_mut_ptr());
        action.assume_init().sa_sigaction == libc::SIG_IGN
    }
}

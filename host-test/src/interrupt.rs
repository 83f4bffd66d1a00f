//! Ctrl-C and SIGTERM, which must leave nothing half-written.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, Once, PoisonError, RwLock, RwLockReadGuard};
use std::{fs, io, process};

use crate::runtime::RUNTIME;

const INTERRUPTED: i32 = 130;

static WRITES: RwLock<()> = RwLock::new(());
static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// From now on, a signal removes the unfinished files and ends the process.
pub fn exit_on_signal() {
    static WATCHING: Once = Once::new();
    WATCHING.call_once(|| {
        // Without a handler the signal still ends the process, which is the best that is left.
        let _ = on_signal(|| {
            let _writes = WRITES.write();
            for path in UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner).iter() {
                let _ = fs::remove_file(path);
            }
            process::exit(INTERRUPTED);
        });
    });
}

/// Makes the exit wait for a short write.
pub fn postpone() -> RwLockReadGuard<'static, ()> {
    WRITES.read().unwrap_or_else(PoisonError::into_inner)
}

pub fn remove_on_exit(path: &Path) {
    UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner).push(path.to_owned());
}

/// Calls `act` at each Ctrl-C or SIGTERM, in place of ending the process.
#[cfg(unix)]
pub fn on_signal(act: impl Fn() + Send + 'static) -> io::Result<()> {
    use tokio::signal::unix::{SignalKind, signal};

    let _runtime = RUNTIME.enter();
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    std::thread::spawn(move || {
        loop {
            RUNTIME.block_on(async {
                tokio::select! { _ = interrupt.recv() => (), _ = terminate.recv() => () }
            });
            act();
        }
    });
    Ok(())
}

/// Calls `act` at each Ctrl-C, in place of ending the process.
#[cfg(not(unix))]
pub fn on_signal(act: impl Fn() + Send + 'static) -> io::Result<()> {
    std::thread::spawn(move || {
        while RUNTIME.block_on(tokio::signal::ctrl_c()).is_ok() {
            act();
        }
    });
    Ok(())
}

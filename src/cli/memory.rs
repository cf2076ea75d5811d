//! What is said when memory runs out in spite of the checks that refuse large work early.

use std::io::Write;
use std::sync::Mutex;

use super::exit::Status;
use crate::base::characters::printable;
use crate::base::room::is_trying_for_room;

/// Made ready beforehand, since nothing can be allocated then.
static ACTIVITY: Mutex<String> = Mutex::new(String::new());

/// `activity` completes "out of memory while …".
pub fn doing(activity: &str) {
    let words = format!(" while {}", printable(activity));
    if let Ok(mut current) = ACTIVITY.lock() {
        *current = words;
    }
}

/// Ends the process, unless the allocation that failed was only a trial.
#[cold]
pub fn out_of_memory(size: usize) {
    if is_trying_for_room() {
        return;
    }
    // The lock is kept, so that a second thread that runs out waits for the end.
    let activity = ACTIVITY.lock();
    let _ = writeln!(
        std::io::stderr(),
        "error: out of memory{}: a further {} MB was refused\n  = help: allow more memory, or give it fewer series, \
         a shorter span or fewer alerts (--alert)",
        activity.as_ref().map_or("", |words| words.as_str()),
        size.div_ceil(1_000_000),
    );
    std::process::exit(Status::Failure as i32);
}

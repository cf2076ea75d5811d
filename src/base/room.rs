//! Refuses work that would not fit in memory, before the allocator has to.

use std::cell::Cell;
use std::sync::Arc;

const MAX_ITEMS: usize = 20_000_000;
/// The memory assumed for a label set with its place in the operators that follow, or for a transition with its causes.
const BYTES_PER_ITEM: usize = 1000;
/// Fewer than this are not worth asking about.
const FEW_ITEMS: usize = 10_000;

thread_local! {
    static IS_TRYING: Cell<bool> = const { Cell::new(false) };
}

/// Whether an allocation that has just failed on this thread was only a trial.
#[cfg(feature = "cli")]
pub fn is_trying_for_room() -> bool {
    IS_TRYING.get()
}

/// `maker` makes at least `count` of `items`.
pub fn check_room(maker: &str, count: usize, items: &str) -> Result<(), Arc<str>> {
    let bytes = count.saturating_mul(BYTES_PER_ITEM);
    let reason = if count > MAX_ITEMS {
        format!("the limit is {MAX_ITEMS}")
    } else if count > FEW_ITEMS && !can_allocate(bytes) {
        format!("this process cannot have another {} MB to go on with", bytes / 1_000_000)
    } else {
        return Ok(());
    };
    Err(format!("{maker} makes at least {count} {items}, and {reason}; narrow the selectors or the time span").into())
}

/// Whether this process can have so much more memory, and fill it.
#[cfg(feature = "http")]
pub fn has_room_for(bytes: usize) -> bool {
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    let in_container = system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory.saturating_sub(limits.rss));
    let free = system.available_memory().min(in_container);
    // Where nothing is known, it says 0.
    (free == 0 || bytes as u64 <= free) && can_allocate(bytes)
}

/// Memory that is never touched costs nothing.
fn can_allocate(bytes: usize) -> bool {
    let mut trial = Vec::<u8>::new();
    IS_TRYING.set(true);
    let fits = trial.try_reserve_exact(bytes).is_ok();
    IS_TRYING.set(false);
    std::hint::black_box(&trial);
    fits
}

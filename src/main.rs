use std::alloc::{GlobalAlloc, Layout};

use mimalloc::MiMalloc;

/// Evaluation allocates and frees many blocks on several threads, which the system's allocator is slow at.
/// Where memory runs out, Rust would abort without a word about the cause.
struct Allocator;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

fn checked(memory: *mut u8, size: usize) -> *mut u8 {
    if memory.is_null() {
        burnlatch::cli::out_of_memory(size);
    }
    memory
}

// SAFETY: each call goes to MiMalloc as it came, and returns what that gives. `out_of_memory` does not unwind.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        checked(unsafe { MiMalloc.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        checked(unsafe { MiMalloc.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        checked(unsafe { MiMalloc.realloc(memory, layout, new_size) }, new_size)
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        unsafe { MiMalloc.dealloc(memory, layout) }
    }
}

fn main() -> std::process::ExitCode {
    burnlatch::cli::main()
}

/// Runs one level of a recursion over a tree, on a new stack segment if the current one is nearly full.
pub fn recurse<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 4 << 20, level)
}

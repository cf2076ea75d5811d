//! Lints over rule files.

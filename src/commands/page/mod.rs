//! A replay, or two side by side, as one page that needs no network. Its script draws everything from the data that is
//! written here.

// Each module imports only those above it.
mod packing;

mod charts;
mod firings;
mod incidents;
mod receivers;

mod instances;

mod data;

mod html;

mod run;

pub(crate) use data::Lead;
pub(crate) use html::page_of_text;
pub use run::{comparison_page, page};
pub(crate) use run::{page_of_comparison, page_of_replay};

//! Label sets, and the matchers that select them.

mod admitted;
mod interner;
mod matcher;
mod names;
mod pattern;
mod set;
mod shortlist;

pub(crate) use admitted::admit_nothing;
pub(crate) use interner::Interner;
pub(crate) use matcher::{MatchOp, Matcher};
pub(crate) use names::{
    ALERT_NAME, ALERT_STATE, ALERTS, ALERTS_FOR_STATE, BUCKET_BOUND, BUCKETS_ENDING, INSTANCE, JOB, LabelName,
    METRIC_NAME, Quoted, UP, is_named_as_buckets, is_named_as_counter, is_plain_label_name, is_plain_metric_name,
    name_one_histogram,
};
pub(crate) use pattern::{Anchoring, Pattern};
pub(crate) use set::LabelIndex;
pub use set::Labels;
pub(crate) use shortlist::Shortlist;

//! Staleness markers that a program printed as NaN.

use super::options::ReadOptions;
use crate::base::number::counted;
use crate::base::option_name::OptionName;
use crate::model::series::{Bookmark, Column};
use crate::model::series::{STALE, is_stale};

/// A program whose exports have NaN for a marker.
#[derive(Clone, Copy)]
pub enum Exporter {
    Promtool,
    VictoriaMetrics,
}

/// Turns the NaNs of one export into markers, and counts them for the note.
pub struct Markers {
    /// The options say what NaN means. That holds for every file, and is applied once all are read.
    is_overridden: bool,
    count: usize,
}

impl Markers {
    pub fn new(options: &ReadOptions) -> Self {
        Self { is_overridden: options.nan.is_some(), count: 0 }
    }

    pub fn is_overridden(&self) -> bool {
        self.is_overridden
    }

    #[inline]
    pub fn read(&mut self, value: f64) -> f64 {
        if !value.is_nan() || is_stale(value) || self.is_overridden {
            return value;
        }
        self.count += 1;
        STALE
    }

    pub fn read_column(&mut self, column: &mut Column, since: Bookmark) {
        if !self.is_overridden {
            self.count += column.mark_nan_stale(since);
        }
    }

    pub fn note(&self, file: &str, exporter: Exporter) -> Option<String> {
        if self.count == 0 {
            return None;
        }
        let writer = match exporter {
            Exporter::Promtool => "promtool's dumps",
            Exporter::VictoriaMetrics => "VictoriaMetrics' exports",
        };
        let markers = counted(self.count, "staleness marker");
        Some(format!(
            "{file}: read NaN as {markers}, as {writer} print them. With {}, NaN is a value.",
            OptionName::NanAsSample
        ))
    }
}

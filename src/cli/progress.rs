//! A progress bar on standard error, shown only on a terminal and only once work has taken a while.

use std::io::IsTerminal;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::memory;
use crate::base::number::counted;
use crate::model::rules::Rule;
use crate::run::engine::Watcher;

const PATIENCE: Duration = Duration::from_millis(300);
const TICKS: f64 = 1000.0;

pub struct Progress {
    activity: &'static str,
    is_on_terminal: bool,
    started: Instant,
    bar: OnceLock<ProgressBar>,
}

impl Progress {
    pub fn new(activity: &'static str) -> Self {
        Self {
            activity,
            is_on_terminal: std::io::stderr().is_terminal(),
            started: Instant::now(),
            bar: OnceLock::new(),
        }
    }

    /// `share` runs from 0 to 1. The bar is cleared when this is dropped.
    pub fn set(&self, share: f64) {
        self.show("{msg} {bar:40} {percent}%", (share * TICKS) as u64);
    }

    /// In place of `set`, for a read whose length is not known.
    pub fn set_bytes(&self, bytes: u64) {
        self.show("{msg} {decimal_bytes}", bytes);
    }

    /// In place of `set`, for a search whose length is not known.
    pub fn set_count(&self, tried: usize) {
        self.show("{msg}: {human_pos} tried", tried as u64);
    }

    fn show(&self, template: &str, position: u64) {
        if self.is_on_terminal && self.started.elapsed() > PATIENCE {
            self.bar.get_or_init(|| self.new_bar(template)).set_position(position);
        }
    }

    fn new_bar(&self, template: &str) -> ProgressBar {
        let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
        ProgressBar::new(TICKS as u64)
            .with_style(style)
            .with_message(self.activity)
            .with_finish(ProgressFinish::AndClear)
    }
}

impl Watcher for Progress {
    fn starting(&self, rules: &[&Rule]) {
        let Some(first) = rules.first() else { return };
        let others =
            if rules.len() > 1 { format!(" and {}", counted(rules.len() - 1, "more rule")) } else { String::new() };
        memory::doing(&format!("evaluating {} ({}){others}", &*first.name, first.name.location));
    }

    fn progress(&self, share: f64) {
        self.set(share);
    }
}

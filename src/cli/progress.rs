//! A progress bar on standard error, shown only on a terminal and only once work has taken a while.

use std::io::IsTerminal;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::memory;
use crate::base::progress::{Meter, Progress};

const PATIENCE: Duration = Duration::from_millis(300);
const TICKS: f64 = 1000.0;

pub const ON_TERMINAL: Progress = Progress(|activity| {
    memory::doing(activity);
    let is_on_terminal = std::io::stderr().is_terminal();
    Box::new(Bar { activity, is_on_terminal, started: Instant::now(), bar: OnceLock::new() })
});

/// It is cleared when it is dropped.
struct Bar {
    activity: &'static str,
    is_on_terminal: bool,
    started: Instant,
    bar: OnceLock<ProgressBar>,
}

impl Bar {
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

impl Meter for Bar {
    fn share(&self, share: f64) {
        self.show("{msg} {bar:40} {percent}%", (share * TICKS) as u64);
    }

    fn bytes(&self, read: u64) {
        self.show("{msg} {decimal_bytes}", read);
    }

    fn count(&self, tried: usize) {
        self.show("{msg}: {human_pos} tried", tried as u64);
    }

    fn subject(&self, subject: &str) {
        memory::doing(&format!("{} {subject}", self.activity));
    }
}

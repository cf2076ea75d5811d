//! A tuning as a page.

use super::run::Tuning;
use crate::base::diagnostic::InputError;
use crate::commands::compare::{CompareOptions, compare};
use crate::commands::page::{Lead, page_of_comparison, page_of_replay};
use crate::commands::replay::replay;
use crate::input::series::SeriesSet;
use crate::model::rules::RuleSet;

impl Tuning {
    /// One HTML page with the present rule and the best version on one timeline, or with the present rule alone if no
    /// version beats it. The arguments are those of [`tune`](crate::tune).
    pub fn page(&self, rules: &RuleSet, series: &SeriesSet) -> Result<String, InputError> {
        let text = self.to_text();
        let answer = match &self.best {
            Some(best) => {
                let changes: Vec<_> =
                    best.changes.iter().map(|it| format!("{} {} → {}", it.knob, it.from, it.to)).collect();
                let delay = format!("It detects an incident at most {} later", best.delay);
                let cost = best.delay.is_positive().then_some(delay);
                [format!("The tuned rule has {}", changes.join("; "))].into_iter().chain(cost).collect()
            }
            None => vec!["No version beats the present rule".to_owned()],
        };
        let lead = Some(Lead { title: format!("Tuning of {}", self.alert), answer, text });
        let Some(tuned) = &self.tuned_rules else {
            return page_of_replay(&replay(rules, series, &self.replay)?, rules, series, &self.replay, lead);
        };
        let options = CompareOptions { replay: self.replay.clone(), old_alertmanager: None };
        page_of_comparison(&compare(rules, tuned, series, &options)?, rules, tuned, series, &options, lead)
    }
}

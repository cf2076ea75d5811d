//! A replay's firings against its incidents.

use std::collections::BTreeSet;

use super::prepared::Prepared;
use super::report::{Note, NoteKind};
use crate::base::number::{counted, out_of};
use crate::base::option_name::OptionName;
use crate::run::engine::{Firing, History};
use crate::run::notify::as_sent;
use crate::run::score::{Incident, Judge, Subject};

impl<'a> Prepared<'a> {
    /// Whether there are incidents, and none of them can be judged.
    pub(super) fn has_only_outside_incidents(&self) -> bool {
        self.incidents.is_some_and(|all| !all.is_empty() && !all.iter().any(|incident| self.is_within_span(incident)))
    }

    fn is_within_span(&self, incident: &Incident) -> bool {
        incident.end >= self.from && incident.start <= self.to
    }

    /// Of the incidents that the replay can say something about, if it was given any.
    pub(crate) fn judge(&self) -> Option<Judge<'a>> {
        let incidents = self.incidents?.iter().filter(|it| self.is_within_span(it) && self.filter.allows(&it.labels));
        Some(Judge { incidents: incidents.collect(), grace: self.grace, from: self.from })
    }

    /// The selected instances of `histories`.
    pub(crate) fn subjects<'h>(&self, histories: impl IntoIterator<Item = &'h History>) -> Vec<Subject> {
        let mut subjects = Vec::new();
        for instance in histories.into_iter().flat_map(|history| &history.instances) {
            if !instance.stretches.is_empty() && self.filter.selects(&instance.labels) {
                let labels = as_sent(&instance.labels, &self.engine.external.labels);
                subjects.push(Subject { labels, firings: Firing::all(&instance.stretches) });
            }
        }
        subjects
    }

    /// What makes a score say less than it seems to.
    pub(crate) fn notes_on_incidents(&self, subjects: &[Subject]) -> Vec<Note> {
        let (Some(all), Some(judge)) = (self.incidents, self.judge()) else { return Vec::new() };
        let mut notes = Vec::new();
        let outside = all.iter().filter(|incident| !self.is_within_span(incident)).count();
        if outside > 0 {
            notes.push(format!("Not scored, as outside the replay: {}.", out_of(outside, all.len(), "incident")));
        }
        let unselected = all.len() - outside - judge.incidents.len();
        if unselected > 0 {
            notes.push(format!(
                "Not scored, as {} rules them out: {}.",
                OptionName::Matchers,
                out_of(unselected, all.len(), "incident")
            ));
        }
        let mut unmatched =
            judge.incidents.iter().filter(|it| !subjects.iter().any(|subject| it.matches(&subject.labels)));
        if !subjects.is_empty()
            && let Some(first) = unmatched.next()
        {
            let others = unmatched.count();
            let others = if others > 0 { format!(", nor {}", counted(others, "other")) } else { String::new() };
            let mut note =
                format!("No instance has the labels of the incident `{}` {}{others}.", first.name, first.labels);
            for (name, value) in first.labels.iter() {
                let own: BTreeSet<_> = subjects.iter().map(|subject| subject.labels.get(name)).collect();
                if let (1, Some(Some(own))) = (own.len(), own.first())
                    && *own != value
                {
                    note += &format!(
                        " Its `{name}` is {value}, and the alert's is always {own}: drop or rename that label."
                    );
                }
            }
            notes.push(note);
        }
        let names: BTreeSet<_> = judge.incidents.iter().flat_map(|it| it.labels.iter()).map(|(name, _)| name).collect();
        let idle: Vec<_> =
            names.into_iter().filter(|name| subjects.iter().all(|it| it.labels.get(name).is_none())).collect();
        if !idle.is_empty() && !subjects.is_empty() {
            notes.push(format!(
                "Labels of incidents that no alert has, and that so narrow nothing: {}.",
                idle.join(", ")
            ));
        }
        notes.into_iter().map(|message| Note::new(NoteKind::Input, message)).collect()
    }
}

//! A replay's firings against its incidents.

use std::collections::BTreeSet;

use super::prepared::Prepared;
use super::report::{Note, NoteKind};
use crate::base::labels::Shortlist;
use crate::base::number::{counted, out_of};
use crate::base::option_name::OptionName;
use crate::base::period::Period;
use crate::run::engine::{Firing, History};
use crate::run::score::{Incident, Judge, Subject};

/// Why none of the incidents that were given can be judged, if that is so.
pub fn why_none_is_judged(replay: &Prepared<'_>) -> Option<String> {
    let all = replay.incidents.filter(|all| !all.is_empty())?;
    if !all.iter().any(|incident| is_within(replay.span(), incident)) {
        return Some("no incident lies within the replay".to_owned());
    }
    judge(replay)?.incidents.is_empty().then(|| format!("{} leaves no incident to judge", OptionName::Matchers))
}

fn is_within(span: Period, incident: &Incident) -> bool {
    incident.end >= span.from && incident.start <= span.to
}

/// A judge of the incidents that lie within the span and pass the filter. `None` if no incidents were given.
pub fn judge<'a>(replay: &Prepared<'a>) -> Option<Judge<'a>> {
    let incidents =
        replay.incidents?.iter().filter(|it| is_within(replay.span(), it) && replay.filter.allows(&it.labels));
    Some(Judge { incidents: incidents.collect(), grace: replay.grace, from: replay.from })
}

/// The selected instances of `histories`.
pub fn subjects<'h>(replay: &Prepared<'_>, histories: impl IntoIterator<Item = &'h History>) -> Vec<Subject> {
    let mut subjects = Vec::new();
    for instance in histories.into_iter().flat_map(|history| &history.instances) {
        if !instance.stretches.is_empty() && replay.filter.selects(&instance.labels) {
            let labels = replay.sender.labels(&instance.labels);
            subjects.push(Subject { labels, firings: Firing::all(&instance.stretches) });
        }
    }
    subjects
}

/// What makes a score say less than it seems to.
pub fn notes_on_incidents(replay: &Prepared<'_>, subjects: &[Subject]) -> Vec<Note> {
    let (Some(all), Some(judge)) = (replay.incidents, judge(replay)) else { return Vec::new() };
    let mut notes = Vec::new();
    let outside = all.iter().filter(|incident| !is_within(replay.span(), incident)).count();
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
    let shortlist = Shortlist::<&str>::of(subjects.iter().map(|subject| subject.labels.iter()));
    let is_matched = |it: &Incident| {
        it.labels.is_empty()
            || shortlist.agreeing(it.labels.iter()).into_iter().any(|place| it.matches(&subjects[place].labels))
    };
    let mut unmatched = judge.incidents.iter().filter(|it| !is_matched(it));
    if !subjects.is_empty()
        && let Some(first) = unmatched.next()
    {
        let others = unmatched.count();
        let others = if others > 0 { format!(", nor {}", counted(others, "other")) } else { String::new() };
        let mut note = format!("No instance has the labels of the incident `{}` {}{others}.", first.name, first.labels);
        for (name, value) in first.labels.iter() {
            let own: BTreeSet<_> = subjects.iter().map(|subject| subject.labels.get(name)).collect();
            if let (1, Some(Some(own))) = (own.len(), own.first())
                && *own != value
            {
                note +=
                    &format!(" Its `{name}` is {value}, and the alert's is always {own}: drop or rename that label.");
            }
        }
        notes.push(note);
    }
    let names: BTreeSet<_> = judge.incidents.iter().flat_map(|it| it.labels.iter()).map(|(name, _)| name).collect();
    let idle: Vec<_> =
        names.into_iter().filter(|name| subjects.iter().all(|it| it.labels.get(name).is_none())).collect();
    if !idle.is_empty() && !subjects.is_empty() {
        notes.push(format!("Labels of incidents that no alert has, and that so narrow nothing: {}.", idle.join(", ")));
    }
    notes.into_iter().map(|message| Note::new(NoteKind::Input, message)).collect()
}

//! The drills that a baseline knows, so that only new harms fail.

use super::report::{Drill, DrillReport};
use crate::base::diagnostic::InputError;
use crate::base::number::counted;
use crate::base::option_name::OptionName;
use crate::commands::check::BaselineUse;
use crate::commands::check::baseline::{Baseline, Identity};
use crate::search::faults::DrillOutcome;

fn identity(drill: &Drill, outcome: DrillOutcome) -> Identity {
    Identity::new(drill.fault.name(), &drill.alert, outcome.name())
}

/// What a baseline has to know for the drill to be excused.
fn harms(drill: &Drill) -> Vec<DrillOutcome> {
    let mut harms = Vec::new();
    if drill.outcome.is_harmful() || drill.outcome == DrillOutcome::CannotTell {
        harms.push(drill.outcome);
    }
    if drill.also_fires_falsely {
        harms.push(DrillOutcome::FiresFalsely);
    }
    harms
}

/// Marks the drills that the baseline knows.
pub fn apply(usage: &BaselineUse, report: &mut DrillReport) -> Result<(), InputError> {
    let mut baseline = match usage {
        BaselineUse::Excuse(path) => Baseline::load(path)?,
        BaselineUse::Record(path) => {
            let mut baseline = Baseline::empty(path);
            for drill in &report.drills {
                baseline.add(&drill.file, harms(drill).into_iter().map(|harm| identity(drill, harm)));
            }
            report.new_baseline = Some(baseline.text());
            baseline
        }
    };
    // Rules of one name must not use up one another's entries, so those that are as they were go first.
    let mut unexcused: Vec<_> = report.drills.iter().map(harms).collect();
    for is_exact in [true, false] {
        for (drill, harms) in report.drills.iter().zip(&mut unexcused).filter(|(_, harms)| !harms.is_empty()) {
            let file = is_exact.then(|| baseline.name_of(&drill.file));
            harms.retain(|harm| {
                // An alert that has become sturdier is no news. A false firing is another kind of harm.
                let is_milder = |known: &DrillOutcome| {
                    !is_exact && known < harm && harm.is_harmful() && *harm != DrillOutcome::FiresFalsely
                };
                let mut excusing = [*harm].into_iter().chain(DrillOutcome::HARMFUL.into_iter().filter(is_milder));
                !excusing.any(|known| baseline.take_known(&identity(drill, known), file.as_deref()))
            });
        }
    }
    for (drill, left) in report.drills.iter_mut().zip(unexcused) {
        drill.is_known = left.is_empty() && !harms(drill).is_empty();
    }
    let tried: rustc_hash::FxHashSet<_> =
        report.drills.iter().map(|drill| (drill.fault.name(), drill.alert.as_str())).collect();
    let unneeded = baseline.count_left(|fault, alert| tried.contains(&(fault, alert)));
    if unneeded > 0 {
        let note = format!(
            "The baseline has {} that it no longer needs; {} drops them.",
            counted(unneeded, "finding"),
            OptionName::WriteBaseline
        );
        report.notes.push(note);
    }
    Ok(())
}

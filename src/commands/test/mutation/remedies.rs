//! The cases that would kill a rule's survivors.

use super::outcome::Remedy;
use super::suites::RanTest;
use crate::commands::test::inputs::Inputs;
use crate::commands::test::run::Setup;
use crate::model::rules::RuleId;
use crate::run::engine::Wanted;
use crate::search::cases::{self, Purpose, TestEnvironment, TestSubject};
use crate::search::mutants::Mutant;
use crate::syntax::yaml::{DocumentText, Draft, ListItem};

/// A rule as one test file has it, and a test that asks about it.
#[derive(Clone, Copy)]
pub struct Tester<'a> {
    pub ran: &'a RanTest<'a>,
    pub id: RuleId,
}

/// One more case in a test that is there is the least work, so a new test is for what remains.
pub fn remedies(tests: &[Tester<'_>], mutants: &[Mutant], mut survivors: Vec<usize>) -> Vec<Remedy> {
    let mut remedies = Vec::new();
    for test in tests.iter().filter(|it| it.ran.is_live(it.id)) {
        if !survivors.is_empty() {
            remedies.extend(more_cases(*test, mutants, &mut survivors));
        }
    }
    if let Some(Tester { ran, id }) = tests.first()
        && !survivors.is_empty()
    {
        let environment = TestEnvironment::new(&ran.suite.rules, ran.suite.file.evaluation_interval, ran.test.counting);
        let alive: Vec<_> = survivors.iter().map(|place| &mutants[*place]).collect();
        for test in cases::find_tests(&environment, *id, &alive, Purpose::Kill)
            .tests
            .into_iter()
            .filter(|test| !test.kills.is_empty())
        {
            remedies.push(Remedy {
                kills: test.kills.iter().map(|place| survivors[*place]).collect(),
                place: format!("to the `tests` of {}", ran.path),
                yaml: as_list_item(test.draft(&test.full_name())),
            });
        }
    }
    remedies
}

/// Proposes cases at times that the test runs through but does not ask about. Removes the mutants that those cases kill
/// from `survivors`.
fn more_cases(Tester { ran, id }: Tester<'_>, mutants: &[Mutant], survivors: &mut Vec<usize>) -> Vec<Remedy> {
    let RanTest { suite, test, .. } = *ran;
    let Ok(inputs) = Inputs::read(suite, test, test.last_time(), &mut Vec::new()) else { return Vec::new() };
    let resets = test.resets_from(inputs.steps.start);
    let subject = TestSubject::of(suite.rules.rule(id));
    let mut roots = subject.rules(&suite.rules);
    roots.retain(|root| ran.is_live(*root));
    let observations = |mutant: Option<&Mutant>| {
        let narrowed = suite.with_rules(suite.rules.narrowed(&roots, mutant.map(|mutant| (id, &mutant.rule))));
        let wanted = Wanted { rules: narrowed.rules.ids().collect(), ..Wanted::default() };
        subject.observations(&Setup::new(&narrowed, test, &inputs, &resets).evaluate(&wanted), inputs.steps)
    };
    let own = observations(None);
    let mut killed = Vec::new();
    for &place in survivors.iter() {
        killed.push((place, own.differences(&observations(Some(&mutants[place])))));
    }
    let mut remedies = Vec::new();
    // The step that is the first for one mutant often does for others too.
    while let Some(step) = killed.iter().filter_map(|(_, steps)| steps.first().copied()).max() {
        let kills: Vec<_> = killed.extract_if(.., |(_, steps)| steps.contains(&step)).map(|(place, _)| place).collect();
        survivors.retain(|place| !kills.contains(place));
        let options = Setup::new(suite, test, &inputs, &resets).options;
        let rules = suite.rules.narrowed(&roots, None);
        let checks = subject.checks(&rules, &inputs.series, &options, &[inputs.steps.at(step)], inputs.steps.start);
        let line = test.location.position().0;
        remedies.push(Remedy {
            kills,
            place: format!("to the `{}` of the test at {}:{line}", subject.key(), ran.path),
            yaml: checks.iter().map(|check| as_list_item(subject.draft(check))).collect(),
        });
    }
    remedies
}

fn as_list_item(draft: Draft) -> String {
    DocumentText::join(&[DocumentText::new(Draft::List(vec![ListItem::new(draft, None)]))])
}

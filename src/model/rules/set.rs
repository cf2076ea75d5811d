use rustc_hash::FxHashSet;

use super::load::load_file;
use super::loader::LoadOptions;
use super::model::{Group, Rule, RuleFile};
use super::slo::{Counting, Slo};
use crate::base::diagnostic::did_you_mean;
use crate::base::diagnostic::{Diagnostic, InputError, Source, TextError};
use crate::syntax::promql::{Expr, Feature, Features, parse};

/// The rules of one or more files, validated.
#[derive(Clone, Debug, Default)]
pub struct RuleSet {
    pub(crate) files: Vec<RuleFile>,
    /// For expressions that belong to no file.
    pub(crate) features: Features,
    /// What there is to say of the files that gave no rules.
    pub(crate) remarks: Vec<Diagnostic>,
    /// Whether these are the rules that a server has loaded, so that the user has no file of them.
    pub(crate) is_from_server: bool,
}

impl RuleSet {
    /// Reads rules from YAML text. `name` stands for the file in errors.
    pub fn parse(name: &str, yaml: &str) -> Result<Self, InputError> {
        Self::parse_with_features(name, yaml, &[])
    }

    /// The same, for rules that use experimental PromQL. A [`query`](crate::query) over them may use it too.
    pub fn parse_with_features(name: &str, yaml: &str, features: &[Feature]) -> Result<Self, InputError> {
        let options = LoadOptions { features: Features::evaluated_with(features), ..LoadOptions::default() };
        Self::from_sources([Source::of_file(name, yaml)], &options)
    }

    /// For text that burnlatch has made of a file which it loaded, perhaps in spite of unknown keys.
    pub(crate) fn parse_leniently(name: &str, yaml: &str) -> Result<Self, InputError> {
        Self::from_sources([Source::of_file(name, yaml)], &LoadOptions::lenient())
    }

    /// Fails unless some rule raises each of these alerts.
    pub(crate) fn require_alerts(&self, asked_for: &[String]) -> Result<(), InputError> {
        let names = self.alert_names();
        let Some(unknown) = asked_for.iter().find(|name| !names.contains(*name)) else { return Ok(()) };
        let guess = did_you_mean(unknown, names.iter().map(String::as_str)).map(|guess| format!("; {guess}"));
        Err(InputError::of_options(format!("no rule has the alert `{unknown}`{}", guess.unwrap_or_default())))
    }

    /// Adds the rules of `other`, to run after these.
    pub fn append(&mut self, other: Self) {
        self.files.extend(other.files);
        self.remarks.extend(other.remarks);
    }

    /// Warnings and notes on how a run of these rules differs from a server's: rules that were skipped, such as
    /// those about logs, and settings that only a server can apply.
    pub fn warnings(&self) -> Vec<Diagnostic> {
        self.files.iter().flat_map(RuleFile::caveats).chain(self.remarks.iter().cloned()).collect()
    }

    /// Loads every source, and reports the errors of all of them.
    pub(crate) fn from_sources(
        sources: impl IntoIterator<Item = Source>,
        options: &LoadOptions,
    ) -> Result<Self, InputError> {
        let mut files = Vec::new();
        let mut errors = Vec::new();
        for source in sources {
            let (file, found) = load_file(source, options);
            files.push(file);
            errors.extend(found);
        }
        if !errors.is_empty() {
            return Err(InputError(errors));
        }
        Ok(Self { files, features: options.features, ..Self::default() })
    }

    /// Whether `other` has the same rules, on the same schedule.
    pub(crate) fn runs_like(&self, other: &Self) -> bool {
        fn identity(rule: &Rule) -> impl PartialEq {
            let expressions: Vec<_> = rule.expressions().map(|it| it.as_written(Counting::Exact).to_string()).collect();
            (rule.name(), expressions, rule.label_pairs(), rule.policy())
        }
        let schedule = |group: &Group| (group.interval, group.origin, group.query_offset, group.rules.len());
        self.groups().map(schedule).eq(other.groups().map(schedule))
            && self.rules().map(identity).eq(other.rules().map(identity))
    }

    pub(crate) fn groups(&self) -> impl Iterator<Item = &Group> {
        self.files.iter().flat_map(|file| &file.groups)
    }

    /// The rules, in the order in which they run.
    pub fn rules(&self) -> impl Iterator<Item = &Rule> {
        self.groups().flat_map(|group| &group.rules)
    }

    pub(crate) fn alert_names(&self) -> FxHashSet<String> {
        self.rules().flat_map(Rule::alert_names).collect()
    }

    /// The rules, in the order in which they run, to be changed in place.
    pub fn rules_mut(&mut self) -> impl Iterator<Item = &mut Rule> {
        self.files.iter_mut().flat_map(|file| &mut file.groups).flat_map(|group| &mut group.rules)
    }

    /// Every expression, as plain PromQL.
    pub(crate) fn queries(&self) -> impl Iterator<Item = Expr> {
        self.groups().flat_map(Group::queries)
    }

    /// Parses an expression that belongs to no rule file, into plain PromQL that can be evaluated.
    pub(crate) fn parse_query(&self, text: &str, counting: Counting) -> Result<Expr, TextError> {
        let expr = parse(text)?;
        self.features.check(&expr)?;
        let slos = self.slos();
        Slo::check_calls(&expr, &slos.iter().map(|slo| &*slo.name).collect::<Vec<_>>())?;
        Ok(Slo::lower(&slos, &expr.spelled_out(), counting))
    }

    /// The SLOs of every file, for an expression that belongs to no file.
    pub(crate) fn slos(&self) -> Vec<Slo> {
        self.files.iter().flat_map(|file| file.slos.iter().cloned()).collect()
    }
}

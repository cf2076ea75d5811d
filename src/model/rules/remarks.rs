//! What a user should hear of a file that loads. Each command picks what bears on it.

use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::FxHashSet;

use super::languages::syntax_of;
use super::list::{Entry, RuleList};
use super::model::{Rule, RuleFile};
use super::schema::{GoogleScope, Owner, Schema};
use crate::base::diagnostic::{Diagnostic, Level, Origin, Span};
use crate::syntax::yaml::Node;

pub const EMPTY_PIPE: &str = "the pipe was empty: did the command before it fail?";

impl RuleFile {
    /// Whether the file was not named by the user, and has nothing to do with rules.
    pub fn is_unrelated(&self) -> bool {
        self.source.origin != Origin::Named && self.contents.lists.is_empty() && self.skipped.is_empty()
    }

    /// Whether the file has nothing but comments, as when the program that should have written it failed.
    pub fn is_blank(&self) -> bool {
        self.contents.documents.iter().all(Node::is_null)
    }

    /// Whether the file has no rules, and does not say so with `groups: []`.
    pub fn lacks_rules_by_mistake(&self) -> bool {
        let has_list = self.contents.lists.iter().any(|list| list.node.get("groups").is_some_and(Node::is_list));
        self.rule_count() == 0 && self.slos.is_empty() && !has_list
    }

    /// For a file that was named, and gives nothing. A whole chart that is piped in may rightly have no rules.
    pub fn lack_of_rules(&self) -> Option<Diagnostic> {
        let is_meant_to_have_rules = self.source.origin == Origin::Named && (!self.source.is_piped || self.is_blank());
        if !is_meant_to_have_rules || self.rule_count() > 0 || !self.slos.is_empty() {
            return None;
        }
        let warning = Diagnostic::warning(format!("no rules were read from {}", self.source.name));
        Some(if self.source.is_piped { warning.with_help(EMPTY_PIPE.to_owned()) } else { warning })
    }

    /// For the first groups that stand inside another program's YAML.
    pub fn nested_groups(&self) -> Option<Diagnostic> {
        let groups = self.contents.lists.iter().find(|list| list.is_nested)?.node.get("groups")?;
        let note = Diagnostic::note("read rule groups that are nested in other YAML, such as a Helm chart's values");
        Some(note.at(self.location(groups)).why("Prometheus does not load this file as it is"))
    }

    /// For the first document of each file, outer or embedded, whose rules Prometheus would drop.
    pub fn later_documents(&self) -> Vec<Diagnostic> {
        let is_later = |list: &RuleList| list.document() > Some(0) && list.expressions().next().is_some();
        // mimirtool and vmalert read every document, and `compile` joins them.
        let is_read_whole = |list: &RuleList| {
            let owners = [Owner::Burnlatch, Owner::Mimir, Owner::Vmalert].map(Some);
            list.document().is_some() && list.entries().iter().any(|entry| owners.contains(&entry.owner()))
        };
        let lists = &self.contents.lists;
        let mut files = FxHashSet::default();
        let mut warnings = Vec::new();
        for list in lists.iter().filter(|list| is_later(list) && files.insert(list.within)) {
            if !lists.iter().any(|other| other.within == list.within && is_read_whole(other)) {
                let message = "Prometheus loads only the first document of a file, and would never run these rules";
                let help = "move the groups into the first document, or into a file of their own".to_owned();
                warnings.push(Diagnostic::warning(message).at(self.location(&list.node)).with_help(help));
            }
        }
        warnings
    }

    pub fn need_of_compiling(&self) -> Option<Diagnostic> {
        let entry = self.contents.lists.iter().find_map(|list| list.first_extension())?;
        let message = format!("this file needs compiling before Prometheus will load it: it has `{}`", entry.name);
        let help = "deploy what `burnlatch compile` makes of it".to_owned();
        Some(Diagnostic::new(Level::Note, message).at(self.location(entry.key)).with_help(help))
    }

    /// For the first duration that is written as arithmetic. The tree has only its value, so this reads the text.
    pub fn need_of_new_server(&self) -> Option<Diagnostic> {
        static ARITHMETIC: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"\[[^\]]*([*/%^(]|[^e\]][-+])[^\]]*\]|\boffset\s*-?\(").expect("the pattern is valid")
        });
        for text in self.rules().flat_map(Rule::expressions).map(|expression| &expression.text) {
            if ARITHMETIC.is_match(text)
                && let Some(found) = ARITHMETIC.find(&syntax_of(text))
            {
                let note = Diagnostic::new(Level::Note, "arithmetic in a duration needs Prometheus 3.14");
                let help =
                    "an older server refuses the file, unless it runs with --enable-feature=promql-duration-expr";
                return Some(note.at(text.locate(Span::new(found.start(), found.end()))).with_help(help.to_owned()));
            }
        }
        None
    }

    /// For each setting by which a server gives the rules other series than those that they are run on here.
    pub fn unapplied_settings(&self) -> Vec<Diagnostic> {
        let mut notes = Vec::new();
        for list in &self.contents.lists {
            if let Some(labels) = scope_labels(list.schema) {
                let message = format!("the scope of {} is not applied", list.schema.name());
                let why = format!("Google's evaluator adds {labels} to each selector, and to each rule's labels");
                notes.push(Diagnostic::new(Level::Note, message).at(self.location(&list.node)).why(why));
            }
            for entry in list.entries().into_iter().filter(changes_what_is_read) {
                let message = format!("`{}` is not applied", entry.name);
                let why = "it is for the server that answers the queries, and may change their results";
                notes.push(Diagnostic::new(Level::Note, message).at(self.location(entry.key)).why(why));
            }
        }
        let mut seen = FxHashSet::default();
        notes.retain(|note| seen.insert(note.message.clone()));
        let help = "every rule reads all the series that it is given, so give only those that it would see";
        notes.into_iter().map(|note| note.with_help(help.to_owned())).collect()
    }

    /// For each key that some ruler has, in an object whose kind does not. Only `check` refuses these.
    pub fn keys_outside_schema(&self) -> Vec<Diagnostic> {
        let mut notes = Vec::new();
        let mut seen = FxHashSet::default();
        for list in self.contents.lists.iter().filter(|list| list.schema.is_kubernetes_object()) {
            for entry in list.entries() {
                let Some(owner) = entry.owner() else { continue };
                if list.schema.has(owner, entry.part, entry.name) || !seen.insert(entry.name) {
                    continue;
                }
                let message = format!("{} has no `{}`: Kubernetes refuses or drops it", list.schema.name(), entry.name);
                let why = match owner {
                    Owner::Prometheus | Owner::Burnlatch => "it is applied here all the same",
                    Owner::Thanos | Owner::Mimir | Owner::Vmalert => "it is not applied here either",
                };
                notes.push(Diagnostic::new(Level::Note, message).at(self.location(entry.key)).why(why));
            }
        }
        notes
    }

    /// For a run in which groups do not keep their own intervals.
    pub fn unapplied_eval_offset(&self) -> Option<Diagnostic> {
        let key = self.contents.lists.iter().flat_map(|list| list.node.items_of("groups"));
        let key = key.filter_map(|group| group.key("eval_offset")).next()?;
        let message = "`eval_offset` is not applied: in a test, every group runs at each `evaluation_interval`";
        Some(Diagnostic::new(Level::Note, message).at(self.location(key)))
    }

    /// All that bears on running its rules.
    pub fn caveats(&self) -> Vec<Diagnostic> {
        [self.skipped.clone(), self.later_documents(), self.keys_outside_schema(), self.unapplied_settings()].concat()
    }
}

fn scope_labels(schema: Schema) -> Option<&'static str> {
    match schema {
        Schema::Google(GoogleScope::Namespace) => Some("`project_id`, `location`, `cluster` and `namespace`"),
        Schema::Google(GoogleScope::Cluster) => Some("`project_id`, `location` and `cluster`"),
        Schema::Google(GoogleScope::Global) => None,
        Schema::RuleFile | Schema::PrometheusRule | Schema::VmRule | Schema::AlertingRule => None,
    }
}

fn changes_what_is_read(entry: &Entry<'_>) -> bool {
    match entry.name {
        "source_tenants" | "headers" => !entry.value.items().is_empty(),
        "tenant" => !entry.value.is_null() && entry.value.as_str() != Some(""),
        "params" => entry.value.entries().iter().any(|(name, _)| name.as_str() != Some("nocache")),
        _ => false,
    }
}

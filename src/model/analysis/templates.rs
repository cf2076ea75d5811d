//! What a label or an annotation uses, read from its parsed template.

use super::answer::Answer;
use crate::base::diagnostic::Span;
use crate::base::labels::Labels;
use crate::model::rules::Field;
use crate::syntax::promql::{self, Expr};
use crate::syntax::template::{Control, Function, Item, Operand, Pipeline, Term, Value};

#[derive(Debug, Default)]
pub struct TemplateUses<'a> {
    /// Each `$labels.name`, in any of its spellings.
    pub labels: Vec<LabelUse<'a>>,
    /// Each `$value`.
    pub values: Vec<ValueUse>,
    /// `$labels` is handed on whole.
    takes_all_labels: bool,
    /// `.` or `$` is handed on whole.
    takes_everything: bool,
    reads_time: bool,
    /// The text of each `query`, where that is a literal.
    queries: Vec<Option<&'a str>>,
}

#[derive(Debug)]
pub struct LabelUse<'a> {
    pub name: &'a str,
    pub span: Span,
    pub purpose: Purpose,
}

#[derive(Debug)]
pub struct ValueUse {
    pub span: Span,
    pub purpose: Purpose,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// The value is printed, whatever the element is.
    AlwaysPrinted,
    /// The value only chooses a branch.
    Tested,
    Other,
}

/// Whether `.` and `$` stand for the element. Where they do not, what they hold was counted where it came from.
#[derive(Clone, Copy)]
pub(super) struct Bindings {
    pub dot: bool,
    pub dollar: bool,
}

impl<'a> TemplateUses<'a> {
    pub fn of(field: &'a Field) -> Self {
        let mut uses = Self::default();
        if let Some(template) = &field.template {
            uses.items(template.body(), Bindings { dot: true, dollar: true }, Purpose::AlwaysPrinted);
            for items in template.definitions() {
                uses.items(items, Bindings { dot: false, dollar: false }, Purpose::Other);
            }
        }
        uses
    }

    pub fn reads_label(&self, name: &str) -> Answer {
        if self.labels.iter().any(|label| label.name == name) {
            Answer::Yes
        } else if self.takes_all_labels || self.takes_everything {
            Answer::CannotTell
        } else {
            Answer::No
        }
    }

    pub fn reads_value(&self) -> Answer {
        if !self.values.is_empty() {
            Answer::Yes
        } else if self.takes_everything {
            Answer::CannotTell
        } else {
            Answer::No
        }
    }

    pub fn reads_time(&self) -> Answer {
        self.reads_time.into()
    }

    pub fn runs_query(&self) -> Answer {
        (!self.queries.is_empty()).into()
    }

    /// Whether one element can give another text at another step.
    pub fn changes_between_steps(&self) -> Answer {
        self.reads_value().or(self.reads_time()).or(self.runs_query())
    }

    /// The queries that it runs, or `None` if it puts one together as it goes. One that is invalid reads nothing.
    pub fn queries(&self) -> Option<Vec<Expr>> {
        let texts: Vec<&str> = self.queries.iter().copied().collect::<Option<_>>()?;
        Some(texts.into_iter().filter_map(|text| promql::parse(text).ok()).collect())
    }

    fn items(&mut self, items: &'a [Item], bindings: Bindings, purpose: Purpose) {
        for item in items {
            match item {
                Item::Print(pipeline) => self.pipeline(pipeline, bindings, purpose),
                Item::Include(_, Some(pipeline)) => self.pipeline(pipeline, bindings, Purpose::Other),
                Item::Branch { control, pipeline, body, otherwise } => {
                    let (head, inside) = match control {
                        Control::If => (Purpose::Tested, bindings),
                        Control::With | Control::Range => (Purpose::Other, Bindings { dot: false, ..bindings }),
                    };
                    self.pipeline(pipeline, bindings, head);
                    self.items(body, inside, Purpose::Other);
                    self.items(otherwise, bindings, Purpose::Other);
                }
                Item::Text(_) | Item::Include(_, None) | Item::Break | Item::Continue => {}
            }
        }
    }

    fn pipeline(&mut self, pipeline: &'a Pipeline, bindings: Bindings, purpose: Purpose) {
        let mut piped_text = None;
        for command in &pipeline.commands {
            match (&command[0].term, &command[1..]) {
                (Term::Function(Function::Query), []) => self.queries.push(piped_text),
                (Term::Function(Function::Query), [argument]) if literal(argument).is_some() => {
                    self.queries.push(literal(argument));
                }
                (Term::Function(Function::Index), [whole, key])
                    if data_path(whole, bindings) == Some(vec!["Labels"]) =>
                {
                    match literal(key) {
                        Some(name) => self.labels.push(LabelUse { name, span: key.span, purpose: Purpose::Other }),
                        None => self.operands(command, bindings, Purpose::Other),
                    }
                }
                // These give one of their arguments, so a label that is missing may be provided for.
                (Term::Function(Function::Or | Function::And), _) if purpose == Purpose::AlwaysPrinted => {
                    self.operands(command, bindings, Purpose::Other);
                }
                _ => self.operands(command, bindings, purpose),
            }
            piped_text = literal(&command[0]);
        }
    }

    fn operands(&mut self, operands: &'a [Operand], bindings: Bindings, purpose: Purpose) {
        for operand in operands {
            match &operand.term {
                Term::Function(Function::Query) => self.queries.push(None),
                Term::Function(Function::Now) => self.reads_time = true,
                Term::Nested(pipeline) if purpose == Purpose::Tested => self.pipeline(pipeline, bindings, purpose),
                Term::Nested(pipeline) => self.pipeline(pipeline, bindings, Purpose::Other),
                Term::Function(_) | Term::Literal(_) => {}
                Term::Dot | Term::Variable(_) => match data_path(operand, bindings).as_deref() {
                    Some([]) => self.takes_everything = true,
                    Some(["Labels"]) => self.takes_all_labels = true,
                    Some(["Labels", name, ..]) => self.labels.push(LabelUse { name, span: operand.span, purpose }),
                    Some(["Value", ..]) => self.values.push(ValueUse { span: operand.span, purpose }),
                    Some(_) | None => {}
                },
            }
        }
    }
}

pub(super) fn literal(operand: &Operand) -> Option<&str> {
    match &operand.term {
        Term::Literal(Value::Text(text)) => Some(text),
        _ => None,
    }
}

/// The fields that an operand takes from the element's data: `$labels.job` is `Labels`, `job`.
pub(super) fn data_path(operand: &Operand, bindings: Bindings) -> Option<Vec<&str>> {
    let mut path = match &operand.term {
        Term::Dot if bindings.dot => Vec::new(),
        Term::Variable(name) if name == "$" && bindings.dollar => Vec::new(),
        Term::Variable(name) if name == "$labels" => vec!["Labels"],
        Term::Variable(name) if name == "$value" => vec!["Value"],
        _ => return None,
    };
    path.extend(operand.fields.iter().map(String::as_str));
    Some(path)
}

/// The text of a field that has no template.
pub fn fixed_text(field: &Field) -> Option<&str> {
    match field.template {
        None => Some(&field.text),
        Some(_) => None,
    }
}

/// The labels that are plain text rather than templates.
pub fn fixed_labels(labels: &[Field]) -> Labels {
    labels.iter().filter_map(|label| Some((&*label.name, fixed_text(label)?))).collect()
}

/// A template that is text around one `{{ $labels.source }}`.
#[derive(Clone, Copy)]
pub struct CopiedLabel<'a> {
    pub source: &'a str,
    pub prefix: &'a str,
    pub suffix: &'a str,
}

impl<'a> CopiedLabel<'a> {
    pub fn of(field: &'a Field) -> Option<Self> {
        let (prefix, pipeline, suffix) = match field.template.as_ref()?.body() {
            [Item::Print(pipeline)] => ("", pipeline, ""),
            [Item::Text(prefix), Item::Print(pipeline)] => (prefix.as_str(), pipeline, ""),
            [Item::Print(pipeline), Item::Text(suffix)] => ("", pipeline, suffix.as_str()),
            [Item::Text(prefix), Item::Print(pipeline), Item::Text(suffix)] => (&**prefix, pipeline, &**suffix),
            _ => return None,
        };
        let ([], [command]) = (&pipeline.variables[..], &pipeline.commands[..]) else { return None };
        let [operand] = &command[..] else { return None };
        match data_path(operand, Bindings { dot: true, dollar: true })?[..] {
            ["Labels", source] => Some(Self { source, prefix, suffix }),
            _ => None,
        }
    }

    /// Whether the template adds no text to the copied label.
    pub fn is_bare(&self) -> bool {
        self.prefix.is_empty() && self.suffix.is_empty()
    }

    /// Whether the two can never give the same text.
    pub fn excludes(&self, other: &Self) -> bool {
        let prefixes_agree = self.prefix.starts_with(other.prefix) || other.prefix.starts_with(self.prefix);
        let suffixes_agree = self.suffix.ends_with(other.suffix) || other.suffix.ends_with(self.suffix);
        !prefixes_agree || !suffixes_agree
    }

    pub fn can_give(&self, value: &str) -> bool {
        value.strip_prefix(self.prefix).is_some_and(|rest| rest.ends_with(self.suffix))
    }
}

#[cfg(test)]
mod tests {
    use super::{Answer, CopiedLabel, Purpose, TemplateUses};
    use crate::base::diagnostic::Source;
    use crate::model::rules::{Field, LoadOptions, load_file};

    fn label(template: &str) -> Field {
        let rule = serde_json::json!({"alert": "A", "expr": "up", "labels": {"it": template}});
        let text = format!("groups: [{{name: g, rules: [{rule}]}}]");
        let (file, errors) = load_file(Source::new("rules.yaml", text), &LoadOptions::default());
        assert!(errors.is_empty(), "{errors:?}");
        file.groups[0].rules[0].labels[0].clone()
    }

    #[test]
    fn a_label_is_read_in_any_of_its_spellings() {
        for (template, expected) in [
            ("{{ $labels.job }}", Answer::Yes),
            ("{{ .Labels.job }}", Answer::Yes),
            (r#"{{ index $labels "job" }}"#, Answer::Yes),
            ("{{ with $value }}{{ $.Labels.job }}{{ end }}", Answer::Yes),
            (r#"{{ if eq (toUpper $labels.job) "A" }}a{{ end }}"#, Answer::Yes),
            ("{{ $labels }}", Answer::CannotTell),
            ("{{ $all := $labels }}{{ $all.job }}", Answer::CannotTell),
            ("{{ with .Labels }}{{ .job }}{{ end }}", Answer::CannotTell),
            ("{{ index $labels $labels.key }}", Answer::CannotTell),
            (r#"{{ define "t" }}{{ .Labels.job }}{{ end }}{{ template "t" . }}"#, Answer::CannotTell),
            ("$labels.job {{ $labels.job_name }} {{/* $labels.job */}}", Answer::No),
            (r#"{{ range query "up" }}{{ .Labels.job }}{{ end }}"#, Answer::No),
        ] {
            assert_eq!(TemplateUses::of(&label(template)).reads_label("job"), expected, "{template}");
        }
    }

    #[test]
    fn only_the_value_the_time_and_queries_change_between_steps() {
        for (template, expected) in [
            ("{{ $value }}", Answer::Yes),
            ("{{ .Value | humanize }}", Answer::Yes),
            ("{{ now }}", Answer::Yes),
            (r#"{{ query "up" | first | value }}"#, Answer::Yes),
            ("{{ . }}", Answer::CannotTell),
            (r#"unknown query now $value {{ $labels.snow }} {{ "now" }}"#, Answer::No),
            ("{{ $externalLabels.cluster }}", Answer::No),
        ] {
            assert_eq!(TemplateUses::of(&label(template)).changes_between_steps(), expected, "{template}");
        }
    }

    #[test]
    fn a_query_is_known_only_where_it_is_written_out() {
        let queries = |template| {
            let queries = TemplateUses::of(&label(template)).queries()?;
            Some(queries.iter().map(ToString::to_string).collect::<Vec<_>>().join("; "))
        };
        assert_eq!(queries(r#"{{ query "a" }}{{ with "sum(b)" | query }}x{{ end }}"#).as_deref(), Some("a; sum(b)"));
        assert_eq!(queries(r#"{{ query "a +" }}"#).as_deref(), Some(""));
        assert_eq!(queries(r#"{{ printf "a{job=%q}" $labels.job | query }}"#), None);
        assert_eq!(queries(r#"{{ "a" | printf "sum(%s)" | query }}"#), None);
        assert_eq!(queries("{{ query $labels.metric }}"), None);
    }

    #[test]
    fn a_use_says_whether_it_is_always_printed() {
        let field = label(r#"{{ $labels.a }}{{ if $labels.b }}{{ $labels.c }}{{ end }}{{ or $labels.d "none" }}"#);
        let purposes: Vec<_> = TemplateUses::of(&field).labels.iter().map(|label| label.purpose).collect();
        assert_eq!(purposes, [Purpose::AlwaysPrinted, Purpose::Tested, Purpose::Other, Purpose::Other]);
    }

    #[test]
    fn a_copy_is_one_label_with_nothing_but_text_around_it() {
        let field = label("in-{{ .Labels.zone }}.eu");
        let copy = CopiedLabel::of(&field).unwrap();
        assert_eq!([copy.prefix, copy.source, copy.suffix], ["in-", "zone", ".eu"]);
        for template in
            ["zone", "{{ $labels.zone | toUpper }}", "{{ $labels.a }}{{ $labels.b }}", "{{ $a := $labels.a }}"]
        {
            assert!(CopiedLabel::of(&label(template)).is_none(), "{template}");
        }
    }
}

//! Finds the lists of rules in a file, and says which rules it leaves unread.

use std::sync::Arc;

use index_vec::IndexVec;

use super::documents::{
    DocumentKind, Generator, is_grafana_file, is_list_of_groups, is_list_of_slos, is_rule, looks_like_rules,
};
use super::languages::{LogLanguage, log_language_of};
use super::list::{EmbeddedFile, EmbeddedId, RuleList};
use super::schema::{Schema, Strictness};
use crate::base::diagnostic::{Diagnostic, Location, Origin, Source, Span};
use crate::syntax::yaml::{self, Kind, Node, Path, Reader, UnknownFields};

const GRAFANA: &str = "Grafana's own alert rules";

#[derive(Clone, Debug, Default)]
pub struct Contents {
    pub documents: Vec<Node>,
    pub embedded: IndexVec<EmbeddedId, EmbeddedFile>,
    pub lists: Vec<Arc<RuleList>>,
}

impl Contents {
    /// Also returns errors, and a note for each set of rules that is skipped.
    pub fn read(source: &Arc<Source>, strictness: Strictness) -> (Self, Vec<Diagnostic>) {
        let documents = match yaml::parse(source) {
            Ok(documents) => documents,
            Err(error) => return (Self::default(), vec![error]),
        };
        let mut search = Search {
            source,
            strictness,
            contents: Self::default(),
            diagnostics: Vec::new(),
            public_parts: Vec::new(),
            first_stray_rule: None,
        };
        for (index, document) in documents.iter().enumerate() {
            search.document(document, Path::default().item(index), source.origin);
            search.note_stray_rules();
        }
        source.set_public_parts(search.public_parts);
        (Self { documents, ..search.contents }, search.diagnostics)
    }
}

pub fn skipped(what: &str, location: Location) -> Diagnostic {
    Diagnostic::note(format!("skipped {what}")).at(location)
}

/// Whether quoted text is neither a script nor a template, so that it is a mistake if it is not YAML.
fn is_plain_rule_file(text: &str) -> bool {
    text.starts_with("groups:") && !text.lines().any(|line| line.trim_start().starts_with(['{', '<', '$']))
}

/// Where a file that is quoted within another one stands.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Quoted {
    InConfigMap,
    /// The text may just as well be a script, or an example in a description.
    Elsewhere,
}

struct Search<'a> {
    source: &'a Arc<Source>,
    strictness: Strictness,
    contents: Contents,
    diagnostics: Vec<Diagnostic>,
    /// The parts that are known to be rules.
    public_parts: Vec<Span>,
    /// A rule of the present document that is in no group.
    first_stray_rule: Option<Location>,
}

impl Search<'_> {
    fn document(&mut self, document: &Node, path: Path, origin: Origin) {
        match (DocumentKind::of(document), origin) {
            (DocumentKind::Empty, _) => {}
            // Whoever names a file means it as a rule file, and is told why it is none.
            (DocumentKind::Plain, _)
            | (DocumentKind::MisspeltGroups, Origin::Named | Origin::Listed)
            | (DocumentKind::BareGroups, Origin::Named) => {
                self.add(RuleList::new(document, Schema::RuleFile, path), origin);
            }
            (DocumentKind::MisspeltGroups, Origin::Found) => self.warn_of_misspelt_groups(document),
            (DocumentKind::BareGroups, _) => self.warn_of_bare_groups(document),
            (DocumentKind::RuleObject(schema), _) => match document.get("spec") {
                Some(spec) => self.add(RuleList::new(spec, schema, path.key("spec")), origin),
                None => self.find_stray_rule(document),
            },
            (DocumentKind::ConfigMap, _) => self.config_map(document, &path),
            (DocumentKind::List, _) => {
                for (index, item) in document.items_of("items").iter().enumerate() {
                    self.document(item, path.key("items").item(index), origin);
                }
            }
            (DocumentKind::GrafanaFile, Origin::Named) => {
                let error = Diagnostic::error(format!("these are {GRAFANA}, which burnlatch does not read"));
                self.diagnostics.push(error.at(self.location(document)));
            }
            (DocumentKind::GrafanaFile | DocumentKind::GrafanaObject, _) => {
                self.skip(GRAFANA, document);
            }
            (DocumentKind::LokiObject, _) => self.skip(LogLanguage::LogQl.rules(), document),
            (DocumentKind::SloSpec(generator), _) => self.slo_spec(generator, document, origin),
            (DocumentKind::MisspeltObject, _) => {
                let location =
                    Location { source: self.source.clone(), span: document.get("kind").unwrap_or(document).span };
                let error = Diagnostic::error("Kubernetes knows no such kind; did you mean `PrometheusRule`?");
                self.diagnostics.push(error.at(location));
                self.within(document, &path);
            }
            (DocumentKind::Unrelated, Origin::Named) => self.named_document(document, path),
            (DocumentKind::OtherObject | DocumentKind::Unrelated, _) => self.within(document, &path),
        }
    }

    /// Reads a document of a file that the user named. A document that wraps no rule groups is read as a rule file, so
    /// that the errors say why it is not one.
    fn named_document(&mut self, document: &Node, path: Path) {
        let lists_before = self.contents.lists.len();
        // promtool refuses whatever stands around the groups.
        if self.strictness != Strictness::Promtool {
            self.within(document, &path);
        }
        if self.contents.lists.len() == lists_before {
            self.first_stray_rule = None;
            self.contents.lists.push(Arc::new(RuleList::new(document, Schema::RuleFile, path)));
        }
    }

    /// Looks for groups, objects and quoted rule files at any depth below `node`, as in a Helm chart's values.
    fn within(&mut self, node: &Node, path: &Path) {
        if is_rule(node) {
            return self.find_stray_rule(node);
        }
        let has_groups = node.entries().iter().any(|(_, value)| is_list_of_groups(value));
        if !has_groups && node.get("slos").is_some_and(is_list_of_slos) {
            self.add_nested_slos(node, path);
        }
        for (index, item) in node.items().iter().enumerate() {
            self.nested(item, path.item(index));
        }
        for (index, (key, value)) in node.entries().iter().enumerate() {
            let is_groups = key.as_str() == Some("groups");
            if is_groups && is_grafana_file(node) {
                self.skip(GRAFANA, node);
            } else if is_list_of_groups(value) || (is_groups && value.find(&is_rule).is_some()) {
                self.add_nested(node, index, path);
            } else if key.as_str() != Some("metadata") {
                self.nested(value, path.value(index));
            }
        }
    }

    fn nested(&mut self, node: &Node, path: Path) {
        if let Some(text) = node.as_str() {
            if text.contains('\n') && looks_like_rules(text) {
                self.embedded_file(node, path, Quoted::Elsewhere);
            }
        } else if node.get("kind").is_some() {
            self.document(node, path, Origin::Found);
        } else {
            self.within(node, &path);
        }
    }

    /// Adds the groups that are the value of one entry of `mapping`. Its other entries are another program's.
    fn add_nested(&mut self, mapping: &Node, entry: usize, path: &Path) {
        let groups = &mapping.entries()[entry].1;
        // An alias repeats the groups that its anchor has.
        if self.contents.lists.iter().any(|list| list.node.get("groups").is_some_and(|it| it.span == groups.span)) {
            return;
        }
        let mut entries = vec![(Node::scalar("groups"), groups.clone())];
        entries.extend(mapping.entries().iter().filter(|(key, _)| key.as_str() == Some("slos")).cloned());
        let node = mapping.with_kind(Kind::Mapping(entries.into()));
        let list = RuleList::new(&node, Schema::RuleFile, path.clone());
        self.add(RuleList { groups_path: path.value(entry), is_nested: true, ..list }, Origin::Found);
    }

    /// Adds the SLOs of a mapping that has no groups. `compile` writes theirs under `groups`.
    fn add_nested_slos(&mut self, mapping: &Node, path: &Path) {
        let own = mapping.entries().iter().filter(|(key, _)| matches!(key.as_str(), Some("slos" | "groups")));
        let node = mapping.with_kind(Kind::Mapping(own.cloned().collect()));
        self.add(RuleList { is_nested: true, ..RuleList::new(&node, Schema::RuleFile, path.clone()) }, Origin::Found);
    }

    fn add(&mut self, list: RuleList, origin: Origin) {
        self.public_parts.extend(["groups", "slos"].iter().filter_map(|key| Some(list.node.get(key)?.span)));
        if origin != Origin::Named
            && let Some(language) = log_language_of(list.expressions())
        {
            self.skip(language.rules(), &list.node);
        } else {
            self.contents.lists.push(Arc::new(list));
        }
    }

    fn config_map(&mut self, object: &Node, path: &Path) {
        let values = object.get("data").map_or(&[][..], Node::entries);
        for (index, (_, value)) in values.iter().enumerate() {
            // Most values are not YAML, and some, such as dashboards, are large.
            if value.as_str().is_some_and(|text| ["groups", "slos", "expr:"].iter().any(|word| text.contains(word))) {
                self.embedded_file(value, path.key("data").value(index), Quoted::InConfigMap);
            }
        }
    }

    /// Looks for rules in a string value. As with a file found in a directory, nobody has said that it is a rule file.
    fn embedded_file(&mut self, value: &Node, path: Path, quoted: Quoted) {
        let Some(text) = Reader::new(self.source, UnknownFields::Refuse).text(value) else { return };
        let embedding = Arc::new(text.as_embedding());
        let documents = match yaml::parse_embedded(&embedding) {
            Ok(documents) => documents,
            Err(_) if !looks_like_rules(&text) => return,
            Err(error) if quoted == Quoted::InConfigMap || is_plain_rule_file(&text) => {
                return self.diagnostics.push(error);
            }
            Err(_) => return self.skip("text that looks like rules, but is not YAML", value),
        };
        let id = self.contents.embedded.next_idx();
        let lists_before = self.contents.lists.len();
        for (index, document) in documents.iter().enumerate() {
            match DocumentKind::of(document) {
                DocumentKind::Plain | DocumentKind::MisspeltGroups => {
                    let list = RuleList::new(document, Schema::RuleFile, Path::default().item(index));
                    self.add(RuleList { within: Some(id), ..list }, Origin::Found);
                }
                DocumentKind::GrafanaFile => self.skip(GRAFANA, document),
                DocumentKind::BareGroups if quoted == Quoted::InConfigMap => self.warn_of_bare_groups(document),
                _ => self.find_stray_rule(document),
            }
        }
        if self.contents.lists.len() > lists_before {
            self.contents.embedded.push(EmbeddedFile { embedding, documents, path });
        }
    }

    /// An object may be one of many in a chart, but a file that is nothing else was named by mistake.
    fn slo_spec(&mut self, generator: Generator, document: &Node, origin: Origin) {
        let what = format!("a {} specification, which has no rules until they are generated", generator.name());
        let diagnostic = if origin == Origin::Named && document.get("kind").is_none() {
            Diagnostic::error(format!("this is {what}")).at(self.location(document))
        } else {
            skipped(&what, self.location(document))
        };
        self.diagnostics.push(diagnostic.with_help(generator.advice(&self.source.name)));
    }

    fn warn_of_misspelt_groups(&mut self, document: &Node) {
        let warning = Diagnostic::warning("skipped rules whose first key is not `groups`");
        self.diagnostics.push(warning.at(self.location(document)).with_help("did you mean `groups`?".to_owned()));
    }

    fn warn_of_bare_groups(&mut self, document: &Node) {
        let warning = Diagnostic::warning("skipped groups of rules that have no `groups:` above them");
        self.diagnostics.push(warning.at(self.location(document)).with_help("add that line".to_owned()));
    }

    fn find_stray_rule(&mut self, node: &Node) {
        if self.first_stray_rule.is_none() {
            self.first_stray_rule = node.find(&is_rule).map(|rule| self.location(rule));
        }
    }

    fn note_stray_rules(&mut self) {
        if let Some(location) = self.first_stray_rule.take() {
            let note = skipped("rules that are in no rule file or known kind of object", location);
            self.diagnostics.push(note.with_help("render or extract them, and read the result".to_owned()));
        }
    }

    fn skip(&mut self, what: &str, node: &Node) {
        self.diagnostics.push(skipped(what, self.location(node)));
    }

    fn location(&self, node: &Node) -> Location {
        Location { source: self.source.clone(), span: node.head() }
    }
}

//! Finds the lists of rules in a file, and says which rules it leaves unread.

use std::sync::Arc;

use index_vec::IndexVec;

use super::documents::{DocumentKind, first_rule_in, looks_like_rules};
use super::languages::{LogLanguage, log_language_of};
use super::list::{EmbeddedFile, EmbeddedId, RuleList};
use super::schema::Schema;
use crate::base::diagnostic::{Diagnostic, Level, Location, Origin, Source};
use crate::syntax::yaml::{self, Node, Path, Reader, UnknownFields};

const GRAFANA: &str = "Grafana's own alert rules";

#[derive(Clone, Debug, Default)]
pub struct Contents {
    pub documents: Vec<Node>,
    pub embedded: IndexVec<EmbeddedId, EmbeddedFile>,
    pub lists: Vec<Arc<RuleList>>,
}

impl Contents {
    /// With errors, and with a note for each set of rules that is skipped.
    pub fn read(source: &Arc<Source>) -> (Self, Vec<Diagnostic>) {
        let documents = match yaml::parse(source) {
            Ok(documents) => documents,
            Err(_) if source.origin == Origin::Found && !looks_like_rules(&source.text) => Vec::new(),
            Err(error) => return (Self::default(), vec![error]),
        };
        let mut search = Search { source, contents: Self::default(), diagnostics: Vec::new() };
        search.among(&documents, &Path::default());
        (Self { documents, ..search.contents }, search.diagnostics)
    }
}

pub fn skipped(what: &str, location: Location) -> Diagnostic {
    Diagnostic::new(Level::Note, format!("skipped {what}")).at(location)
}

struct Search<'a> {
    source: &'a Arc<Source>,
    contents: Contents,
    diagnostics: Vec<Diagnostic>,
}

impl Search<'_> {
    fn among(&mut self, documents: &[Node], parent: &Path) {
        for (index, document) in documents.iter().enumerate() {
            let path = parent.item(index);
            match (DocumentKind::of(document), self.source.origin) {
                (DocumentKind::Empty, _) => {}
                // Whoever names a file means it as a rule file, and is told why it is none.
                (DocumentKind::Plain, _) | (DocumentKind::BareGroups | DocumentKind::Unrelated, Origin::Named) => {
                    let list = RuleList { node: document.clone(), schema: Schema::RuleFile, within: None, path };
                    self.add(list, self.source.origin);
                }
                (DocumentKind::RuleObject(schema), _) => match document.get("spec") {
                    Some(spec) => {
                        let list = RuleList { node: spec.clone(), schema, within: None, path: path.key("spec") };
                        self.add(list, self.source.origin);
                    }
                    None => self.note_stray_rules(document),
                },
                (DocumentKind::ConfigMap, _) => self.config_map(document, &path),
                (DocumentKind::List, _) => self.among(document.items_of("items"), &path.key("items")),
                (DocumentKind::GrafanaFile, Origin::Named) => {
                    let error = Diagnostic::error(format!("these are {GRAFANA}, which burnlatch does not read"));
                    self.diagnostics.push(error.at(self.location(document)));
                }
                (DocumentKind::GrafanaFile, Origin::Found) | (DocumentKind::GrafanaObject, _) => {
                    self.skip(GRAFANA, document);
                }
                (DocumentKind::BareGroups, Origin::Found) => self.warn_of_bare_groups(document),
                (DocumentKind::LokiObject, _) => self.skip(LogLanguage::LogQl.rules(), document),
                (DocumentKind::OtherObject, _) | (DocumentKind::Unrelated, Origin::Found) => {
                    self.note_stray_rules(document);
                }
            }
        }
    }

    fn add(&mut self, list: RuleList, origin: Origin) {
        if origin == Origin::Found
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
            if value.as_str().is_some_and(|text| text.contains("groups") || text.contains("expr:")) {
                self.embedded_file(value, path.key("data").value(index));
            }
        }
    }

    /// A `ConfigMap` is like a directory: nobody said of any one value that it is a rule file.
    fn embedded_file(&mut self, value: &Node, path: Path) {
        let Some(text) = Reader::new(self.source, UnknownFields::Refuse).text(value) else { return };
        let embedding = Arc::new(text.as_embedding());
        let documents = match yaml::parse_embedded(&embedding) {
            Ok(documents) => documents,
            Err(error) => {
                if looks_like_rules(&text) {
                    self.diagnostics.push(error);
                }
                return;
            }
        };
        let id = self.contents.embedded.next_idx();
        let lists_before = self.contents.lists.len();
        for (index, document) in documents.iter().enumerate() {
            let kind = DocumentKind::of(document);
            if kind == DocumentKind::Plain {
                let path = Path::default().item(index);
                let list = RuleList { node: document.clone(), schema: Schema::RuleFile, within: Some(id), path };
                self.add(list, Origin::Found);
            } else if kind == DocumentKind::GrafanaFile {
                self.skip(GRAFANA, document);
            } else if kind == DocumentKind::BareGroups {
                self.warn_of_bare_groups(document);
            } else {
                self.note_stray_rules(document);
            }
        }
        if self.contents.lists.len() > lists_before {
            self.contents.embedded.push(EmbeddedFile { embedding, documents, path });
        }
    }

    fn warn_of_bare_groups(&mut self, document: &Node) {
        let warning = Diagnostic::warning("skipped groups of rules that have no `groups:` above them");
        self.diagnostics.push(warning.at(self.location(document)).with_help("add that line".to_owned()));
    }

    fn note_stray_rules(&mut self, document: &Node) {
        if let Some(rule) = first_rule_in(document) {
            let note = skipped("rules that are in no rule file or known kind of object", self.location(rule));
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

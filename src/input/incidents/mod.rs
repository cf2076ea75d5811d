//! Reads a list of incidents.

mod csv;
mod fields;

use std::path::Path;
use std::sync::Arc;

use self::csv::Table;
use self::fields::{ENDS_TOO_SOON, LABELS_UNREADABLE, labels_from_text};
use crate::base::diagnostic::{Diagnostic, InputError};
use crate::input::series::{ReadOptions, TimeReader};
use crate::input::text;
use crate::run::score::Incident;
use crate::syntax::yaml::{self, Node, Reader, UnknownFields};

impl Incident {
    /// Reads a YAML list of `{name, start, end, labels}`, or a CSV file with those columns. Times are written as in a
    /// series file.
    pub fn load(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Vec<Self>, InputError> {
        let source = Arc::new(text::read(path.as_ref())?);
        if let Some(table) = Table::find(&source.text) {
            return table.incidents(&source, options);
        }
        let mut yaml = Reader::new(&source, UnknownFields::Refuse);
        let times = TimeReader::new(options);
        let mut incidents = Vec::new();
        for document in yaml::parse(&source)? {
            let list = document.get("incidents").unwrap_or(&document);
            if !list.is_list() && !list.is_null() {
                let error = Diagnostic::error("this is no list of incidents").at(yaml.location(list));
                let help = "write a YAML list of {name, start, end, labels}, or a CSV file with those columns";
                return Err(error.with_help(help.to_owned()).into());
            }
            for node in list.items() {
                incidents.extend(read(&mut yaml, node, &times, incidents.len()));
            }
        }
        yaml.finish(incidents)
    }
}

fn read(yaml: &mut Reader, node: &Node, times: &TimeReader<'_>, place: usize) -> Option<Incident> {
    let fields = yaml.fields(node, "an incident", &["name", "start", "end", "labels"])?;
    let name = yaml.optional_text(fields, "name").map_or_else(|| Incident::numbered(place), |name| name.to_string());
    let [start, end] = ["start", "end"]
        .map(|key| yaml.required(fields, key).and_then(|it| yaml.parse_with(it, |text| times.read(text))));
    let labels = match fields.get("labels") {
        Some(node) if node.as_str().is_some() => {
            yaml.parse_with(node, |it| labels_from_text(it).ok_or(LABELS_UNREADABLE))?
        }
        node => yaml.labels(node),
    };
    if end? < start? {
        return yaml.refuse(node, ENDS_TOO_SOON);
    }
    Some(Incident { name, start: start?, end: end?, labels })
}

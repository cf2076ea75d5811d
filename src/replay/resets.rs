use std::path::Path;
use std::sync::Arc;

use crate::diagnostic::{InputError, Source};
use crate::labels::Labels;
use crate::series::{ReadOptions, TimeReader};
use crate::time::Timestamp;
use crate::yaml::{self, Node, Reader, UnknownFields};

/// Someone's request to let go of a latched alert.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Reset {
    /// It applies at the first evaluation at or after this time.
    pub at: Timestamp,
    /// The alert's name.
    pub alertname: String,
    /// Who asked.
    pub by: String,
    /// It applies to the instances that have all of these labels.
    pub labels: Labels,
}

impl Reset {
    /// A reset of every instance of the alert.
    pub fn new(at: Timestamp, alertname: &str, by: &str) -> Self {
        Self { at, alertname: alertname.to_owned(), by: by.to_owned(), labels: Labels::default() }
    }

    /// Reads a YAML list of resets, whose times are written as in a series file.
    pub(crate) fn load(path: &Path, options: &ReadOptions) -> Result<Vec<Self>, InputError> {
        let source = Arc::new(Source::read(path)?);
        let (mut yaml, times) = (Reader::new(&source, UnknownFields::Refuse), TimeReader::new(options));
        let mut resets = Vec::new();
        for document in yaml::parse(&source)? {
            resets.extend(yaml.each(Some(&document), |yaml, node| Self::read(yaml, node, |text| times.read(text))));
        }
        yaml.finish(resets)
    }

    pub(crate) fn read(
        yaml: &mut Reader,
        node: &Node,
        time: impl FnOnce(&str) -> Result<Timestamp, String>,
    ) -> Option<Self> {
        let fields = yaml.fields(node, "a reset", &["at", "alertname", "by", "labels"])?;
        let at = yaml.required(fields, "at").and_then(|node| yaml.parse_with(node, time));
        let (alertname, by) = (yaml.required_text(fields, "alertname"), yaml.optional_text(fields, "by"));
        let labels = yaml.labels(fields.get("labels"));
        Some(Self { labels, ..Self::new(at?, &alertname?, by.as_deref().unwrap_or("")) })
    }
}

//! Reads resets from YAML.

use std::path::Path;
use std::sync::Arc;

use crate::base::diagnostic::InputError;
use crate::base::time::Timestamp;
use crate::input::series::{ReadOptions, TimeReader};
use crate::input::text;
use crate::run::engine::Reset;
use crate::syntax::yaml::{self, Node, Reader, UnknownFields};

impl Reset {
    /// Reads a YAML list of resets, whose times are written as in a series file.
    pub fn load(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Vec<Self>, InputError> {
        let source = Arc::new(text::read(path.as_ref())?);
        let mut yaml = Reader::new(&source, UnknownFields::Refuse);
        let times = TimeReader::new(options);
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
        let alertname = yaml.required_text(fields, "alertname");
        let by = yaml.optional_text(fields, "by");
        let labels = yaml.labels(fields.get("labels"));
        Some(Self { labels, ..Self::new(at?, &alertname?, by.as_deref().unwrap_or("")) })
    }
}

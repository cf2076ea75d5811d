//! The labels and annotations that a repository asks of every alert.

use crate::base::diagnostic::did_you_mean;
use crate::base::labels::{Anchoring, Pattern};
use crate::syntax::yaml::{Node, Reader};

#[derive(Clone, Debug, Default)]
pub struct HousePolicy {
    pub labels: Vec<Requirement>,
    pub annotations: Vec<Requirement>,
}

#[derive(Clone, Debug)]
pub struct Requirement {
    pub name: String,
    pub is_required: bool,
    /// Any, if there are none.
    values: Vec<String>,
    pattern: Option<(String, Pattern)>,
}

impl HousePolicy {
    pub fn read(yaml: &mut Reader, node: &Node) -> Option<Self> {
        let fields = yaml.fields(node, "`policy`", &["labels", "annotations"])?;
        let [labels, annotations] = ["labels", "annotations"].map(|key| requirements(yaml, fields.get(key)));
        Some(Self { labels, annotations })
    }
}

/// A list of names, or for each name what it may be.
fn requirements(yaml: &mut Reader, node: Option<&Node>) -> Vec<Requirement> {
    let any = |name: &str| Requirement { name: name.to_owned(), is_required: true, values: Vec::new(), pattern: None };
    let texts = |yaml: &mut Reader, list| yaml.each(list, |yaml, item| Some(yaml.text(item)?.to_string()));
    let Some(node) = node.filter(|node| !node.is_list()) else {
        return texts(yaml, node).iter().map(|name| any(name)).collect();
    };
    let mut all = Vec::new();
    for (name, value) in yaml.entries(node, "names and what they may be").unwrap_or_default() {
        let mut requirement = any(name.as_str().unwrap_or_default());
        if value.is_list() {
            requirement.values = texts(yaml, Some(value));
        } else if let Some(fields) = yaml.fields(value, "a requirement", &["required", "values", "pattern"]) {
            requirement.is_required = fields.get("required").and_then(|node| yaml.boolean(node)).unwrap_or(true);
            requirement.values = texts(yaml, fields.get("values"));
            let compile = |text: &str| Pattern::new(text, Anchoring::Whole).map(|pattern| (text.to_owned(), pattern));
            requirement.pattern = fields.get("pattern").and_then(|node| yaml.parse_with(node, compile));
        }
        all.push(requirement);
    }
    all
}

impl Requirement {
    /// Says what the value must be instead, if `value` is not allowed.
    pub fn objection_to(&self, value: &str) -> Option<String> {
        if !self.values.is_empty() && self.values.iter().all(|allowed| allowed != value) {
            let guess = did_you_mean(value, self.values.iter().map(String::as_str));
            return Some(guess.unwrap_or(format!("it must be one of: {}", self.values.join(", "))));
        }
        let (written, _) = self.pattern.as_ref().filter(|(_, pattern)| !pattern.is_match(value))?;
        Some(format!("it must match {written}"))
    }
}

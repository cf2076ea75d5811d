use crate::syntax::template::Template;
use crate::syntax::yaml::Text;

/// A label or an annotation. Only an alert's are templates.
#[derive(Clone, Debug)]
pub(crate) struct Field {
    pub name: Text,
    pub text: Text,
    pub template: Option<Template>,
}

impl Field {
    /// `fields`, with each of `overrides` in place of the field of the same name.
    pub fn merged(fields: &[Self], overrides: &[Self]) -> Vec<Self> {
        let is_kept = |field: &&Self| overrides.iter().all(|other| *other.name != *field.name);
        fields.iter().filter(is_kept).chain(overrides).cloned().collect()
    }
}

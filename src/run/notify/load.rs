//! Puts a configuration together from its parts.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::config::Config;
use super::loader::{Loader, Trust};
use super::operator::{global_object, merge_objects};
use super::silences::Silence;
use super::wrappers::{Part, Unwrapped, Wrapping};
use crate::base::diagnostic::{Diagnostic, InputError, Location, Source};
use crate::syntax::template::NotificationTemplate;
use crate::syntax::yaml::Node;

const CHART_DEFAULTS: &str = "Only what these Helm values say of Alertmanager is used. The chart's defaults, such as its \
                              inhibitions, are in the output of `helm template`.";

/// An Alertmanager's configuration and silences, from which a replay works out who is notified.
#[derive(Clone, Debug)]
pub struct Alertmanager {
    pub(crate) config: Arc<Config>,
    pub(crate) silences: Vec<Silence>,
}

/// Reads the files that a pattern under `templates` names. The first argument is the name of the file that has it.
pub type FindTemplates<'a> = &'a dyn Fn(&str, &str) -> Result<Vec<Source>, InputError>;

impl Alertmanager {
    /// Reads the text of one, by itself or wrapped. `name` stands for the file in messages. No file is opened.
    pub fn parse(name: &str, text: &str) -> Result<Self, InputError> {
        Self::from_sources(vec![Source::new(name, text)], &|_, _| Ok(Vec::new()))
    }

    pub(crate) fn from_sources(sources: Vec<Source>, find_templates: FindTemplates<'_>) -> Result<Self, InputError> {
        let sources: Vec<_> = sources.into_iter().map(|source| Arc::new(source.with_secrets())).collect();
        let mut found = Unwrapped::default();
        for source in &sources {
            found.add(source)?;
        }
        if found.configurations.is_empty() && found.objects.is_empty() {
            let [only] = &sources[..] else {
                return Err(InputError::new("none of the files holds a configuration of Alertmanager's"));
            };
            found.add_plain(only)?;
        }
        if found.objects.iter().any(|it| name_of(&it.node).is_some_and(|name| Some(name) == global_object(&found))) {
            found.configurations.clear();
        }
        let config = match found.configurations.pop() {
            Some((last, _)) if !found.configurations.is_empty() => {
                let first = &found.configurations[0].0;
                let message =
                    format!("there is another configuration at {}; give one", first.yaml.location(&first.node));
                return Err(Diagnostic::error(message).at(last.yaml.location(&last.node)).into());
            }
            Some((part, wrapping)) => main_configuration(part, wrapping, &mut found, find_templates)?,
            None => {
                let mut config = Config::default();
                config.library.has_unread_files = true;
                config
            }
        };
        Ok(Self { config: Arc::new(merge_objects(config, found)?), silences: Vec::new() })
    }

    /// The texts of the files that its routes and inhibitions are written in.
    pub(crate) fn texts(&self) -> BTreeSet<&str> {
        let routes = self.config.routes.iter().map(|route| &route.location);
        let places = routes.chain(self.config.inhibit_rules.iter().map(|rule| &rule.location));
        let mut sources: Vec<_> = places.map(|location| &location.source).collect();
        sources.dedup_by(|one, other| Arc::ptr_eq(one, other));
        sources.into_iter().map(|source| source.text.as_str()).collect()
    }

    /// Reads the configuration that a running Alertmanager shows.
    #[cfg(feature = "http")]
    pub(crate) fn from_shown(source: Source) -> Result<Self, InputError> {
        use crate::syntax::yaml::{self, Reader, UnknownFields};

        let source = Arc::new(source.with_secrets());
        let documents = yaml::parse(&source)?;
        let node = documents.first().ok_or_else(|| InputError::new(format!("{} is empty", source.name)))?;
        let mut config = Config::default();
        config.remarks.push(
            "Alertmanager's configuration is today's, and it forgets a silence five days after its end by default."
                .into(),
        );
        if !node.items_of("templates").is_empty() {
            config.library.has_unread_files = true;
            config
                .remarks
                .push("A running Alertmanager does not show its template files, so they are taken to work.".into());
        }
        // It may be newer than what we know.
        let mut loader = Loader { yaml: Reader::new(&source, UnknownFields::Ignore), config, trust: Trust::Loaded };
        loader.file(node);
        Ok(Self { config: Arc::new(loader.yaml.finish(loader.config)?), silences: Vec::new() })
    }
}

fn name_of(object: &Node) -> Option<&str> {
    object.get("metadata")?.get("name")?.as_str()
}

fn main_configuration(
    Part { yaml, node }: Part,
    wrapping: Wrapping,
    found: &mut Unwrapped,
    find_templates: FindTemplates<'_>,
) -> Result<Config, InputError> {
    let mut config = Config::default();
    for pattern in node.items_of("templates").iter().filter_map(Node::as_str) {
        let mut files = take_matching(&mut found.template_files, pattern);
        if files.is_empty() && wrapping == Wrapping::None {
            files = find_templates(&yaml.source.name, pattern)?;
        }
        if files.is_empty() {
            config.library.has_unread_files = true;
            config.remarks.push(format!("No template file is at {pattern} here, so what it defines is taken to work."));
        }
        for file in files {
            let source = Arc::new(file);
            let locate = |span| Location { source: source.clone(), span };
            let template = NotificationTemplate::parse(&source.text).map_err(|error| error.located(locate))?;
            template.add_to(&mut config.library);
        }
    }
    config.is_of_chart = wrapping == Wrapping::HelmValues;
    config.remarks.extend(config.is_of_chart.then(|| CHART_DEFAULTS.to_owned()));
    let mut loader = Loader { yaml, config, trust: Trust::Validated };
    loader.file(&node);
    if found.is_expanded_by_helm {
        for integration in loader.config.receivers.iter_mut().flat_map(|receiver| &mut receiver.integrations) {
            integration.templates.clear();
        }
    }
    loader.yaml.finish(loader.config).map_err(|mut error| {
        if wrapping == Wrapping::HelmValues {
            error.0.push(Diagnostic::note(CHART_DEFAULTS));
        }
        error
    })
}

/// A wrapped file is mounted in some folder, so only its name can be compared.
fn take_matching(files: &mut Vec<(String, Source)>, pattern: &str) -> Vec<Source> {
    let Ok(pattern) = glob::Pattern::new(pattern.rsplit('/').next().unwrap_or(pattern)) else { return Vec::new() };
    files.sort_by(|(one, _), (other, _)| one.cmp(other));
    files.extract_if(.., |(name, _)| pattern.matches(name)).map(|(_, source)| source).collect()
}

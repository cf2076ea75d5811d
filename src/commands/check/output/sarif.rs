//! SARIF 2.1.0, for code scanning.

use serde::Serialize;

use super::report::CheckReport;
use crate::base::diagnostic::Diagnostic;
use crate::commands::check::definition::Lint;
use crate::commands::check::lints::ALL;
use crate::render::diagnostic::{Region, full_message, level_name};

/// The rule of every result that is no lint's.
const INVALID_INPUT: &str = "invalid-input";

#[derive(Serialize)]
struct Log {
    #[serde(rename = "$schema")]
    schema: &'static str,
    version: &'static str,
    runs: [SarifRun; 1],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct SarifRun {
    tool: Tool,
    column_kind: &'static str,
    results: Vec<Finding>,
}

#[derive(Serialize)]
struct Tool {
    driver: Driver,
}

#[derive(Serialize)]
struct Driver {
    name: &'static str,
    version: &'static str,
    rules: Vec<Rule>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Rule {
    id: &'static str,
    short_description: Message,
    #[serde(flatten)]
    details: Option<RuleDetails>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct RuleDetails {
    full_description: Message,
    help: Help,
    default_configuration: Configuration,
}

#[derive(Serialize)]
struct Message {
    text: String,
}

#[derive(Serialize)]
struct Help {
    text: &'static str,
    markdown: String,
}

#[derive(Serialize)]
struct Configuration {
    level: &'static str,
}

/// SARIF's `result`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Finding {
    rule_id: &'static str,
    level: &'static str,
    message: Message,
    locations: [Location; 1],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Location {
    physical_location: PhysicalLocation,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct PhysicalLocation {
    artifact_location: ArtifactLocation,
    #[serde(skip_serializing_if = "Option::is_none")]
    region: Option<Region>,
}

#[derive(Serialize)]
struct ArtifactLocation {
    uri: String,
}

pub fn sarif(report: &CheckReport) -> impl Serialize {
    let mut rules: Vec<_> = ALL.iter().map(|lint| rule(lint)).collect();
    let short_description = Message { text: "the file cannot be used as it is written".to_owned() };
    rules.push(Rule { id: INVALID_INPUT, short_description, details: None });

    let mut results = Vec::new();
    for file in &report.files {
        for diagnostic in &file.diagnostics {
            results.push(finding(&file.name, diagnostic));
        }
    }
    // A result needs a place, and the rules are what a remark is about.
    let first_file = report.files.first().map_or("", |file| &file.name);
    results.extend(report.remarks.iter().map(|remark| finding(first_file, remark)));
    let driver = Driver { name: "burnlatch", version: env!("CARGO_PKG_VERSION"), rules };
    let run = SarifRun { tool: Tool { driver }, column_kind: "unicodeCodePoints", results };
    Log { schema: "https://json.schemastore.org/sarif-2.1.0.json", version: "2.1.0", runs: [run] }
}

fn rule(lint: &Lint) -> Rule {
    let details = RuleDetails {
        full_description: Message { text: lint.why.to_owned() },
        help: Help { text: lint.fix, markdown: lint.page() },
        default_configuration: Configuration { level: level_name(lint.level) },
    };
    Rule { id: lint.name, short_description: Message { text: lint.summary.to_owned() }, details: Some(details) }
}

fn finding(file: &str, diagnostic: &Diagnostic) -> Finding {
    let physical_location = PhysicalLocation {
        artifact_location: ArtifactLocation { uri: uri(file) },
        region: diagnostic.location.as_ref().map(Region::of),
    };
    Finding {
        rule_id: diagnostic.code.unwrap_or(INVALID_INPUT),
        level: level_name(diagnostic.level),
        message: Message { text: literal(&full_message(diagnostic)) },
        locations: [Location { physical_location }],
    }
}

/// In a result's message, `[text](target)` is a link and `{0}` is a placeholder.
fn literal(text: &str) -> String {
    text.replace("](", "\\](").replace('{', "{{").replace('}', "}}")
}

fn uri(path: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte);
    let encode = |byte: u8| if is_plain(byte) { char::from(byte).to_string() } else { format!("%{byte:02X}") };
    let encoded: String = path.trim_start_matches("./").bytes().map(encode).collect();
    if encoded.starts_with('/') { format!("file://{encoded}") } else { encoded }
}

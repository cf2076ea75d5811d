//! SARIF 2.1.0, for code scanning.

use serde_json::{Value, json};

use super::{Report, end_of, full_message, level_name};
use crate::diagnostic::Diagnostic;
use crate::lint::ALL;

/// The rule of every result that is no lint's.
const INVALID_INPUT: &str = "invalid-input";

pub fn sarif(report: &Report) -> Value {
    let lints = ALL.iter().map(|lint| {
        json!({
            "id": lint.name,
            "shortDescription": {"text": lint.summary},
            "fullDescription": {"text": lint.why},
            "help": {"text": lint.fix, "markdown": lint.page()},
            "defaultConfiguration": {"level": level_name(lint.level)},
        })
    });
    let invalid =
        json!({"id": INVALID_INPUT, "shortDescription": {"text": "the file cannot be used as it is written"}});
    let results = report.files.iter().flat_map(|file| file.diagnostics.iter().map(|it| result(&file.name, it)));
    let rules: Value = lints.chain([invalid]).collect();
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "burnlatch", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "columnKind": "unicodeCodePoints",
            "results": results.collect::<Value>(),
        }],
    })
}

fn result(file: &str, diagnostic: &Diagnostic) -> Value {
    let mut place = json!({"artifactLocation": {"uri": uri(file)}});
    if let Some(location) = &diagnostic.location {
        let ((line, column), (end_line, end_column)) = (location.position(), end_of(location));
        place["region"] =
            json!({"startLine": line, "startColumn": column, "endLine": end_line, "endColumn": end_column});
    }
    // In a message, `[text](target)` is a link.
    let text = full_message(diagnostic).replace("](", "\\](");
    json!({
        "ruleId": diagnostic.code.unwrap_or(INVALID_INPUT),
        "level": level_name(diagnostic.level),
        "message": {"text": text},
        "locations": [{"physicalLocation": place}],
    })
}

fn uri(path: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte);
    let encode = |byte: u8| if is_plain(byte) { char::from(byte).to_string() } else { format!("%{byte:02X}") };
    let encoded: String = path.trim_start_matches("./").bytes().map(encode).collect();
    if encoded.starts_with('/') { format!("file://{encoded}") } else { encoded }
}

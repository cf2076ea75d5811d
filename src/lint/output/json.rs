use serde_json::{Value, json};

use super::{Report, end_of};
use crate::diagnostic::{Diagnostic, Level};

pub fn json(report: &Report) -> Value {
    let files = report.files.iter().map(|file| json!({"file": file.name, "rules": file.rules}));
    let diagnostics = report.files.iter().flat_map(|file| file.diagnostics.iter().map(|it| diagnostic(&file.name, it)));
    let mut document = json!({
        "version": 1,
        "errors": report.count(Level::Error),
        "warnings": report.count(Level::Warning),
        "notes": report.count(Level::Note),
        "files": files.collect::<Value>(),
        "diagnostics": diagnostics.collect::<Value>(),
    });
    if let Some(descriptions) = &report.descriptions {
        document["burn_alerts"] = json!(descriptions);
    }
    document
}

fn diagnostic(file: &str, diagnostic: &Diagnostic) -> Value {
    let (line, column) = diagnostic.position().unzip();
    let (end_line, end_column) = diagnostic.location.as_ref().map(end_of).unzip();
    json!({
        "level": diagnostic.level, "lint": diagnostic.code, "message": diagnostic.message,
        "file": file, "line": line, "column": column, "end_line": end_line, "end_column": end_column,
        "why": diagnostic.why, "help": diagnostic.help,
    })
}

//! A replay as one page that needs no network. Its script draws everything from the data that is written here.

mod curves;
mod incidents;
mod receivers;

mod data;

use super::{Detail, replay};
use crate::commands::replay::Report;
use crate::commands::replay::charts::Charts;
use crate::render::style::plain;

/// Each uses only those before it.
const SCRIPTS: [&str; 10] = [
    include_str!("format.js"),
    include_str!("curve.js"),
    include_str!("view.js"),
    include_str!("draw.js"),
    include_str!("detail.js"),
    include_str!("overview.js"),
    include_str!("lists.js"),
    include_str!("receivers.js"),
    include_str!("incidents.js"),
    include_str!("main.js"),
];

pub fn render(report: &Report, charts: &Charts) -> std::io::Result<String> {
    let data = serde_json::to_string(&data::Page::new(report, charts, report.step)?)?;
    let text = plain(&replay::render(report, Detail::Summary));
    Ok(format!(
        include_str!("page.html"),
        title = as_html(text.lines().next().unwrap_or_default()),
        style = include_str!("page.css"),
        text = as_html(&text),
        // Nothing else can end a script's element.
        data = data.replace('<', r"\u003c"),
        script = SCRIPTS.concat(),
    ))
}

fn as_html(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

//! Puts the markup, the style, the script and the data into one file.

use super::data::Page;
use super::packing::packed;

/// Each uses only those before it.
const SCRIPTS: [&str; 15] = [
    include_str!("script/data.js"),
    include_str!("script/format.js"),
    include_str!("script/curve.js"),
    include_str!("script/filter.js"),
    include_str!("script/view.js"),
    include_str!("script/draw.js"),
    include_str!("script/chart.js"),
    include_str!("script/timeline.js"),
    include_str!("script/detail.js"),
    include_str!("script/lanes.js"),
    include_str!("script/rows.js"),
    include_str!("script/answer.js"),
    include_str!("script/lists.js"),
    include_str!("script/main.js"),
    include_str!("script/pointer.js"),
];

/// `text` is shown where scripts do not run.
pub fn render(page: &Page<'_>, text: &str) -> std::io::Result<String> {
    let body = format!(
        include_str!("body.html"),
        text = as_html(text),
        data = packed(&serde_json::to_vec(page)?)?,
        // The curves are compressed already.
        curves = page.curves.join(" "),
        script = SCRIPTS.concat(),
    );
    Ok(document(text, &body))
}

/// For a command that had nothing to replay.
pub fn page_of_text(text: &str) -> String {
    document(text, &format!("<pre>{}</pre>\n", as_html(text)))
}

fn document(text: &str, body: &str) -> String {
    let title = as_html(text.lines().next().unwrap_or_default());
    format!(include_str!("page.html"), title = title, style = include_str!("page.css"), body = body)
}

fn as_html(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

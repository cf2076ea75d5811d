//! Recognises the query languages that share PromQL's rule files. None of them is parsed.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::base::diagnostic::TextError;
use crate::syntax::promql;

/// The functions and aggregations that only MetricsQL has.
const METRICSQL_FUNCTIONS: &str = "\
    aggr_over_time alias any ascent_over_time bitmap_and bitmap_or bitmap_xor bottomk_avg bottomk_last bottomk_max \
    bottomk_median bottomk_min buckets_limit changes_prometheus count_eq_over_time count_gt_over_time \
    count_le_over_time count_ne_over_time count_values_over_time decreases_over_time default_rollup delta_prometheus \
    deriv_fast descent_over_time distinct distinct_over_time drop_common_labels drop_empty_series duration_over_time \
    geomean geomean_over_time histogram histogram_over_time histogram_share hoeffding_bound_lower \
    hoeffding_bound_upper ideriv increase_prometheus increase_pure increases_over_time integrate interpolate \
    keep_last_value keep_next_value label_copy label_del label_graphite_group label_keep label_lowercase label_map \
    label_match label_mismatch label_move label_set label_transform label_uppercase label_value labels_equal lag \
    lifetime limit_offset mad median median_over_time mode mode_over_time now outlier_iqr_over_time outliers_iqr \
    outliers_mad outliersk prometheus_buckets quantiles quantiles_over_time rand rand_exponential rand_normal \
    range_avg range_first range_last range_linear_regression range_mad range_max range_median range_min \
    range_normalize range_over_time range_quantile range_stddev range_stdvar range_sum range_trim_outliers \
    range_trim_spikes range_trim_zscore range_zscore rate_over_sum rate_prometheus remove_resets rollup \
    rollup_candlestick rollup_delta rollup_deriv rollup_increase rollup_rate rollup_scrape_interval ru running_avg \
    running_max running_min running_sum scrape_interval share share_eq_over_time share_gt_over_time \
    share_le_over_time smooth_exponential sort_by_label_numeric sort_by_label_numeric_desc stale_samples_over_time \
    sum2 sum2_over_time sum_eq_over_time sum_gt_over_time sum_le_over_time tfirst_over_time timestamp_with_name \
    timezone_offset tlast_change_over_time tlast_over_time tmax_over_time tmin_over_time topk_avg topk_last topk_max \
    topk_median topk_min ttf union zscore zscore_over_time";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LogLanguage {
    /// Loki's.
    LogQl,
    /// The query language of VictoriaLogs.
    LogsQl,
}

impl LogLanguage {
    pub fn rules(self) -> &'static str {
        match self {
            Self::LogQl => "Loki's rules, which are in LogQL",
            Self::LogsQl => "rules for VictoriaLogs, which are in LogsQL",
        }
    }
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// The expression with its strings emptied and its comments blanked, so that neither is taken for syntax.
/// Everything keeps its place.
pub fn syntax_of(expression: &str) -> String {
    static STRING_OR_COMMENT: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#""(\\.|[^"\\])*"|'(\\.|[^'\\])*'|`[^`]*`|#.*"#));
    let blanked = STRING_OR_COMMENT.replace_all(expression, |found: &Captures<'_>| {
        let len = found[0].len();
        if found[0].starts_with('#') { " ".repeat(len) } else { format!("\"{}\"", " ".repeat(len - 2)) }
    });
    blanked.into_owned()
}

/// `{app="a"}`, with no metric's name before it.
fn has_stream_selector(syntax: &str) -> bool {
    static SELECTOR: LazyLock<Regex> = LazyLock::new(|| pattern(r"\(\s*\{"));
    SELECTOR.is_match(syntax)
}

fn is_logql(syntax: &str) -> bool {
    static PIPELINE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"[}\]]\s*(\||![=~>]\s*")|\bbytes_(rate|over_time)\s*\("#));
    has_stream_selector(syntax) && PIPELINE.is_match(syntax)
}

/// Every rule for VictoriaLogs ends in this pipe.
fn is_logsql(syntax: &str) -> bool {
    static STATS: LazyLock<Regex> = LazyLock::new(|| pattern(r"\|\s*stats\b"));
    STATS.is_match(syntax)
}

/// The language of a file's expressions, if they are all about logs. One among PromQL is a mistake in the file.
pub fn log_language_of<'a>(expressions: impl Iterator<Item = &'a str> + Clone) -> Option<LogLanguage> {
    let mut syntaxes = expressions.map(syntax_of).peekable();
    syntaxes.peek()?;
    if syntaxes.clone().all(|syntax| is_logsql(&syntax)) {
        return Some(LogLanguage::LogsQl);
    }
    // LogQL without a pipeline is PromQL too, as is `vector(1)`.
    let reads_nothing = |syntax: &str| promql::parse(syntax).is_ok_and(|expr| expr.selectors().next().is_none());
    let may_be_logql = syntaxes.clone().all(|syntax| has_stream_selector(&syntax) || reads_nothing(&syntax));
    (may_be_logql && syntaxes.any(|syntax| is_logql(&syntax))).then_some(LogLanguage::LogQl)
}

/// The name of the language that an expression is in, if that is why it does not parse as PromQL.
pub fn language_behind(error: &TextError, expression: &str) -> Option<&'static str> {
    let syntax = syntax_of(expression);
    if is_logsql(&syntax) {
        Some("LogsQL")
    } else if is_logql(&syntax) {
        Some("LogQL")
    } else if is_metricsql_at(&syntax, error.span.start) {
        Some("MetricsQL")
    } else {
        None
    }
}

fn is_metricsql_at(syntax: &str, at: usize) -> bool {
    let Some((before, after)) = syntax.split_at_checked(at) else { return false };
    let ends_word = |c: char| !c.is_ascii_alphanumeric() && c != '_';
    let word = after.split(ends_word).next().unwrap_or_default().to_ascii_lowercase();
    let is_function = |name: &str| METRICSQL_FUNCTIONS.split(' ').any(|known| known.eq_ignore_ascii_case(name));
    let is_called = after[word.len()..].trim_start().starts_with('(');
    match word.as_str() {
        "default" | "if" | "ifnot" | "keep_metric_names" | "limit" => true,
        "with" => is_called,
        "or" => before.rfind('{') > before.rfind('}'),
        "by" | "without" => before.trim_end().rsplit(ends_word).next().is_some_and(is_function),
        name => is_called && is_function(name),
    }
}

#[cfg(test)]
mod tests {
    use super::{LogLanguage, METRICSQL_FUNCTIONS, language_behind, log_language_of, promql};

    fn language(expression: &str) -> Option<&'static str> {
        language_behind(&promql::parse(expression).unwrap_err(), expression)
    }

    #[test]
    fn the_syntax_of_each_language_is_named() {
        for (expression, expected) in [
            ("lag(x[1h]) > 600", Some("MetricsQL")),
            ("median by (job) (x)", Some("MetricsQL")),
            ("x default 0", Some("MetricsQL")),
            ("sum(x if y)", Some("MetricsQL")),
            ("rate(x[5m]) keep_metric_names", Some("MetricsQL")),
            ("WITH (a = x) a", Some("MetricsQL")),
            (r#"x{a="1" or b="2"}"#, Some("MetricsQL")),
            (r#"rate({a="b"} |= "x" [5m])"#, Some("LogQL")),
            (r#"rate({a="b"} != `x` [5m])"#, Some("LogQL")),
            (r#"bytes_rate({a="b"}[5m])"#, Some("LogQL")),
            ("error | stats count()", Some("LogsQL")),
            ("rat(x[5m])", None),
            ("x | y", None),
            (r#"sum({a=~"} | stats é"} >"#, None),
            ("x > # ({a} | json", None),
        ] {
            assert_eq!(language(expression), expected, "{expression}");
        }
    }

    #[test]
    fn a_file_is_lokis_only_if_no_rule_reads_a_metric() {
        let piped = r#"rate({a="b"} | json [5m])"#;
        let of = |expressions: &[&str]| log_language_of(expressions.iter().copied());
        assert_eq!(of(&[piped, r#"rate({a="b"}[5m])"#, "vector(1)"]), Some(LogLanguage::LogQl));
        assert_eq!([of(&[piped, "up == 0"]), of(&[piped, "up >"]), of(&[r#"rate({a="b"}[5m])"#]), of(&[])], [None; 4]);
    }

    #[test]
    #[ignore = "needs vmalert"]
    fn vmalert_knows_each_metricsql_function_and_promql_does_not() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for name in METRICSQL_FUNCTIONS.split(' ') {
            assert_eq!(language(&format!("{name}(x)")), Some("MetricsQL"), "{name}");
            // These are templates, whose arguments are counted as they are parsed.
            let arguments = if matches!(name, "alias" | "ru") { "x, y" } else { "x" };
            let rules = format!("groups: [{{name: g, rules: [{{record: r, expr: '{name}({arguments})'}}]}}]");
            std::fs::write(&file, rules).unwrap();
            let output = std::process::Command::new("vmalert").args(["-dryRun", "-rule"]).arg(file.path()).output();
            assert!(output.unwrap().status.success(), "{name}");
        }
    }
}

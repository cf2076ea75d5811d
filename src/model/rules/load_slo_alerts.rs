//! Reads an SLO's `alerts`, and makes its page and its ticket.

use super::field::Field;
use super::loader::Loader;
use super::model::{Declaration, Rule};
use super::recordings::SLO_LABEL;
use super::schema::POLICY_KEYS;
use super::slo::{SHORTEST_PERIOD, Slo, Tier, Trigger, Urgency, burn_that_spends, usual_short_window};
use crate::base::diagnostic::Diagnostic;
use crate::base::labels::{LabelName, Quoted};
use crate::base::number::{self, percent};
use crate::syntax::yaml::{Fields, Kind, Node, Path, Text};

const KEYS_OF_AN_ALERT: [&str; 8] =
    ["name", "labels", "annotations", "tiers", "floor", "expr", "for", "keep_firing_for"];

/// What an SLO's two alerts have in common.
struct Common<'a> {
    slo: &'a Slo,
    node: &'a Node,
    path: &'a Path,
    /// The key `alerts`, at which messages about what the SLO leaves unsaid point.
    place: Text,
    labels: Vec<Field>,
    annotations: Vec<Field>,
}

impl Loader<'_> {
    /// `node` and `path` are the SLO's.
    pub(super) fn slo_alerts(&mut self, slo: &Slo, node: &Node, path: &Path) -> Vec<Rule> {
        let Some(key) = node.key("alerts") else { return Vec::new() };
        let Some(value) = node.get("alerts") else {
            self.yaml.error(key, "`alerts` has no value: write `true`, `false`, or indent its settings below it");
            return Vec::new();
        };
        let Some(fields) = self.switched_on(value, "`alerts`", &["page", "ticket", "labels", "annotations"]) else {
            return Vec::new();
        };
        let (labels, annotations) = (self.labels(fields.get("labels")), self.named_fields(fields.get("annotations")));
        let Some(place) = self.yaml.text(key) else { return Vec::new() };
        let common = Common { slo, node, path, place, labels, annotations };
        let mut rules = Vec::new();
        for urgency in Urgency::ALL {
            let settings = match fields.get(urgency.word()) {
                Some(own) => self.switched_on(own, "an SLO's alert", &[&KEYS_OF_AN_ALERT[..], &POLICY_KEYS].concat()),
                None => Some(Fields::empty(key)),
            };
            if let Some(settings) = settings {
                rules.extend(self.slo_alert(&common, urgency, settings));
            }
        }
        rules
    }

    fn slo_alert(&mut self, common: &Common<'_>, urgency: Urgency, fields: Fields<'_>) -> Option<Rule> {
        let Common { slo, place, .. } = common;
        let field = |name: &str, text: &str| Field {
            name: place.standing_for(name),
            text: place.standing_for(text),
            template: None,
        };
        let mut labels = Vec::new();
        if slo.by.iter().all(|kept| kept != SLO_LABEL) {
            labels.push(field(SLO_LABEL, &as_template(&slo.name)));
        }
        for overrides in [&slo.labels[..], &common.labels, &[field("severity", urgency.word())]] {
            labels = Field::merged(&labels, overrides);
        }
        labels = Field::merged(&labels, &self.labels(fields.get("labels")));

        let mut alert = self.alert(fields);
        let usual = [field("summary", &summary(slo)), field("description", &description(slo))];
        alert.annotations =
            Field::merged(&self.templated(Field::merged(&usual, &common.annotations)), &alert.annotations);

        let (text, tiers) = match (fields.get("expr"), fields.get("tiers").or(fields.get("floor"))) {
            (Some(_), Some(other)) => return self.yaml.refuse(other, "`expr` stands in place of `tiers` and `floor`"),
            (Some(expr), None) => (self.yaml.text(expr)?, Vec::new()),
            (None, _) => {
                let trigger = self.trigger(slo, urgency, fields, place)?;
                (place.standing_for(&trigger.text(slo)), trigger.tiers)
            }
        };
        alert.declaration = Some(Declaration { slo: common.path.clone(), urgency, tiers });
        let name = self.yaml.optional_text(fields, "name").filter(|name| !name.is_empty());
        Some(Rule {
            name: name.unwrap_or_else(|| place.standing_for(&urgency.alert_name(&slo.name))),
            expr: self.expression(text)?,
            labels: self.templated(labels),
            alert: Some(Box::new(alert)),
            node: common.node.with_kind(Kind::Mapping(fields.node.entries().into())),
            changes: Vec::new(),
        })
    }

    fn trigger(&mut self, slo: &Slo, urgency: Urgency, fields: Fields<'_>, place: &Text) -> Option<Trigger> {
        let floor =
            fields.get("floor").and_then(|node| self.positive_number(node, "`floor` is a number of bad events"));
        let Some(list) = fields.get("tiers") else {
            return Some(Trigger { tiers: self.usual_tiers(slo, urgency, place)?, floor });
        };
        let nodes = self.yaml.list(Some(list));
        if nodes.is_empty() && list.is_list() {
            let message = format!("`tiers` is empty; to do without this alert, write `{}: false`", urgency.word());
            return self.yaml.refuse(list, message);
        }
        let tiers: Vec<_> = nodes.iter().filter_map(|node| self.tier(slo, node)).collect();
        (!tiers.is_empty()).then_some(Trigger { tiers, floor })
    }

    fn usual_tiers(&mut self, slo: &Slo, urgency: Urgency, place: &Text) -> Option<Vec<Tier>> {
        let word = urgency.word();
        let advice = |tier: Tier| {
            let Tier { long, short, burn } = tier;
            let tiers = format!("tiers: [{{long: {long}, short: {short}, burn: {}}}]", number::plain(burn));
            format!(
                "give the {word} its own tiers, as in `alerts: {{{word}: {{{tiers}}}}}`, or write `{word}: false` there"
            )
        };
        let tiers = urgency.usual_tiers(slo.period);
        let half_of_all = number::rounded(0.5 / slo.budget, 2).parse().unwrap_or(1.0);
        let error = if slo.period < SHORTEST_PERIOD {
            let message = format!("the usual tiers of a {word} are for a period of {SHORTEST_PERIOD} or more");
            Diagnostic::error(message).with_help(advice(tiers[0]))
        } else if let Some(error) = tiers.iter().find_map(|tier| unreachable(slo, tier)) {
            error.with_help(advice(Tier { burn: half_of_all, ..tiers[0] }))
        } else {
            return Some(tiers);
        };
        self.yaml.report(error.at(place.location.clone()));
        None
    }

    fn tier(&mut self, slo: &Slo, node: &Node) -> Option<Tier> {
        let fields = self.yaml.fields(node, "a tier", &["long", "short", "burn", "budget"])?;
        self.yaml.required(fields, "long")?;
        let long = self.positive_duration(fields, "long")?;
        let short = self.positive_duration(fields, "short").unwrap_or(usual_short_window(long));
        if short >= long {
            return self.yaml.refuse(node, "a tier's `short` window must be shorter than its `long` one");
        }
        let burn = match (fields.get("burn"), fields.get("budget")) {
            (Some(burn), None) => self.positive_number(burn, "`burn` is a burn rate, such as 14.4")?,
            (None, Some(budget)) => burn_that_spends(self.yaml.parse_with(budget, share_of_budget)?, long, slo.period),
            (Some(_), Some(_)) | (None, None) => {
                return self.yaml.refuse(node, "a tier needs either `burn`, such as 14.4, or `budget`, such as 2%");
            }
        };
        let tier = Tier { long, short, burn };
        let Some(error) = unreachable(slo, &tier) else { return Some(tier) };
        let help = "lower the tier's `burn` or `budget`, or raise the objective".to_owned();
        self.yaml.report(error.at(self.yaml.location(node)).with_help(help));
        None
    }

    fn positive_number(&mut self, node: &Node, what: &str) -> Option<f64> {
        self.yaml.parse_with(node, |text| {
            // `check --describe` writes a burn rate as 14.4x.
            let number = text
                .trim_end_matches(['x', '×'])
                .parse::<f64>()
                .ok()
                .filter(|number| number.is_finite() && *number > 0.0);
            number.ok_or_else(|| format!("`{text}` is not a number above 0: {what}"))
        })
    }
}

/// A bare 2 could mean 2% or 200%, so the sign is needed.
fn share_of_budget(text: &str) -> Result<f64, String> {
    let percent = text.trim().strip_suffix('%').and_then(|digits| digits.trim().parse::<f64>().ok());
    let share = percent.filter(|percent| percent.is_finite() && *percent > 0.0).map(|percent| percent / 100.0);
    share.ok_or_else(|| format!("`{text}` is not a share of the budget: write a percentage, such as 2%"))
}

fn unreachable(slo: &Slo, tier: &Tier) -> Option<Diagnostic> {
    const ROUNDING: f64 = 1e-9;
    if tier.burn * slo.budget <= 1.0 + ROUNDING {
        return None;
    }
    let message = format!("the tier of {} at a burn rate of {} can never fire", tier.long, number::plain(tier.burn));
    let (objective, fastest) = (percent(1.0 - slo.budget), number::rounded(1.0 / slo.budget, 4));
    Some(
        Diagnostic::error(message)
            .why(format!("at an objective of {objective}, a total outage has a burn rate of {fastest}")),
    )
}

/// A template that prints `text`.
fn as_template(text: &str) -> String {
    if text.contains('{') { format!("{{{{ {} }}}}", Quoted(text)) } else { text.to_owned() }
}

fn summary(slo: &Slo) -> String {
    let mut places = Vec::new();
    for name in &slo.by {
        let is_plain = LabelName(name).to_string() == *name;
        let value = if is_plain { format!("$labels.{name}") } else { format!("index $labels {}", Quoted(name)) };
        places.push(format!("{}={{{{ {value} }}}}", as_template(name)));
    }
    let place = if places.is_empty() { String::new() } else { format!(" ({})", places.join(", ")) };
    format!(
        r#"{}{place} is burning its error budget {{{{ $value | printf "%.1f" }}}} times too fast"#,
        as_template(&slo.name)
    )
}

/// It names no tier, so that it stays true when one is tuned.
fn description(slo: &Slo) -> String {
    let good = slo
        .latency()
        .map_or_else(|| "are good".to_owned(), |latency| format!("are within {}", latency.under_as_written));
    let (objective, period) = (percent(1.0 - slo.budget), slo.period);
    format!(
        r#"The objective is that {objective} of events {good} over {period}. The budget would last {period} at a burn rate of 1, and the rate is {{{{ $value | printf "%.1f" }}}}."#
    )
}

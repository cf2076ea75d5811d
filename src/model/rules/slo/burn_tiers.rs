//! The multi-window burn alerts of the SRE workbook: their tiers, and the expression that they stand for.

use super::definition::Slo;
use crate::base::number;
use crate::base::time::Duration;
use crate::syntax::promql::{Binary, BinaryOp, Build, Comparison, Expr, ExprKind, SetOp};

/// The workbook's windows are too long for a shorter period.
pub const SHORTEST_PERIOD: Duration = Duration::hours(7 * 24);
/// A long window over its short one.
const WINDOW_RATIO: i64 = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Urgency {
    Page,
    Ticket,
}

/// Fires while both windows burn at least this fast.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tier {
    pub long: Duration,
    pub short: Duration,
    pub burn: f64,
}

/// When one of an SLO's alerts fires.
#[derive(Clone, Debug, PartialEq)]
pub struct Trigger {
    /// There is at least one.
    pub tiers: Vec<Tier>,
    /// The fewest bad events in the first tier's long window.
    pub floor: Option<f64>,
}

impl Urgency {
    pub const ALL: [Self; 2] = [Self::Page, Self::Ticket];

    /// The alert's key in an SLO's `alerts`, and its severity.
    pub fn word(self) -> &'static str {
        match self {
            Self::Page => "page",
            Self::Ticket => "ticket",
        }
    }

    /// `CheckoutApiFastBurn`, for the page of `checkout_api`.
    pub fn alert_name(self, slo: &str) -> String {
        let mut name = String::new();
        for word in slo.split(|c: char| !c.is_alphanumeric()) {
            let mut characters = word.chars();
            name.extend(characters.next().into_iter().flat_map(char::to_uppercase).chain(characters));
        }
        match self {
            Self::Page => name + "FastBurn",
            Self::Ticket => name + "SlowBurn",
        }
    }

    /// Each tier fires when the workbook's share of the period's budget goes within the workbook's window.
    pub fn usual_tiers(self, period: Duration) -> Vec<Tier> {
        let hours_and_shares = match self {
            Self::Page => [(1, 0.02), (6, 0.05)],
            Self::Ticket => [(24, 0.1), (72, 0.1)],
        };
        let mut tiers = Vec::new();
        for (hours, share) in hours_and_shares {
            let long = Duration::hours(hours);
            // A service that burns more slowly than 1 meets its objective.
            let burn = burn_that_spends(share, long, period).max(1.0);
            tiers.push(Tier { long, short: usual_short_window(long), burn });
        }
        tiers
    }
}

/// The burn rate at which a share of the period's budget goes within `window`.
pub fn burn_that_spends(share: f64, window: Duration, period: Duration) -> f64 {
    let burn = share * period.seconds() / window.seconds();
    number::rounded(burn, 6).parse().unwrap_or(burn)
}

pub fn usual_short_window(long: Duration) -> Duration {
    Duration(long.millis() / WINDOW_RATIO)
}

impl Trigger {
    /// The alert's expression, with a line for each tier.
    pub fn text(&self, slo: &Slo) -> String {
        let call = |function, window| Build::default().over_time(function, slo.argument(), window);
        let mut arms = Vec::new();
        for Tier { long, short, burn } in &self.tiers {
            let burn = number::plain(*burn);
            arms.push(format!("{} >= {burn} and {} >= {burn}", call("burn", *long), call("burn", *short)));
        }
        let mut text = match &arms[..] {
            [only] => only.clone(),
            several => format!("({})", several.join(")\nor (")),
        };
        if let (Some(floor), Some(first)) = (self.floor, self.tiers.first()) {
            if arms.len() > 1 {
                text = format!("({text})");
            }
            text += &format!("\nunless {} < {}", call("bad_events", first.long), number::plain(floor));
        }
        text
    }

    /// The trigger whose text means `expr`, if there is one.
    pub fn of(expr: &Expr, slo: &Slo) -> Option<Self> {
        let (arms, floor) = match operands(expr, BinaryOp::Set(SetOp::Unless)) {
            Some([arms, guard]) => (arms, Some(operands(guard, BinaryOp::Filter(Comparison::Less))?[1].constant()?)),
            None => (expr, None),
        };
        let mut tiers = Vec::new();
        let mut rest = arms;
        while let Some([earlier, last]) = operands(rest, BinaryOp::Set(SetOp::Or)) {
            tiers.insert(0, tier_of(last)?);
            rest = earlier;
        }
        tiers.insert(0, tier_of(rest)?);
        // Only numbers and windows were read, so whatever else differs shows here.
        let trigger = Self { tiers, floor };
        let again = crate::syntax::promql::parse(&trigger.text(slo)).ok()?;
        (without_parentheses(&again) == without_parentheses(expr)).then_some(trigger)
    }
}

fn operands(expr: &Expr, wanted: BinaryOp) -> Option<[&Expr; 2]> {
    let Binary { op, lhs, rhs, .. } = expr.unparenthesized().as_binary()?;
    (*op == wanted).then_some([lhs, rhs])
}

fn tier_of(arm: &Expr) -> Option<Tier> {
    let [long, short] = operands(arm, BinaryOp::Set(SetOp::And))?;
    let window = |condition: &Expr| condition.descendants().find_map(Expr::window);
    let burn = operands(long, BinaryOp::Filter(Comparison::GreaterOrEqual))?[1].constant()?;
    let tier = Tier { long: window(long)?, short: window(short)?, burn };
    (tier.short < tier.long && burn > 0.0).then_some(tier)
}

/// Each node's text, with the tree's shape shown by the order.
fn without_parentheses(expr: &Expr) -> Vec<String> {
    let nodes = expr.descendants().filter(|node| !matches!(node.kind(), ExprKind::Paren(_)));
    nodes
        .map(|node| node.as_binary().map_or_else(|| node.to_string(), |binary| binary.operator().to_string()))
        .collect()
}

//! All the versions of an alert that may be tried, and the rule that each stands for.

use index_vec::IndexVec;

use super::default_values;
use super::floor::Floor;
use super::knob::{Choice, Knob, KnobId, KnobKind, Value};
use super::sites::Sites;
use super::tries::Try;
use crate::base::diagnostic::{Edit, InputError, Span, edited};
use crate::base::option_name::OptionName;
use crate::base::time::Duration;
use crate::model::analysis::{Facts, conditions};
use crate::model::rules::{Latch, Rule};
use crate::syntax::promql::{Binary, BinaryOp, ExprKind, Selector, SetOp};

pub struct Space<'r> {
    pub rule: &'r Rule,
    pub knobs: IndexVec<KnobId, Knob>,
    sites: Sites,
    floor: Option<Floor>,
}

/// What is to be tried.
pub struct SpaceOptions<'a> {
    pub tries: &'a [Try],
    pub max_delay: Duration,
    pub may_latch: bool,
}

impl<'r> Space<'r> {
    /// Equal thresholds change together, and so do equal windows.
    pub fn new(rule: &'r Rule, facts: &Facts<'_>, space_options: &SpaceOptions<'_>) -> Result<Self, InputError> {
        let sites = Sites::of(rule, facts.analysis);
        let floor = if sites.has_floor { None } else { Floor::of(facts) };
        let policy = rule.policy().cloned().unwrap_or_default();
        let mut knobs: Vec<Knob> = Vec::new();
        let mut add = |kind, present, usual: Vec<Value>| {
            let named: Vec<_> = space_options.tries.iter().filter(|it| it.is_for(kind, present)).collect();
            let values = if named.is_empty() { usual } else { named.iter().flat_map(|it| it.values.clone()).collect() };
            if !knobs.iter().any(|knob| knob.kind == kind && knob.present_value() == present) {
                knobs.push(Knob::new(kind, present, values));
            }
        };
        for site in &sites.windows {
            let recorded = site.siblings.iter().flat_map(|all| all.keys()).map(|window| Value::Length(*window));
            add(
                KnobKind::Window,
                Value::Length(site.window),
                recorded.chain(default_values::windows(site.window)).collect(),
            );
        }
        for site in &sites.thresholds {
            add(KnobKind::Threshold, Value::Number(site.value), default_values::thresholds(site.value));
        }
        if floor.is_some() {
            add(KnobKind::Floor, Value::Number(0.0), default_values::floors());
        }
        add(
            KnobKind::For,
            Value::Length(policy.pending_for),
            default_values::pending_for(policy.pending_for, space_options.max_delay),
        );
        add(KnobKind::KeepFiringFor, Value::Length(policy.keep_firing_for), default_values::keep_firing_for());
        let has_plain_latch = matches!(policy.latch, None | Some(Latch::AllClear)) && policy.owner.is_none();
        if space_options.may_latch && has_plain_latch && conditions(&rule.expr.written).len() > 1 {
            add(
                KnobKind::Latch,
                Value::Switch(policy.latch.is_some()),
                vec![Value::Switch(false), Value::Switch(true)],
            );
        }
        if let Some(misfit) = space_options.tries.iter().find_map(|it| it.misfit(&knobs)) {
            return Err(InputError::new(format!("{}: {misfit}", OptionName::Tries)));
        }
        let knobs = knobs.into_iter().map(|knob| without_unrecorded(knob, &sites)).collect();
        Ok(Self { rule, knobs, sites, floor })
    }

    pub fn present(&self) -> Choice {
        self.knobs.iter().map(|knob| knob.present).collect()
    }

    /// How many versions there are.
    pub fn size(&self) -> usize {
        self.knobs.iter().fold(1, |size: usize, knob| size.saturating_mul(knob.values.len()))
    }

    pub fn changed(&self, choice: &Choice) -> Vec<KnobId> {
        self.knobs.indices().filter(|id| choice[*id] != self.knobs[*id].present).collect()
    }

    /// How far `choice` is from the present rule: the steps along each knob's values, added up.
    pub fn distance(&self, choice: &Choice) -> usize {
        self.knobs.iter().zip(choice).map(|(knob, place)| place.abs_diff(knob.present)).sum()
    }

    /// The value that takes the place of `present`, if it is another.
    fn new_value(&self, choice: &Choice, kind: KnobKind, present: Option<Value>) -> Option<Value> {
        let mut changed = self.changed(choice).into_iter().map(|id| (&self.knobs[id], choice[id]));
        let (knob, place) =
            changed.find(|(it, _)| it.kind == kind && present.is_none_or(|value| value == it.present_value()))?;
        Some(knob.values[place])
    }

    fn new_length(&self, choice: &Choice, kind: KnobKind, present: Duration) -> Duration {
        match self.new_value(choice, kind, Some(Value::Length(present))) {
            Some(Value::Length(length)) => length,
            Some(_) | None => present,
        }
    }

    /// A long window must stay longer than a short one.
    pub fn is_sensible(&self, choice: &Choice) -> bool {
        let windows = self.knobs.iter().zip(choice).filter(|(knob, _)| knob.kind == KnobKind::Window);
        let mut windows: Vec<_> = windows.map(|(knob, place)| (knob.present_value(), knob.values[*place])).collect();
        windows.sort_by(|a, b| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal));
        windows.windows(2).all(|pair| pair[0].1 < pair[1].1)
    }

    /// What some version reads, and the rule itself may not.
    pub fn other_selectors(&self) -> Vec<Selector> {
        let siblings = self.sites.windows.iter().flat_map(|site| &site.siblings).flat_map(|all| all.values());
        siblings.chain(self.floor.iter().flat_map(|floor| floor.count.selectors())).cloned().collect()
    }

    pub fn rule(&self, choice: &Choice) -> Result<Rule, InputError> {
        let mut rule = self.rule.clone();
        if let Some(text) = edited(rule.expr(), self.edits(choice)).filter(|text| text != rule.expr()) {
            rule.set_expr(&text)?;
        }
        let mut policy = rule.policy().cloned().unwrap_or_default();
        policy.pending_for = self.new_length(choice, KnobKind::For, policy.pending_for);
        policy.keep_firing_for = self.new_length(choice, KnobKind::KeepFiringFor, policy.keep_firing_for);
        if let Some(Value::Switch(is_on)) = self.new_value(choice, KnobKind::Latch, None) {
            policy.latch = is_on.then_some(Latch::AllClear);
        }
        rule.set_policy(policy)?;
        Ok(rule)
    }

    /// The edits that `choice` makes to the rule's expression.
    pub fn edits(&self, choice: &Choice) -> Vec<Edit> {
        let mut edits = Vec::new();
        for site in &self.sites.thresholds {
            let new = self.new_value(choice, KnobKind::Threshold, Some(Value::Number(site.value)));
            edits.extend(new.map(|value| Edit { span: site.span, text: value.to_string() }));
        }
        for site in &self.sites.windows {
            let window = self.new_length(choice, KnobKind::Window, site.window);
            if window != site.window
                && let Some(text) = site.text(window)
            {
                edits.push(Edit { span: site.span, text });
            }
        }
        if let (Some(floor), Some(Value::Number(events))) = (&self.floor, self.new_value(choice, KnobKind::Floor, None))
        {
            edits.extend(
                self.guard_edits(&floor.guard(events, self.new_length(choice, KnobKind::Window, floor.window))),
            );
        }
        edits
    }

    /// `unless` binds more tightly than `or`.
    fn guard_edits(&self, guard: &str) -> Vec<Edit> {
        let root = &self.rule.expr.written;
        let [start, end] = [root.span.start, root.span.end].map(|at| Span::new(at, at));
        let space = if self.rule.expr().contains('\n') { '\n' } else { ' ' };
        if !matches!(root.kind(), ExprKind::Binary(Binary { op: BinaryOp::Set(SetOp::Or), .. })) {
            return vec![Edit { span: end, text: format!("{space}{guard}") }];
        }
        vec![Edit { span: start, text: "(".to_owned() }, Edit { span: end, text: format!("){space}{guard}") }]
    }
}

/// A window that is part of a metric's name can only become one that is recorded too.
fn without_unrecorded(knob: Knob, sites: &Sites) -> Knob {
    let (KnobKind::Window, Value::Length(present)) = (knob.kind, knob.present_value()) else { return knob };
    let is_there = |value: &Value| {
        let mut own = sites.windows.iter().filter(|site| site.window == present);
        matches!(value, Value::Length(window) if own.all(|site| site.text(*window).is_some()))
    };
    Knob::new(knob.kind, knob.present_value(), knob.values.iter().copied().filter(is_there))
}

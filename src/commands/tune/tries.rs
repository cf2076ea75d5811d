//! The values that a user asks to have tried.

use std::str::FromStr;

use super::knob::{Knob, KnobKind, Value};
use crate::base::option_name::OptionName;
use crate::base::time::Duration;

/// Values to try, parsed from text such as `for=2m,5m`, or `window:1h=30m,2h` for one of several windows.
#[derive(Clone, Debug)]
pub struct Try {
    pub(super) kind: KnobKind,
    present: Option<Value>,
    pub(super) values: Vec<Value>,
}

fn value(kind: KnobKind, text: &str) -> Result<Value, String> {
    let text = text.trim();
    match kind {
        KnobKind::Threshold | KnobKind::Floor => match text.parse::<f64>() {
            Ok(number) if number.is_finite() && (kind == KnobKind::Threshold || number >= 0.0) => {
                Ok(Value::Number(number))
            }
            Ok(_) | Err(_) => Err(format!("`{text}` is not a {}", kind.word())),
        },
        KnobKind::Window | KnobKind::For | KnobKind::KeepFiringFor => match text.parse::<Duration>() {
            Ok(Duration::ZERO) if kind == KnobKind::Window => Err("a window must be longer than 0".to_owned()),
            Ok(length) => Ok(Value::Length(length)),
            Err(error) => Err(error.to_string()),
        },
        KnobKind::Latch => match text {
            "true" | "on" | "yes" => Ok(Value::Switch(true)),
            "false" | "off" | "no" => Ok(Value::Switch(false)),
            _ => Err(format!("`{text}` is not true or false")),
        },
    }
}

impl FromStr for Try {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let words = KnobKind::ALL.map(KnobKind::word).join(", ");
        let (knob, values) = text.split_once('=').ok_or(format!("write it as for=2m,5m, with one of: {words}"))?;
        let (word, present) = knob.split_once(':').map_or((knob, None), |(word, present)| (word, Some(present)));
        let kind = KnobKind::ALL.into_iter().find(|kind| kind.word() == word.trim().replace('-', "_"));
        let kind = kind.ok_or(format!("`{word}` is not one of: {words}"))?;
        Ok(Self {
            kind,
            present: present.map(|text| value(kind, text)).transpose()?,
            values: values.split_terminator(',').map(|text| value(kind, text)).collect::<Result<_, _>>()?,
        })
    }
}

impl Try {
    pub(super) fn is_for(&self, kind: KnobKind, present: Value) -> bool {
        self.kind == kind && self.present.is_none_or(|named| named == present)
    }

    /// Says why it fits none of `knobs`.
    pub(super) fn misfit(&self, knobs: &[Knob]) -> Option<String> {
        if self.values.is_empty() || knobs.iter().any(|knob| self.is_for(knob.kind, knob.present_value())) {
            return None;
        }
        let word = self.kind.word();
        let alike: Vec<_> =
            knobs.iter().filter(|it| it.kind == self.kind).map(|it| it.present_value().to_string()).collect();
        Some(match self.kind {
            _ if !alike.is_empty() => format!("the rule has no such {word}; it has {}", alike.join(", ")),
            KnobKind::Latch => {
                format!("a latch needs two conditions, must compile, and does not go with {}", OptionName::Stock)
            }
            KnobKind::Floor => "a floor needs a rule on one ratio of counted events, that has no floor yet".to_owned(),
            KnobKind::Threshold | KnobKind::Window | KnobKind::For | KnobKind::KeepFiringFor => {
                format!("the rule has no {word} that can be changed")
            }
        })
    }
}

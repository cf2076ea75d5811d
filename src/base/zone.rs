//! The time zone in which times are shown to people.

use chrono::{DateTime, Offset, SecondsFormat};
use chrono_tz::Tz;

use crate::base::time::{Duration, Timestamp};

#[derive(Clone, Copy, Debug, Default)]
pub struct Zone(pub Tz);

impl Zone {
    /// Finds a zone by its name, in any letter case.
    pub fn named(name: &str) -> Result<Self, String> {
        match chrono_tz::TZ_VARIANTS.iter().find(|zone| zone.name().eq_ignore_ascii_case(name)) {
            Some(zone) => Ok(Self(*zone)),
            None => Err(format!("`{name}` is not a time zone such as Europe/Berlin")),
        }
    }

    pub fn name(self) -> &'static str {
        self.0.name()
    }

    pub fn local(self, time: Timestamp) -> Option<DateTime<Tz>> {
        Some(time.to_utc()?.with_timezone(&self.0))
    }

    /// How far the zone's clocks are ahead of UTC.
    pub fn offset(self, time: Timestamp) -> Duration {
        let seconds = self.local(time).map_or(0, |local| local.offset().fix().local_minus_utc());
        Duration(i64::from(seconds) * 1000)
    }

    /// Writes a time as RFC 3339, which the flags accept.
    pub fn exact(self, time: Timestamp) -> String {
        self.local(time).map_or_else(|| time.to_string(), |local| local.to_rfc3339_opts(SecondsFormat::AutoSi, true))
    }
}

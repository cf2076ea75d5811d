//! Turns a replay's options into a request to a server.

use crate::base::diagnostic::InputError;
use crate::base::option_name::OptionName;
use crate::base::period::Period;
use crate::base::progress::Meter;
use crate::base::time::Timestamp;
use crate::commands::replay::{INCIDENT_ALERT, ReplayOptions};
use crate::input::series::{ReadOptions, SeriesSet};
use crate::input::server::{self, Client, Request};
use crate::model::rules::RuleSet;

pub fn fetch(
    client: &Client,
    pushes_down: bool,
    versions: &[RuleSet],
    reading: &ReadOptions,
    options: &ReplayOptions,
) -> Result<SeriesSet, InputError> {
    let now = Timestamp::now();
    let to = options.to.unwrap_or(now).min(now);
    let Some(from) = options.from.filter(|from| *from <= to) else {
        let (from, to) = (OptionName::From, OptionName::To);
        return Err(InputError::of_options(format!("{from} must come before {to}, and not be in the future")));
    };
    // A mistake in the pattern is reported as the user wrote it.
    options.scope()?;
    let mut running = options.clone();
    running.alert = match (&options.alert, &options.alertmanager) {
        (Some(asked_for), None) => Some(format!("{asked_for}|{INCIDENT_ALERT}")),
        // Any alert may inhibit one that is asked for.
        (None, _) | (_, Some(_)) => None,
    };
    // A server has no exact count.
    running.extrapolate |= pushes_down;

    let meter = options.progress.start("fetching");
    let request = request(client, Period { from, to }, &running, &*meter)?;
    if !pushes_down {
        return server::fetch(&request, versions, reading);
    }
    let series = server::push_down(&request, versions, reading)?;
    Ok(SeriesSet { counting: Some(running.counting()), ..series })
}

pub fn request<'a>(
    client: &'a Client,
    Period { from, to }: Period,
    options: &'a ReplayOptions,
    meter: &'a dyn Meter,
) -> Result<Request<'a>, InputError> {
    let scope = options.scope()?;
    Ok(Request { server: client, from, to, options: options.for_engine(from, to), scope, zone: options.zone, meter })
}

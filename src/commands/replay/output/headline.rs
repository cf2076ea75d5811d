//! What a report's first line says of the firings.

use crate::base::number::counted;
use crate::base::option_name::OptionName;
use crate::commands::replay::Report;
use crate::render::words::some_names;

/// `3 firings`, and those that were on already.
pub fn firings(report: &Report) -> String {
    match (report.firings(), report.earlier_firings()) {
        (count, 0) => counted(count, "firing"),
        (count, earlier) => format!("{} and {earlier} that began earlier", counted(count, "new firing")),
    }
}

/// A sentence, if the compiled rules would have other firings.
pub fn when_compiled(report: &Report) -> Option<String> {
    let difference = report.when_compiled.as_ref()?;
    let change = match (difference.gained, difference.lost) {
        (gained, 0) => format!("gain {}", counted(gained, "firing")),
        (0, lost) => format!("lose {}", counted(lost, "firing")),
        (gained, lost) => format!("gain {} and lose {lost}", counted(gained, "firing")),
    };
    let names = some_names(difference.alerts.iter().map(String::as_str));
    Some(format!(
        "Compiled, {names} would {change}, as increase() counts otherwise; {} shows that.",
        OptionName::Extrapolate
    ))
}

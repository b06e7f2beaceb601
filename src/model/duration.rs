//! Durations in the syntax that Terraform users know: `90m`, `1h30m`.

use std::time::Duration;

const LONGEST: Duration = Duration::from_secs(365 * 24 * 3600);

pub fn parse(text: &str) -> Result<Duration, String> {
    // Lower case keeps `30M` from meaning thirty months.
    humantime::parse_duration(&text.trim().to_lowercase())
        .ok()
        .filter(|duration| *duration <= LONGEST)
        .ok_or_else(|| {
            format!(
                "{text:?} is not a duration. Write it with a unit, such as \"30m\" or \"1h30m\"."
            )
        })
}

pub fn format(duration: Duration) -> String {
    match duration.as_millis() {
        millis if millis % 60_000 == 0 => format!("{}m", millis / 60_000),
        millis if millis % 1000 == 0 => format!("{}s", millis / 1000),
        millis => format!("{millis}ms"),
    }
}

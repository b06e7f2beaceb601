//! The smoke journey: one small cluster, our unconfirmed beliefs, the main job, a clean-up and a report.

mod announcement;
mod beliefs;
mod cleanup;
mod job;
mod redaction;
mod redaction_cases;
mod report;
mod signals;
mod site;
mod steps;
mod trip;
mod versions;

use std::io::Write;
use std::time::Instant;

use report::Report;
use signals::Signals;
use steps::{Outcome, Work};
use trip::Trip;

const PLEASE_REPORT: &str =
    "A step failed, or a belief did not hold. Please attach the report to a bug report.";

#[test]
fn journey() {
    if !std::env::var("TF_ACC").is_ok_and(|it| it == "1") {
        say(&announcement::preview());
        std::process::exit(2);
    }

    let signals = Signals::catch();
    let mut trip = Trip::new(signals.stop.clone());
    let mut report = Report::new(&trip);
    say(&announcement::of(trip.p.cloud, trip.p.name()));

    let mut has_stopped = false;
    for step in steps::of(trip.p.cloud) {
        let start = Instant::now();
        let outcome = match step.work {
            Work::OutOfReach(why) => Outcome::NotTried(why.into()),
            _ if trip.stop.is_cancelled() => Outcome::NotTried("The run was interrupted.".into()),
            _ if has_stopped => Outcome::NotTried("An earlier step failed.".into()),
            _ => step.take(&mut trip),
        };
        has_stopped |= matches!((&step.work, &outcome), (Work::Job(_), Outcome::Failed(_)));
        report.add(step.name, outcome, start.elapsed(), &trip);
    }

    let start = Instant::now();
    let outcome = cleanup::run(&mut trip);
    let has_left_something = matches!(outcome, Outcome::Failed(_));
    report.add(cleanup::NAME, outcome, start.elapsed(), &trip);
    say(&format!("\nThe report is in {}", report.path.display()));

    drop(trip);
    signals.release();
    if has_stopped || has_left_something {
        // The suite may follow, and would pay for the same failure with each scenario.
        say(PLEASE_REPORT);
        std::process::exit(101);
    }
    assert!(report.is_clean(), "{PLEASE_REPORT}");
}

/// Writes past the test harness, which would hold the words back until the end. A terminal that
/// has gone must not stop the clean-up, so errors are ignored.
fn say(text: &str) {
    let _ = writeln!(std::io::stderr(), "{text}");
}

//! Times the real CLI with kubepool, with azurerm, and with no provider at all, against the sandbox.

mod estate;
mod measure;
#[path = "../../tests/support/mod.rs"]
mod support;

use std::time::Duration;

use estate::{Contender, Estate};
use measure::{Figures, measure, median};

const PLAN: &[&str] = &["plan", "-detailed-exitcode", "-no-color"];
const AMPLE: Duration = Duration::from_secs(600);

fn main() {
    // azurerm would need a quarter of an hour for the throttled fleet. A run that is ended gives a lower bound.
    let time_box = Duration::from_secs(std::env::var("TIME_BOX").map_or(300, |seconds| seconds.parse().unwrap()));
    println!("| Work | Provider | Seconds | Requests | 429s | Peak MiB |\n|---|---|--:|--:|--:|--:|");
    for contender in [Contender::Kubepool, Contender::Azurerm, Contender::Floor] {
        let row = |work: &str, figures: &Figures| println!("| {work} | {} | {figures} |", contender.name());
        let estate = Estate::new(contender);
        let project = &estate.project;
        row("Validate", &median(5, || measure(project, &["validate"], AMPLE)));

        // Without a Retry-After azurerm would wait ten seconds between polls.
        project.control("conditions --latency-ms 100 --operation-ms 1000 --retry-after 1");
        let creation = measure(project, &["apply", "-auto-approve"], AMPLE);
        row("Create 100 pools", &creation);
        row("Plan 100 pools", &median(5, || measure(project, PLAN, AMPLE)));

        estate.multiply(10, &creation.log);
        project.control("conditions --latency-ms 100 --throttle");
        let runs = if contender == Contender::Kubepool { 3 } else { 1 };
        row("Plan 1,000 pools, throttled", &median(runs, || measure(project, PLAN, time_box)));
    }
    let binaries = [
        ("kubepool", env!("CARGO_BIN_EXE_terraform-provider-kubepool").into()),
        ("azurerm", support::tool("terraform-provider-azurerm")),
    ];
    for (name, path) in binaries {
        println!("\n{name} binary: {:.1} MB", std::fs::metadata(path).unwrap().len() as f64 / 1e6);
    }
}

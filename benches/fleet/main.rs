//! Times the real CLI with kubepool, with azurerm, and with no provider at all, against the
//! sandbox.

mod contender;
mod measure;
mod nodes;
mod reaction;
#[path = "../../tests/support/mod.rs"]
mod support;

use std::time::Duration;

use contender::Contender;
use measure::{Figures, measure, median};
use support::{Cli, Cloud, Project};

const PLAN: &[&str] = &["plan", "-detailed-exitcode", "-no-color"];
const AMPLE: Duration = Duration::from_secs(600);

fn main() {
    println!(
        "| Work | Provider | Seconds | Requests | 429s | Peak MiB |\n|---|---|--:|--:|--:|--:|"
    );
    [Contender::Kubepool, Contender::Azurerm, Contender::Floor]
        .into_iter()
        .for_each(fleet);
    let figures = nodes::read(&Project::new(Cli::Terraform, Cloud::Aks));
    println!("| Read 5,000 Nodes | kubepool | {figures} |");

    println!(
        "\n| Back end | Seconds after Ctrl-C | Seconds after the operations' end |\n|---|--:|--:|"
    );
    for cloud in [Cloud::Aks, Cloud::Rosa, Cloud::Capi] {
        let times = reaction::measure(&Project::new(Cli::Terraform, cloud));
        println!(
            "| {cloud:?} | {:.2} | {:.2} |",
            times.to_interrupt.as_secs_f64(),
            times.to_end.as_secs_f64()
        );
    }

    let binaries = [
        (
            "kubepool",
            env!("CARGO_BIN_EXE_terraform-provider-kubepool").into(),
        ),
        ("azurerm", support::tool("terraform-provider-azurerm")),
    ];
    for (name, path) in binaries {
        println!(
            "\n{name} binary: {:.1} MB",
            std::fs::metadata(path).unwrap().len() as f64 / 1e6
        );
    }
}

fn fleet(contender: Contender) {
    let row =
        |work: &str, figures: &Figures| println!("| {work} | {} | {figures} |", contender.name());
    let project = &contender.project();
    row(
        "Validate",
        &median(11, || measure(project, &["validate"], AMPLE)),
    );

    // Without a Retry-After azurerm would wait ten seconds between polls.
    project.control("conditions --latency-ms 100 --operation-ms 1000 --retry-after 1");
    let creation = measure(project, &["apply", "-auto-approve"], AMPLE);
    row("Create 100 pools", &creation);
    row(
        "Plan 100 pools",
        &median(5, || measure(project, PLAN, AMPLE)),
    );

    project.multiply(10, &creation.log);
    project.write_fleet(contender.configuration(), 10);
    project.control("conditions --latency-ms 100 --throttle");
    // azurerm would need a quarter of an hour. A run that is ended gives a lower bound.
    let time_box = Duration::from_secs(
        std::env::var("TIME_BOX").map_or(180, |seconds| seconds.parse().unwrap()),
    );
    let runs = if contender == Contender::Azurerm {
        1
    } else {
        3
    };
    row(
        "Plan 1,000 pools, throttled",
        &median(runs, || measure(project, PLAN, time_box)),
    );
}

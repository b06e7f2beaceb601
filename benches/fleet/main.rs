//! Times the real CLI with kubepool, with each cloud's own provider, and with no provider at all,
//! against the sandbox. Arguments keep it to some parts: aks, eks, gke, nodes and reaction.

mod contender;
mod measure;
mod nodes;
mod reaction;
#[path = "../../tests/support/mod.rs"]
mod support;

use std::time::Duration;

use contender::Contender;
use measure::{Figures, measure, median};
use support::Cloud;

const PLAN: &[&str] = &["plan", "-detailed-exitcode", "-no-color"];
const APPLY: &[&str] = &["apply", "-auto-approve"];
const AMPLE: Duration = Duration::from_secs(600);

fn main() {
    let arguments = std::env::args().skip(1);
    let only: Vec<_> = arguments.filter(|it| !it.starts_with('-')).collect();
    let wants = |part: &str| only.is_empty() || only.iter().any(|it| it == part);

    println!(
        "| Work | Provider | Seconds | Requests | 429s | Peak MiB |\n|---|---|--:|--:|--:|--:|"
    );
    if wants("aks") {
        [Contender::Kubepool, Contender::Peer, Contender::Floor]
            .into_iter()
            .for_each(aks_fleet);
    }
    for (part, cloud, work) in [
        ("eks", Cloud::Eks, "Plan 30 EKS groups"),
        ("gke", Cloud::Gke, "Plan 30 GKE pools"),
    ] {
        if wants(part) {
            plan_one_cluster(Contender::Kubepool, cloud, work);
            plan_one_cluster(Contender::Peer, cloud, work);
        }
    }
    if wants("nodes") {
        let figures = nodes::read(&contender::untuned(Cloud::Aks));
        println!("| Read 5,000 Nodes | kubepool | {figures} |");
    }
    if wants("reaction") {
        reactions();
    }
    binaries();
}

fn aks_fleet(contender: Contender) {
    let name = contender.name(Cloud::Aks);
    let row = |work: &str, figures: &Figures| println!("| {work} | {name} | {figures} |");
    let project = &contender.project(Cloud::Aks);
    row(
        "Validate",
        &median(11, || measure(project, &["validate"], AMPLE)),
    );

    // Without a Retry-After azurerm would wait ten seconds between polls.
    project.control("conditions --latency-ms 100 --operation-ms 1000 --retry-after 1");
    let creation = measure(project, APPLY, AMPLE);
    row("Create 100 AKS pools", &creation);
    row(
        "Plan 100 AKS pools",
        &median(5, || measure(project, PLAN, AMPLE)),
    );

    project.multiply(10, &creation.log);
    project.write_fleet(contender.configuration(Cloud::Aks), 10);
    project.control("conditions --latency-ms 100 --throttle");
    // azurerm would need a quarter of an hour. A run that is ended gives a lower bound.
    let time_box = Duration::from_secs(
        std::env::var("TIME_BOX").map_or(180, |seconds| seconds.parse().unwrap()),
    );
    let runs = if contender == Contender::Peer { 1 } else { 3 };
    row(
        "Plan 1,000 AKS pools, throttled",
        &median(runs, || measure(project, PLAN, time_box)),
    );
}

fn plan_one_cluster(contender: Contender, cloud: Cloud, work: &str) {
    let project = &contender.project(cloud);
    project.control("conditions --operation-ms 0");
    measure(project, &[APPLY, &["-parallelism=30"]].concat(), AMPLE);

    project.control("conditions --latency-ms 100");
    let figures = median(5, || measure(project, PLAN, AMPLE));
    println!("| {work} | {} | {figures} |", contender.name(cloud));
}

fn reactions() {
    println!(
        "\n| Back end | Seconds after Ctrl-C | Seconds after the operations' end |\n|---|--:|--:|"
    );
    for cloud in [Cloud::Aks, Cloud::Eks, Cloud::Gke, Cloud::Rosa, Cloud::Capi] {
        let times = reaction::measure(&contender::untuned(cloud));
        println!(
            "| {cloud:?} | {:.2} | {:.2} |",
            times.to_interrupt.as_secs_f64(),
            times.to_end.as_secs_f64()
        );
    }
}

fn binaries() {
    println!("\n| Binary | MB |\n|---|--:|");
    let peers = ["azurerm", "aws", "google"]
        .map(|name| (name, support::tool(&format!("terraform-provider-{name}"))));
    for (name, path) in [("kubepool", support::provider())].into_iter().chain(peers) {
        let bytes = std::fs::metadata(path).unwrap().len();
        println!("| {name} | {:.1} |", bytes as f64 / 1e6);
    }
}

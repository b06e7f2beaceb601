//! Stopping and starting clusters and pools.

use crate::support::{Cli, Cloud, Project};

/// What each write since the last call went to, with the power state that it asked for.
fn writes(p: &Project) -> Vec<String> {
    let describe = |it: &kubepool::sandbox::Logged| {
        let path = it.target.split('?').next().unwrap();
        let power = it.body["properties"]["powerState"]["code"].as_str();
        let name = path.rsplit('/').next().unwrap();
        match power.filter(|_| path.contains("agentPools")) {
            Some(power) => format!("{name} {power}"),
            None => name.to_owned(),
        }
    };
    p.writes().iter().map(describe).collect()
}

fn power(p: &Project, what: &str) -> serde_json::Value {
    p.control(&format!("show {what}"))["properties"]["powerState"]["code"].take()
}

#[test]
fn a_cluster_stops_after_its_edits_and_starts_before_those_of_its_pools() {
    let p = Project::new(Cli::Terraform, Cloud::Aks);
    let with = |main: &str, apps: &str| {
        let parked = p.pool("parked", "node_count = 2\nstopped = true");
        p.write(&[p.cluster(main), p.pool("apps", apps), parked])
    };
    with("", "node_count = 2").apply();
    assert_eq!(power(&p, "main parked"), "Stopped");

    let night = "stopped = true\ntags = { a = \"b\" }";
    with(night, "node_count = 3")
        .plan()
        .fails(&["The cluster is stopped before this change", "\"apps\""]);

    p.writes();
    p.control("fault failed-operation --on POST+stop");
    let run = with(night, "node_count = 2").try_apply(&[]);
    run.fails(&["Could not update cluster"])
        .warns(&["This plan stops a cluster"]);
    p.apply();
    assert_eq!(writes(&p), ["main", "stop", "stop"]);
    assert_eq!(p.state("main")["status"], "stopped");

    with(night, "node_count = 3")
        .plan()
        .fails(&["The cluster is stopped", "stopped = false"]);

    // The start brings back every pool, so the parked one is stopped again.
    with("stopped = false\ntags = { a = \"c\" }", "node_count = 3").apply();
    let mut order = writes(&p);
    order[2..].sort();
    assert_eq!(order, ["start", "main", "apps Running", "parked Stopped"]);
    assert_eq!([p.live("apps").count, p.live("workers").count], [3, 2]);
    assert_eq!(p.state("apps")["status"], "ready");

    p.control("power main stop");
    p.plan().plans(&[("main", "update"), ("parked", "update")]);
    with("tags = { a = \"c\" }", "node_count = 3").apply();
    p.sent_nothing();
    assert_eq!(power(&p, "main"), "Stopped");
}

#[test]
fn a_pool_is_stopped_started_and_replaced_without_losing_its_size() {
    let p = Project::new(Cli::Tofu, Cloud::Aks);
    let with = |body: &str| {
        let body = format!(
            "name_prefix = \"job\"\n{body}\nlifecycle {{\ncreate_before_destroy = true\n}}"
        );
        p.write(&[p.cluster(""), p.pool("job", &body)])
    };
    with("node_count = 2").apply();
    let first = p.state("job")["name"].as_str().unwrap().to_owned();
    let sent = |power: &str| format!("{first} {power}");

    p.writes();
    with("node_count = 3\nstopped = true").apply();
    assert_eq!(writes(&p), [sent("Running"), sent("Stopped")]);

    with("node_count = 4\nstopped = true")
        .plan()
        .fails(&["cannot be resized", "node_count = 4"]);
    with("node_count = 3\nstopped = true\naks {\nmode = \"System\"\n}")
        .plan()
        .fails(&["A System pool cannot be stopped"]);

    with("node_count = 4\nstopped = false").apply();
    assert_eq!(writes(&p), [sent("Running"), sent("Running")]);
    assert_eq!(p.live(&first).count, 4);

    // A successor that is meant to be stopped takes over, and one that is not gets nodes.
    let large = format!("machine_type = {:?}", p.machine(true));
    with(&format!("{large}\nstopped = true")).apply();
    let second = p.live_pools()[0].clone();
    assert!(second != first && p.live_pools().len() == 2);
    assert_eq!(power(&p, &format!("main {second}")), "Stopped");

    with("").plan().fails(&["no size to start at"]);
    with("node_count = 1").apply();
    assert_eq!(p.live_pools().len(), 2);
    assert_eq!(p.live(&p.live_pools()[0]).count, 1);

    // Its delete would come after the stop.
    p.write(&[p.cluster("stopped = true")])
        .plan()
        .fails(&["The cluster is stopped before this change"]);
}

#[test]
fn a_delete_after_a_stop_is_refused_however_late_the_cluster_is_planned() {
    let p = Project::new(Cli::Terraform, Cloud::Aks);
    p.write(&[
        p.cluster(&p.at(0)),
        p.pool("apps", "name_prefix = \"apps\""),
    ])
    .apply();
    let is_refused = |parts: &[String]| {
        let run = p.write(parts).plan();
        run.fails(&["The cluster is stopped before this change"]);
    };

    // Its own plan waits for ARM.
    p.control("fault throttled --on kubernetesVersions --times 3");
    is_refused(&[p.cluster(&(p.at(1) + "stopped = true"))]);

    // It is not even read until a data source has been.
    let versions = "data \"kubepool_versions\" \"all\" {\naks { location = \"westeurope\" }\n}";
    p.control("fault throttled --on kubernetesVersions --times 3");
    is_refused(&[
        p.cluster("stopped = true\ndepends_on = [data.kubepool_versions.all]"),
        versions.into(),
    ]);
}

#[test]
fn a_back_end_that_cannot_stop_or_go_back_says_so() {
    let p = Project::new(Cli::Terraform, Cloud::Rosa);
    let pool = |name: &str, line: &str| {
        p.pool(name, &format!("cluster_id = {:?}\n{line}", p.cluster_id()))
    };
    let run = p
        .write(&[
            p.cluster("stopped = true"),
            pool("a", "stopped = true"),
            pool("b", "allow_rollback = true"),
            pool("c", "allow_rollback = false"),
        ])
        .plan();

    run.fails(&["ROSA does not support stopped", "A cluster"])
        .fails(&["ROSA does not support stopped", "A pool"])
        .fails(&["ROSA does not support allow_rollback"]);
    assert_eq!(run.errors.len(), 3, "{}", run.report());
}

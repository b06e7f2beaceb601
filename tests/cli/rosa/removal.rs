//! The two rules that keep a pool in its cluster: it is the last one, or it has the last untainted nodes.

use super::{ocm, pool_on, project};
use crate::support::Project;

const TAINTED: &str = "taints = [{ key = \"a\", effect = \"NoSchedule\" }]\n";
const UNTAINTED: &str = "Fewer than two untainted nodes";

/// A cluster whose only pools are resources of their own.
fn without_workers(p: &Project, pools: &[String]) {
    p.write(&[&[p.cluster_with(&p.at(0), "")], pools].concat())
        .apply();
    p.outside_delete("workers");
}

#[test]
fn the_last_pool_warns_at_plan_and_goes_with_its_cluster() {
    let p = project();
    without_workers(&p, &[p.pool("apps", "node_count = 2")]);
    let larger = p.pool("apps", "node_count = 2\nmachine_type = \"m5.2xlarge\"");
    p.write(&[p.cluster_with(&p.at(0), ""), larger])
        .plan()
        .fails(&["The last pool cannot be deleted", "name_prefix"]);
    p.write(&[
        p.cluster_with(&p.at(0), ""),
        p.pool("apps", "node_count = 2"),
    ]);
    p.plan_with(&["-destroy"])
        .warns(&["The last pool cannot be deleted"])
        .succeeds();
    p.apply_saved()
        .warns(&["stays until its cluster goes", "last node pool"])
        .succeeds();
    assert_eq!(
        (p.live_version(), p.instance("apps").is_null()),
        (None, true)
    );
}

#[test]
fn losing_the_untainted_nodes_warns_at_plan_and_destroy_takes_one_run() {
    let p = project();
    let batch = p.pool("batch", TAINTED);
    without_workers(&p, &[p.pool("apps", "node_count = 2"), batch.clone()]);
    let with = |apps: String| p.write(&[p.cluster_with(&p.at(0), ""), batch.clone(), apps]);
    for body in [
        &format!("node_count = 2\n{TAINTED}"),
        "autoscaling {\nmin_count = 1\nmax_count = 5\n}",
        "node_count = 1",
    ] {
        with(p.pool("apps", body))
            .plan()
            .warns(&[UNTAINTED])
            .succeeds();
    }
    p.apply_saved().fails(&["2 replicas without taints"]);
    assert_eq!(p.state("apps")["node_count"], 2);
    with(String::new())
        .plan()
        .warns(&[UNTAINTED, "the apply fails, and it stays"])
        .succeeds();
    assert!(
        !with(p.pool("apps", "node_count = 3"))
            .plan()
            .succeeds()
            .report()
            .contains(UNTAINTED)
    );
    p.destroy();
    assert_eq!(p.live_version(), None);
}

#[test]
fn a_refused_pool_stays_in_state_whatever_the_refusal() {
    let p = project();
    let id = ocm::create_cluster(&p, "4.22.7");
    let batch = pool_on(&p, &id, "batch", TAINTED);
    p.write(&[pool_on(&p, &id, "apps", "node_count = 2"), batch.clone()])
        .apply();
    p.outside_delete("workers");
    p.control("conditions --read-only");
    p.write(&[batch]).try_apply(&[]).fails(&["Forbidden"]);
    assert_eq!(p.state("apps")["name"], "apps");
    p.control("conditions");
    p.try_apply(&[])
        .fails(&["without taints", "stays in state"]);
    assert_eq!(p.state("apps")["name"], "apps");
    assert_eq!(p.live("apps").count, 2);
}

#[test]
fn tainting_the_default_pool_warns_at_plan() {
    let p = project();
    let with = |body: &str| {
        p.write(&[p.cluster_with(
            &p.at(0),
            &format!("name = \"workers\"\nnode_count = 2\n{body}"),
        )])
    };
    with(TAINTED).plan().warns(&[UNTAINTED]);
    assert!(!with("").apply().report().contains(UNTAINTED));
    with(TAINTED).plan().warns(&[UNTAINTED]).succeeds();
}

#[test]
fn a_replacement_keeps_a_pool_that_rosa_will_not_let_go_unless_its_cluster_goes_too() {
    let p = project();
    let apps = |naming: &str, machine: &str| {
        p.pool(
            "apps",
            &format!("{naming} = \"apps\"\nnode_count = 2\nmachine_type = {machine:?}"),
        )
    };
    let batch = p.pool("batch", TAINTED);
    without_workers(&p, &[apps("name", "m5.xlarge"), batch.clone()]);
    let with = |apps: String| p.write(&[p.cluster_with(&p.at(0), ""), batch.clone(), apps]);
    for naming in ["name", "name_prefix"] {
        with(apps(naming, "m5.2xlarge"))
            .try_apply(&[])
            .fails(&["without taints", "The pool is kept"]);
        assert_eq!(
            (p.live_pools(), &p.state("apps")["name"]),
            (vec!["apps".into(), "batch".into()], &"apps".into())
        );
    }
    p.try_apply(&["-replace=kubepool_cluster.main"]).succeeds();
    p.is_settled();
    p.outside_delete("workers");
    p.try_apply(&["-replace=kubepool_node_pool.apps"])
        .fails(&["The pool is kept"]);
    p.destroy();
}

//! Pools with a literal `cluster_id`, which the CLIs take in any order with their cluster's upgrade.

use super::{kept, on, replacing, set_up};
use crate::support::{Applying, Project};

on!(all:
    an_upgrade_waits_for_a_pool_that_is_being_made,
    a_new_pool_waits_for_an_upgrade_that_is_under_way,
    a_replacement_that_was_planned_before_the_upgrade_is_refused,
    a_pool_stays_if_its_successor_needs_an_upgrade_that_has_not_come,
);
// The turns are the same on every back end.
on!([aks]:
    ctrl_c_ends_an_upgrade_that_waits_for_its_turn,
    ctrl_c_ends_a_create_that_waits_for_its_turn,
);
// Only AKS goes on reporting the target of an upgrade that has failed.
on!([aks]: no_pool_is_made_at_the_target_of_an_upgrade_that_has_failed);

const UNORDERED: &str = "does not wait for its cluster";

/// Holds back whatever depends on it until the file `open` exists.
const GATE: &str = r#"resource "terraform_data" "gate" {
provisioner "local-exec" { command = "until [ -e open ]; do sleep 0.1; done" }
}"#;
const GATED: &str = "\ndepends_on = [terraform_data.gate]\n";

fn literal(p: &Project, body: &str) -> String {
    p.pool(
        "apps",
        &format!("cluster_id = {:?}\n{body}", p.cluster_id()),
    )
}

/// An apply in which the service holds a pool's create, and the upgrade waits for that.
fn with_waiting_upgrade(p: &Project) -> Applying<'_> {
    set_up(p, &[p.cluster(&p.at(0))]);
    p.hold();
    let parts = [p.cluster(&(p.at(1) + GATED)), literal(p, ""), GATE.into()];
    let mut apply = Applying::start(p.write(&parts));

    apply.until(|_| p.live_pools().contains(&"apps".to_owned()));
    p.file("open", "");
    apply.until_logged("waiting for the new pools");
    assert_eq!(apply.logged("upgrading the control plane"), 0);
    apply
}

/// An apply in which the service holds the upgrade, and a pool's create waits for that.
fn with_waiting_create(p: &Project) -> Applying<'_> {
    set_up(p, &[p.cluster(&p.at(0))]);
    p.hold();
    let parts = [p.cluster(&p.at(1)), literal(p, GATED), GATE.into()];
    let mut apply = Applying::start(p.write(&parts));

    apply.until_logged("upgrading the control plane");
    p.file("open", "");
    apply.until_logged("waiting for the upgrade of");
    assert_eq!(p.live_pools(), ["workers"]);
    apply
}

fn an_upgrade_waits_for_a_pool_that_is_being_made(p: &Project) {
    let apply = with_waiting_upgrade(p);

    p.release();
    apply.finish().succeeds().warns(&[UNORDERED, "apps"]);
    assert_eq!(p.live_version(), Some(p.full(1)));
    assert!(p.census().unwrap().pool("apps").unwrap().is_ready);
}

fn a_new_pool_waits_for_an_upgrade_that_is_under_way(p: &Project) {
    let apply = with_waiting_create(p);

    p.release();
    apply.finish().succeeds();
    assert_eq!(p.live("apps").version, p.full(1));
    p.is_settled();
}

fn ctrl_c_ends_an_upgrade_that_waits_for_its_turn(p: &Project) {
    let run = with_waiting_upgrade(p).interrupt();
    p.release();
    kept(p, run.fails(&[]), &["apps"]);
    assert_eq!(p.live_version(), Some(p.full(0)));

    set_up(p, &[p.cluster(&p.at(1)), p.pool("apps", "")]);
    assert_eq!(p.live("apps").version, p.full(1));
    p.is_settled();
}

fn ctrl_c_ends_a_create_that_waits_for_its_turn(p: &Project) {
    let run = with_waiting_create(p).interrupt();
    p.release();
    kept(p, run.fails(&[]), &[]);
    assert_eq!(p.live_pools(), ["workers"]);

    set_up(p, &[p.cluster(&p.at(1)), p.pool("apps", "")]);
    assert_eq!(p.live("apps").version, p.full(1));
    p.is_settled();
}

fn a_replacement_that_was_planned_before_the_upgrade_is_refused(p: &Project) {
    set_up(p, &[p.cluster(&p.at(0))]);
    set_up(p, &[p.cluster(&p.at(0)), literal(p, "")]);

    // One of the orders that the CLI may take by itself.
    let cluster = p.cluster(&(p.at(1) + "\ndepends_on = [kubepool_node_pool.apps]"));
    let is_refused = |body: &str, flags: &[&str]| {
        let run = p
            .write(&[cluster.clone(), literal(p, body)])
            .try_apply(flags);
        kept(p, run.fails(&[UNORDERED, "apps"]), &["apps"]);
    };

    is_refused(&replacing(p), &[]);
    is_refused("", &["-replace=kubepool_node_pool.apps"]);
    is_refused("", &["-replace=kubepool_node_pool.apps", "-refresh=false"]);
    p.run(&["taint", "kubepool_node_pool.apps"]).succeeds();
    is_refused("", &[]);
    is_refused("name_prefix = \"apps\"", &[]);
}

fn a_pool_stays_if_its_successor_needs_an_upgrade_that_has_not_come(p: &Project) {
    set_up(p, &[p.cluster(&p.at(0))]);
    set_up(p, &[p.cluster(&p.at(0)), literal(p, "")]);
    let successor = literal(p, &(replacing(p) + &p.at(1)));
    let parts = [p.cluster(&(p.at(1) + GATED)), successor, GATE.into()];
    let mut apply = Applying::start(p.write(&parts));

    apply.until(|it| it.has_failed_a_change());
    p.file("open", "");
    kept(p, apply.finish().fails(&[&p.minor(1)]), &["apps"]);

    p.apply();
    assert_eq!(p.live("apps").version, p.full(1));
}

fn no_pool_is_made_at_the_target_of_an_upgrade_that_has_failed(p: &Project) {
    set_up(p, &[p.cluster(&p.at(0))]);
    p.control("fault failed-operation --on PUT+main");
    let parts = [p.cluster(&p.at(1)), literal(p, GATED), GATE.into()];
    let mut apply = Applying::start(p.write(&parts));

    apply.until(|it| it.has_failed_a_change());
    p.file("open", "");
    apply.finish().fails(&["may not have reached", &p.full(1)]);
    assert_eq!(p.live_pools(), ["workers"]);

    set_up(p, &[p.cluster(&p.at(1)), p.pool("apps", "")]);
    assert_eq!(p.live("apps").version, p.full(1));
}

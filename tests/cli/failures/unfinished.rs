//! Interrupts, timeouts and operations that fail.

use crate::support::{Applying, Cloud, Project};

crate::scenarios!(
    an_interrupted_create_is_waited_for_and_not_rebuilt,
    an_interrupted_cluster_is_finished,
    a_create_that_times_out_can_be_kept,
    an_upgrade_that_times_out_plans_a_repair,
);
crate::on_aks_and_rosa!(a_half_done_upgrade_plans_a_repair);
crate::on_both_clis!(Aks: a_failed_pool_is_in_state_and_plans_a_repair);

fn an_interrupted_create_is_waited_for_and_not_rebuilt(p: &Project) {
    p.write(&[p.cluster(&p.at(0))]).apply();
    p.hold();
    let mut apply = Applying::start(p.write(&[p.cluster(&p.at(0)), p.pool("apps", "node_count = 2")]));
    apply.until(|it| p.live_pools().len() == 2 && it.logged("waiting for") > 0);
    apply.interrupt().warns(&["Interrupted", &p.pool_id("apps")]);
    assert_eq!(p.state("apps")["id"], p.pool_id("apps"));
    assert!(p.instance("apps")["status"].is_null(), "it is tainted");
    p.writes();
    let mut apply = Applying::start(p);
    apply.until_logged("waiting for");
    p.release();
    apply.finish().plans(&[("apps", "update")]);
    p.sent_nothing();
    p.is_settled();
}

fn an_interrupted_cluster_is_finished(p: &Project) {
    p.hold();
    let pool = "name = \"workers\"\nnode_count = 2\nlabels = { team = \"a\" }";
    let mut apply = Applying::start(p.write(&[p.cluster_with(&p.at(0), pool), p.pool("apps", "")]));
    apply.until_logged("waiting for");
    apply.interrupt().warns(&["Interrupted"]);
    p.release();
    assert_ne!(p.apply().actions.get("kubepool_cluster.main").map(String::as_str), Some("replace"));
    assert_eq!(p.live_pools(), ["apps", "workers"]);
    assert_eq!(p.live("workers").labels["team"], "a");
}

fn a_create_that_times_out_can_be_kept(p: &Project) {
    p.write(&[p.cluster(&p.at(0))]).apply();
    p.hold();
    p.write(&[p.cluster(&p.at(0)), p.pool("apps", "node_count = 2\ntimeouts { create = \"4s\" }")]);
    p.try_apply(&[]).fails(&["Gave up after 4s", &p.pool_id("apps"), "untaint"]);
    assert_eq!(p.instance("apps")["status"], "tainted");
    p.release();
    p.writes();
    p.run(&["untaint", "kubepool_node_pool.apps"]).succeeds();
    p.apply();
    p.sent_nothing();
}

fn a_failed_pool_is_in_state_and_plans_a_repair(p: &Project) {
    p.control("fault failed-operation --on PUT+apps --code QuotaExceeded");
    p.write(&[p.cluster(&p.at(0)), p.pool("apps", "")]).try_apply(&[]).fails(&["QuotaExceeded", "untaint"]);
    p.run(&["untaint", "kubepool_node_pool.apps"]).succeeds();
    p.apply().plans(&[("apps", "update")]).warns(&["has failed"]);
    assert_eq!(p.control("show main apps")["properties"]["provisioningState"], "Succeeded");
}

fn a_half_done_upgrade_plans_a_repair(p: &Project) {
    let stack = |offset| [p.cluster(&p.at(offset)), p.pool("apps", "")];
    p.write(&stack(-2)).apply();
    let write = if p.cloud == Cloud::Aks { "PUT" } else { "POST+policies" };
    for (offset, part) in [(-1, ""), (0, "+workers")] {
        p.control(&format!("fault failed-operation --on {write}{part}"));
        p.write(&stack(offset)).try_apply(&[]).fails(&["NodesNotReady"]);
        assert_eq!(p.state("main")["default_node_pool"]["current_orchestrator_version"], p.full(offset - 1));
        p.apply().plans(&[("main", "update"), ("apps", "update")]);
        let running = [p.live_version().unwrap(), p.live("workers").version, p.live("apps").version];
        assert_eq!(running, [(); 3].map(|()| p.full(offset)));
    }
}

fn an_upgrade_that_times_out_plans_a_repair(p: &Project) {
    let stack = |offset, pool: &str| [p.cluster(&p.at(offset)), p.pool("apps", pool)];
    let impatient = "timeouts { update = \"4s\" }";
    p.write(&stack(-1, &p.at(-1))).apply();
    p.hold();
    p.write(&[p.cluster(&format!("{}{impatient}", p.at(0))), p.pool("apps", &p.at(-1))]);
    p.try_apply(&[]).fails(&["Gave up after 4s"]);
    assert_eq!(p.state("main")["current_orchestrator_version"], p.full(-1));
    assert_eq!(p.write(&stack(0, &p.at(-1))).plan().actions["kubepool_cluster.main"], "update");
    p.release();
    p.apply();

    p.hold();
    p.write(&stack(0, impatient)).try_apply(&[]).fails(&["Gave up after 4s"]);
    assert_eq!(p.state("apps")["current_orchestrator_version"], p.full(-1));
    p.write(&stack(0, "")).plan().plans(&[("apps", "update")]);
    p.release();
    p.apply();
    assert_eq!([p.live("workers").version, p.live("apps").version], [p.full(0), p.full(0)]);
}

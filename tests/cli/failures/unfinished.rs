//! Interrupts, timeouts and operations that fail.

use crate::support::capi::eventually;
use crate::support::{Applying, Cloud, Project};

crate::scenarios!(
    an_interrupted_create_is_waited_for_and_not_rebuilt,
    an_interrupted_cluster_is_finished,
    a_create_that_times_out_can_be_kept,
    an_upgrade_that_times_out_plans_a_repair,
    an_upgrade_that_was_refused_can_be_taken_back,
);
crate::scenarios!(without_eks: following_pools_get_their_patch_although_the_first_apply_stopped);
crate::on_aks_and_rosa!(a_half_done_upgrade_plans_a_repair);
crate::on_both_clis!(Aks: a_failed_pool_is_in_state_and_plans_a_repair, a_patch_outlives_two_failures, a_failed_pool_upgrade_is_finished_before_the_next_hop);

fn an_interrupted_create_is_waited_for_and_not_rebuilt(p: &Project) {
    p.write(&[p.cluster(&p.at(0))]).apply();
    p.hold();
    let mut apply =
        Applying::start(p.write(&[p.cluster(&p.at(0)), p.pool("apps", "node_count = 2")]));
    apply.until(|it| p.live_pools().len() == 2 && it.logged("waiting for") > 0);
    apply
        .interrupt()
        .warns(&["Interrupted", &p.pool_id("apps")]);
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
    assert_ne!(
        p.apply()
            .actions
            .get("kubepool_cluster.main")
            .map(String::as_str),
        Some("replace")
    );
    assert_eq!(p.live_pools(), ["apps", "workers"]);
    assert_eq!(p.live("workers").labels["team"], "a");
}

fn a_create_that_times_out_can_be_kept(p: &Project) {
    p.write(&[p.cluster(&p.at(0))]).apply();
    p.hold();
    p.write(&[
        p.cluster(&p.at(0)),
        p.pool("apps", "node_count = 2\ntimeouts { create = \"4s\" }"),
    ]);
    p.try_apply(&[])
        .fails(&["Gave up after 4s", &p.pool_id("apps"), "untaint"]);
    assert_eq!(p.instance("apps")["status"], "tainted");
    p.release();
    p.writes();
    p.run(&["untaint", "kubepool_node_pool.apps"]).succeeds();
    p.apply();
    p.sent_nothing();
}

fn a_failed_pool_is_in_state_and_plans_a_repair(p: &Project) {
    p.control("fault failed-operation --on PUT+apps --code QuotaExceeded");
    p.write(&[p.cluster(&p.at(0)), p.pool("apps", "")])
        .try_apply(&[])
        .fails(&["QuotaExceeded", "untaint"]);
    p.run(&["untaint", "kubepool_node_pool.apps"]).succeeds();
    p.apply()
        .plans(&[("apps", "update")])
        .warns(&["has failed"]);
    assert_eq!(
        p.control("show main apps")["properties"]["provisioningState"],
        "Succeeded"
    );
}

fn a_half_done_upgrade_plans_a_repair(p: &Project) {
    let stack = |offset| [p.cluster(&p.at(offset)), p.pool("apps", "")];
    p.write(&stack(-2)).apply();
    let write = if p.cloud == Cloud::Aks {
        "PUT"
    } else {
        "POST+policies"
    };
    for (offset, part) in [(-1, ""), (0, "+workers")] {
        p.control(&format!("fault failed-operation --on {write}{part}"));
        p.write(&stack(offset))
            .try_apply(&[])
            .fails(&["NodesNotReady"]);
        assert_eq!(
            p.state("main")["default_node_pool"]["current_orchestrator_version"],
            p.full(offset - 1)
        );
        p.apply().plans(&[("main", "update"), ("apps", "update")]);
        let running = [
            p.live_version().unwrap(),
            p.live("workers").version,
            p.live("apps").version,
        ];
        assert_eq!(running, [(); 3].map(|()| p.full(offset)));
    }
}

fn an_upgrade_that_times_out_plans_a_repair(p: &Project) {
    let stack = |offset, pool: &str| [p.cluster(&p.at(offset)), p.pool("apps", pool)];
    let impatient = "timeouts { update = \"4s\" }";
    p.write(&stack(-1, &p.at(-1))).apply();
    // Under Cluster API the apply has not waited for a pinned pool's machines.
    eventually("the pool", || {
        p.census().unwrap().pool("apps").unwrap().is_ready
    });
    p.hold();
    p.write(&[
        p.cluster(&format!("{}{impatient}", p.at(0))),
        p.pool("apps", &p.at(-1)),
    ]);
    p.try_apply(&[]).fails(&["Gave up after 4s"]);
    assert_eq!(p.state("main")["current_orchestrator_version"], p.full(-1));
    assert_eq!(
        p.write(&stack(0, &p.at(-1))).plan().actions["kubepool_cluster.main"],
        "update"
    );
    p.release();
    p.apply();

    p.hold();
    p.write(&stack(0, impatient))
        .try_apply(&[])
        .fails(&["Gave up after 4s"]);
    assert_eq!(p.state("apps")["current_orchestrator_version"], p.full(-1));
    p.write(&stack(0, "")).plan().plans(&[("apps", "update")]);
    p.release();
    p.apply();
    assert_eq!(
        [p.live("workers").version, p.live("apps").version],
        [p.full(0), p.full(0)]
    );
}

fn following_pools_get_their_patch_although_the_first_apply_stopped(p: &Project) {
    let version = |patch| format!("{}.{patch}", p.minor(0));
    let stack = |patch| {
        [
            p.cluster(&format!("orchestrator_version = {:?}", version(patch))),
            p.pool("one", ""),
            p.pool("two", ""),
        ]
    };
    p.write(&stack(1)).apply();
    let upgrade = match p.cloud {
        Cloud::Aks => "PUT+agentPools",
        Cloud::Rosa => "POST+node_pools",
        Cloud::Gke => "PUT+nodePools",
        Cloud::Eks => unreachable!("it shows no patches"),
        Cloud::Capi => "PATCH+machinedeployments",
    };
    // First the default pool fails, and then one of the others.
    for (patch, skip) in [(2, 0), (3, 1)] {
        p.control(&format!("fault html --on {upgrade} --skip {skip}"));
        p.write(&stack(patch)).try_apply(&[]).fails(&["HTTP 404"]);
        p.apply();
        assert_eq!(
            ["workers", "one", "two"].map(|name| p.live(name).version.replace("-gke.1100000", "")),
            [patch; 3].map(version)
        );
    }
}

fn a_failed_pool_upgrade_is_finished_before_the_next_hop(p: &Project) {
    let with = |offset| p.write(&[p.cluster_with(&p.at(offset), "name = \"workers\"")]);
    with(-3).apply();
    p.outside_upgrade(None, &p.full(0));
    // The first request asks for three minors at once, and is refused. The second is for the one that matters.
    p.control("fault failed-operation --on PUT+workers --skip 1");
    with(1)
        .try_apply(&[])
        .fails(&["NodesNotReady", "The next apply"]);
    p.writes();
    p.apply();
    let first = p.writes().remove(0);
    assert!(
        first.target.contains("workers")
            && first.body["properties"]["orchestratorVersion"] == p.full(-2),
        "{first:?}"
    );
}

fn patched(p: &Project, patch: u8) -> [String; 2] {
    let version = match p.cloud {
        Cloud::Eks => p.at(0),
        _ => format!("orchestrator_version = \"{}.{patch}\"", p.minor(0)),
    };
    [p.cluster(&version), p.pool("apps", "")]
}

fn an_upgrade_that_was_refused_can_be_taken_back(p: &Project) {
    p.write(&patched(p, 1)).apply();
    p.outside_upgrade(None, &p.full(0));
    p.write(&patched(p, 7)).apply();
    p.write(&[p.cluster(&p.at(1)), p.pool("apps", "")])
        .plan()
        .succeeds();
    p.control("conditions --read-only");
    p.apply_saved().fails(&["403"]);
    p.write(&patched(p, 7)).is_settled();
}

fn a_patch_outlives_two_failures(p: &Project) {
    p.write(&patched(p, 1)).apply();
    p.write(&patched(p, 2));
    for fault in ["failed-operation --on PUT", "html --on PUT+workers"] {
        p.control(&format!("fault {fault}"));
        p.try_apply(&[]).fails(&["Could not update cluster"]);
    }
    p.apply();
    assert_eq!(
        [p.live("workers").version, p.live("apps").version],
        ["1.33.2"; 2]
    );
}

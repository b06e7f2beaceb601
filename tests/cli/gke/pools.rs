//! A pool's size, marks and deletion.

use serde_json::json;

use super::settings::{POOLS, cluster, pool};
use super::{has_warning, sent};
use crate::support::{Applying, Project};

crate::losses::on!([gke]:
    every_argument_is_kept_and_imports_as_it_is,
    counts_are_totals_and_replace_nothing,
    a_refused_size_names_the_permission,
    gkes_own_taints_show_and_survive,
    the_gpu_taint_can_be_written_out_in_either_order,
    a_delete_waits_for_budgets_unless_told_not_to,
    a_pool_that_is_being_deleted_shows_as_that,
    a_failed_create_stays_in_state_with_its_cause,
    pools_wait_out_gkes_own_work_and_are_created_once,
    a_first_pool_waits_until_the_control_planes_version_is_certain,
);

const GPU: &str = r#"machine_type = "g2-standard-4"; gke.accelerator.type = "nvidia-l4"; gke.accelerator.count = 1
"#;
const GPU_TAINT: &str = "nvidia.com/gpu=present:NoSchedule";

fn every_argument_is_kept_and_imports_as_it_is(p: &Project) {
    let more = "gke.hold_upgrades = true; gke.private_nodes = true; gke.local_ssd_count = 1";
    p.write(&[
        cluster(""),
        pool("p0", POOLS[0]),
        pool("p1", POOLS[1]),
        pool("p2", more),
    ])
    .apply();
    p.writes();
    for name in ["p0", "p1", "p2"] {
        let address = format!("kubepool_node_pool.{name}");
        p.forget(&address);
        p.run(&[
            "import",
            &address,
            &format!("example-project/us-central1/main/{name}"),
        ])
        .succeeds();
    }
    p.is_settled();
    p.sent_nothing();
}

fn counts_are_totals_and_replace_nothing(p: &Project) {
    let range = |min: i64| format!("autoscaling.min_count = {min}; autoscaling.max_count = 10");
    let stack = |fixed: &str, min| [cluster(""), pool("fixed", fixed), pool("auto", &range(min))];
    p.write(&stack("node_count = 3", 1)).apply();
    assert_eq!(
        (p.live("fixed").count, p.live("auto").range),
        (3, Some((1, 10)))
    );

    p.outside_scale("auto", 7);
    p.is_settled();
    p.outside_scale("fixed", 4);
    p.write(&stack("node_count = 3", 8))
        .apply()
        .plans(&[("fixed", "update"), ("auto", "update")]);
    assert_eq!([p.live("fixed").count, p.live("auto").count], [3, 9]);

    // The zone that stays grows before the others go.
    p.writes();
    let run = p
        .write(&stack(r#"node_count = 3; zones = ["us-central1-a"]"#, 8))
        .try_apply(&[]);
    run.succeeds();
    p.is_settled();
    let wanted = [
        ("setSize".to_owned(), json!({ "nodeCount": 3 })),
        ("PUT".to_owned(), json!({ "locations": ["us-central1-a"] })),
    ];
    assert_eq!(sent(p), wanted);

    let by_zone = json!({ "autoscaling": { "totalMinNodeCount": null, "totalMaxNodeCount": null, "minNodeCount": 1, "maxNodeCount": 5 } });
    p.control(&format!("edit-pool main auto {by_zone}"));
    p.plan().plans(&[("auto", "update")]);
    assert_eq!(
        p.planned("kubepool_node_pool.auto")["before"]["autoscaling"],
        json!({ "min_count": 3, "max_count": 15 })
    );
}

fn a_refused_size_names_the_permission(p: &Project) {
    p.write(&[
        cluster(""),
        pool("apps", "count = 4; name = \"p${count.index}\""),
    ])
    .apply();
    p.requests();
    p.is_settled();
    // A token, the cluster, and a list for each zone.
    assert_eq!(p.requests().len(), 5);

    p.control("gke deny-compute");
    p.plan()
        .fails(&["compute.instanceGroupManagers.list", "roles/compute.viewer"]);
}

fn gkes_own_taints_show_and_survive(p: &Project) {
    let kinds = [
        ("gpu", GPU, GPU_TAINT),
        (
            "arm",
            r#"machine_type = "t2a-standard-4""#,
            "kubernetes.io/arch=arm64:NoSchedule",
        ),
        (
            "windows",
            r#"gke.image_type = "WINDOWS_LTSC_CONTAINERD""#,
            "node.kubernetes.io/os=windows:NoSchedule",
        ),
    ];
    let stack = |taints: &str| {
        let pools = kinds
            .map(|(name, settings, _)| pool(name, &format!("{settings}\ntaints = [{taints}]")));
        [
            cluster(r#"default_node_pool.name = "system""#),
            pools.concat(),
        ]
    };
    p.write(&stack("")).apply();
    assert_eq!(p.plan_with(&["-refresh-only"]).code, 0);
    assert!(!has_warning(
        &p.write(&stack(
            r#"{ key = "a", value = "b", effect = "NoExecute" }"#
        ))
        .apply(),
        "lacks its taint"
    ));
    for (name, _, taint) in kinds {
        assert_eq!(p.live(name).taints, ["a=b:NoExecute", taint]);
        assert_eq!(
            p.state(name)["effective_taints"].as_array().unwrap().len(),
            2
        );
    }
}

fn the_gpu_taint_can_be_written_out_in_either_order(p: &Project) {
    let written = format!("{GPU}taints = [provider::kubepool::parse_taint({GPU_TAINT:?})]");
    let first = [cluster(""), pool("bare", GPU), pool("first", &written)].concat();
    p.write(std::slice::from_ref(&first)).apply();
    p.plan().warns(&["lacks its taint", "nvidia.com/gpu"]);
    assert_eq!(p.state("bare")["effective_taints"], json!([]));

    p.write(&[
        first,
        pool("plain", ""),
        pool(
            "second",
            &(written + "\ndepends_on = [kubepool_node_pool.plain]"),
        ),
    ])
    .apply();
    assert_eq!(
        [p.live("first").taints, p.live("second").taints],
        [[GPU_TAINT]; 2]
    );
}

fn a_delete_waits_for_budgets_unless_told_not_to(p: &Project) {
    p.write(&[
        cluster(""),
        pool("guarded", r#"timeouts.delete = "8s""#),
        pool("forced", "ignore_disruption_budgets = true"),
    ])
    .apply();
    // As for a pool that something else has made.
    p.control(r#"edit-pool main guarded {"nodeDrainConfig": null}"#);
    p.block_drain("guarded");
    p.block_drain("forced");
    p.write(&[cluster("")])
        .try_apply(&[])
        .fails(&["DELETE_NODE_POOL of guarded"]);
    assert_eq!(p.live_pools(), ["guarded"]);

    p.release();
    p.apply();
    assert_eq!(p.live_pools(), [""; 0]);
}

fn a_pool_that_is_being_deleted_shows_as_that(p: &Project) {
    p.write(&[cluster(""), pool("apps", "")]).apply();
    p.hold();
    let mut apply = Applying::start(p.write(&[cluster("")]));
    apply.until_logged("DELETE_NODE_POOL");
    apply.interrupt();

    assert_eq!(p.control("show main apps")["status"], "RUNNING");
    p.write(&[cluster(""), pool("apps", "")])
        .try_apply(&["-refresh-only"])
        .succeeds();
    assert_eq!(p.state("apps")["status"], "deleting");
}

fn a_failed_create_stays_in_state_with_its_cause(p: &Project) {
    p.control("fault failed-operation --on POST+nodePools --code IP_SPACE_EXHAUSTED");
    p.write(&[cluster(""), pool("apps", "")])
        .try_apply(&[])
        .fails(&["IP_SPACE_EXHAUSTED"]);
    assert_eq!(p.instance("apps")["status"], "tainted");
    p.apply().plans(&[("apps", "replace")]);
}

fn pools_wait_out_gkes_own_work_and_are_created_once(p: &Project) {
    // A running pool shows that the control plane has the version, so the creates are sent.
    let first = pool("first", "");
    p.write(&[cluster(""), first.clone()]).apply();
    p.writes();
    p.control("gke maintain main --ms 3600000");
    p.control("fault busy --on POST+nodePools --times 4");
    p.control("fault throttled-bare --on POST+nodePools --times 3");
    p.control("fault lost-reply --on POST+nodePools --times 2");
    let mut apply = Applying::start(p.write(&[
        cluster(""),
        first,
        pool("apps", "count = 8; name = \"p${count.index}\""),
    ]));
    apply.until_logged("UPGRADE_MASTER of main");
    p.release();
    apply.finish().succeeds();
    assert_eq!((sent(p).len(), p.live_pools().len()), (8, 9));
    p.is_settled();
}

fn a_first_pool_waits_until_the_control_planes_version_is_certain(p: &Project) {
    p.write(&[cluster("")]).apply();
    p.writes();
    p.control("gke maintain main --ms 3600000");
    let mut apply = Applying::start(p.write(&[cluster(""), pool("apps", "")]));

    apply.until_logged("the cluster to come to rest");
    p.sent_nothing();
    p.release();
    apply.finish().succeeds();
    p.is_settled();
}

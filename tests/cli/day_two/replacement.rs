//! Replacing a pool through `name_prefix` and `create_before_destroy`.

use super::background::Applying;
use crate::support::Project;

crate::scenarios!(
    a_stand_in_reaches_the_old_size_before_the_old_pool_goes_even_across_an_interrupt,
    a_stand_in_that_never_fills_leaves_the_old_pool,
    a_name_becomes_a_prefix_in_place_and_a_prefix_is_unique,
    a_plan_counts_the_nodes_that_go,
);

fn batch(p: &Project, price: f64, more: &str) -> [String; 2] {
    let body = format!(
        "name_prefix = \"batch\"\nspot {{ max_price = {price} }}\nautoscaling {{\nmin_count = 1\nmax_count = 9\n}}\n\
         lifecycle {{ create_before_destroy = true }}\n{more}"
    );
    [p.cluster(&p.at(0)), p.pool("batch", &body)]
}

fn name(p: &Project) -> String {
    p.state("batch")["name"].as_str().unwrap().to_owned()
}

fn a_stand_in_reaches_the_old_size_before_the_old_pool_goes_even_across_an_interrupt(p: &Project) {
    p.write(&batch(p, 0.05, "")).apply();
    let old = name(p);
    p.write(&batch(p, 0.08, "")).plan().plans(&[("batch", "replace")]).warns(&["replaces pool", "new pool is ready"]);
    p.outside_scale(&old, 7);
    p.hold();
    p.writes();
    let mut apply = Applying::start(p);
    apply.until(|it| p.live_pools().len() == 3 && it.logged("waiting for") > 0);
    apply.interrupt();
    let mut apply = Applying::start(p);
    apply.until_logged("waiting for");
    assert_eq!(p.writes_to(&old), [""; 0]);
    let stand_in = p.live_pools().into_iter().find(|it| *it != old && it != "workers").unwrap();
    p.release();
    apply.finish().succeeds();
    assert_eq!(p.live_pools(), [&stand_in, "workers"]);
    let live = p.live(&stand_in);
    assert_eq!((live.count, live.range, live.is_spot), (7, Some((1, 9)), true));
    assert_eq!(live.labels["kubepool/pool"], "batch");
    p.is_settled();
}

fn a_stand_in_that_never_fills_leaves_the_old_pool(p: &Project) {
    p.write(&batch(p, 0.05, "")).apply();
    let old = name(p);
    p.outside_scale(&old, 7);
    p.hold();
    p.writes();
    p.write(&batch(p, 0.08, "timeouts { create = \"4s\" }")).try_apply(&[]).fails(&["not ready"]);
    assert_eq!(p.writes_to(&old), [""; 0]);
    p.release();
    p.write(&batch(p, 0.08, "")).apply();
    assert_eq!(p.live_pools(), [&name(p), "workers"]);
    assert_eq!(p.live(&name(p)).count, 7);
}

fn a_name_becomes_a_prefix_in_place_and_a_prefix_is_unique(p: &Project) {
    let prefixed = |name| p.pool(name, "name_prefix = \"batch\"");
    p.write(&[p.cluster(&p.at(0)), p.pool("batch", "name = \"batch1\"")]).apply();
    p.write(&[p.cluster(&p.at(0)), prefixed("batch")]).apply().plans(&[("batch", "update")]);
    assert_eq!(p.live("batch1").labels["kubepool/pool"], "batch");
    p.write(&[p.cluster(&p.at(0)), prefixed("batch"), prefixed("twin")]).plan().fails(&["same name_prefix"]);
}

fn a_plan_counts_the_nodes_that_go(p: &Project) {
    let other = p.pool("other", "name_prefix = \"other\"\nnode_count = 4");
    let stack = |body: &str| [p.cluster(&p.at(0)), other.clone(), p.pool("apps", body)];
    p.write(&stack("node_count = 5")).apply();
    p.write(&stack("node_count = 2")).plan().warns(&["deletes 3 nodes of pool \"apps\""]);
    let larger = format!("node_count = 5\nmachine_type = {:?}", p.machine(true));
    let plan = p.write(&stack(&larger)).plan();
    if plan.actions["kubepool_node_pool.apps"] == "replace" {
        plan.warns(&["deletes 5 nodes", "its nodes go first", "name_prefix"]);
    } else {
        plan.warns(&["rolls 5 nodes"]);
    }
    p.run(&["taint", "kubepool_node_pool.other"]).succeeds();
    p.write(&stack("")[..2]).plan().warns(&["deletes pool \"apps\" and 5 nodes"]).warns(&["deletes 4 nodes"]);
}

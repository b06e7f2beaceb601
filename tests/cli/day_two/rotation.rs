//! Rotating the default pool.

use crate::support::{Cloud, Project};

crate::scenarios!(a_renamed_default_pool_is_made_first_and_never_takes_another_pool);
crate::on_aks_and_rosa!(a_rotation_that_stops_at_any_write_is_finished_by_the_next_apply);

fn cluster(p: &Project, name: &str, is_large: bool) -> String {
    p.cluster_with(&p.at(0), &format!("name = {name:?}\nnode_count = 2\nmachine_type = {:?}", p.machine(is_large)))
}

fn a_renamed_default_pool_is_made_first_and_never_takes_another_pool(p: &Project) {
    p.write(&[cluster(p, "workers", false), p.pool("foreign", "")]).apply();
    p.forget("kubepool_node_pool.foreign");
    p.write(&[cluster(p, "foreign", false)]).plan().fails(&["\"foreign\" already exists"]);
    p.writes();
    let run = p.write(&[cluster(p, "system", true)]).apply();
    run.plans(&[("main", "update")]).warns(&["rotates pool \"workers\" and deletes 2 nodes"]);
    let writes = p.writes();
    assert!(writes.iter().all(|it| !it.target.contains("foreign")), "{writes:#?}");
    assert!(writes[0].method != "DELETE" && writes.iter().any(|it| it.method == "DELETE"), "{writes:#?}");
    assert_eq!(p.live_pools(), ["foreign", "system"]);
    assert_eq!(p.live("system").machine_type, p.machine(true));
}

fn a_rotation_that_stops_at_any_write_is_finished_by_the_next_apply(p: &Project) {
    p.write(&[cluster(p, "workers", false)]).apply();
    let create = if p.cloud == Cloud::Aks { "PUT" } else { "POST" };
    for (round, (method, skip)) in [(create, 0), ("DELETE", 0), (create, 1), ("DELETE", 1)].into_iter().enumerate() {
        let is_large = round % 2 == 0;
        p.control(&format!("fault html --on {method}+pools --skip {skip}"));
        p.write(&[cluster(p, "workers", is_large)]).try_apply(&[]).fails(&["HTTP 404"]);
        assert!(p.live_pools().iter().any(|pool| p.live(pool).count == 2), "round {round}");
        p.apply().plans(&[("main", "update")]);
        assert_eq!(p.live_pools(), ["workers"], "round {round}");
        assert_eq!(p.live("workers").machine_type, p.machine(is_large));
    }
}

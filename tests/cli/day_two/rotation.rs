//! Rotating the default pool.

use crate::support::{Cli, Cloud, Project};

crate::on_aks_and_rosa!(a_rotation_that_stops_at_any_write_is_finished_by_the_next_apply);

/// From one census, since a pool whose delete was accepted may go between two reads.
fn has_two_nodes_that_stay(p: &Project) -> bool {
    let pools = p.census().unwrap().pools;
    pools.iter().any(|it| it.nodes == 2 && !it.is_deleting)
}

fn a_rotation_that_stops_at_any_write_is_finished_by_the_next_apply(p: &Project) {
    p.write(&[p.cluster_around("workers", false)]).apply();
    let (create, delete) = (
        &p.creation_of("pool"),
        &format!("DELETE+{}", p.collection_of("pool")),
    );
    for (round, (write, skip)) in [(create, 0), (delete, 0), (create, 1), (delete, 1)]
        .into_iter()
        .enumerate()
    {
        let is_large = round % 2 == 0;
        p.control(&format!("fault html --on {write} --skip {skip}"));
        p.write(&[p.cluster_around("workers", is_large)])
            .try_apply(&[])
            .fails(&["HTTP 404"]);
        assert!(has_two_nodes_that_stay(p), "round {round}");
        p.apply().plans(&[("main", "update")]);
        assert_eq!(p.live_pools(), ["workers"], "round {round}");
        assert_eq!(p.live("workers").machine_type, p.machine(is_large));
    }
}

/// Here a pool is several objects, and only another kind of machine template takes a new one.
#[test]
fn a_capi_rotation_that_stops_at_any_write_is_finished_by_the_next_apply() {
    let p = Project::new(Cli::Terraform, Cloud::Capi);
    let mut kinds = [
        ("AWSMachineTemplate", "instanceType: m5.large"),
        ("MetalMachineTemplate", "rack: a"),
    ]
    .iter()
    .cycle();
    let mut change_kind = || {
        let (kind, spec) = kinds.next().unwrap();
        let capi = format!("capi {{\ninfrastructure {{\nkind = {kind:?}\nspec = {spec:?}\n}}\n}}");
        p.write(&[p.cluster_with(
            &p.at(0),
            &format!("name = \"workers\"\nnode_count = 2\nmachine_type = null\n{capi}"),
        )]);
        kind
    };
    change_kind();
    p.apply();
    for (method, skip) in ["PATCH", "DELETE"]
        .into_iter()
        .flat_map(|method| (0..6).map(move |skip| (method, skip)))
    {
        let kind = change_kind();
        p.control(&format!("fault html --on {method} --skip {skip}"));
        p.try_apply(&[]).fails(&["HTTP 404"]);
        assert!(has_two_nodes_that_stay(&p), "{method} {skip}");
        p.apply();
        assert_eq!(p.live_pools(), ["workers"], "{method} {skip}");
        assert_eq!(p.ns().objects("workers")[1]["kind"], *kind);
    }
}

#[test]
fn a_stand_in_that_is_all_the_cluster_has_outlives_a_change_of_mind() {
    let p = Project::new(Cli::Terraform, Cloud::Aks);
    p.write(&[p.cluster_around("workers", false)]).apply();
    p.control("fault failed-operation --on PUT+agentPools --skip 1 --code QuotaExceeded");
    p.write(&[p.cluster_around("workers", true)])
        .try_apply(&[])
        .fails(&["QuotaExceeded"]);
    let stand_in = p.live_pools().pop().unwrap();
    p.writes();
    p.write(&[p.cluster_around("workers", false)]).apply();
    let step = |it: &kubepool::sandbox::Logged| {
        format!(
            "{} {}",
            it.method,
            it.target.split(['/', '?']).nth_back(1).unwrap()
        )
    };
    assert_eq!(
        p.writes().iter().map(step).collect::<Vec<_>>(),
        [
            "DELETE workers",
            "PUT workers",
            &format!("DELETE {stand_in}")
        ]
    );
}

#[test]
fn a_stand_in_from_before_a_change_of_mind_does_not_stay() {
    let p = Project::new(Cli::Terraform, Cloud::Aks);
    p.write(&[p.cluster_around("workers", false)]).apply();
    p.block_drain("workers");
    p.write(&[p.cluster_around("system", true)])
        .try_apply(&[])
        .fails(&["guarded-0"]);
    let forced = p
        .cluster_around("system", false)
        .replace("node_count", "ignore_disruption_budgets = true\nnode_count");
    p.write(&[forced]).apply();
    assert_eq!(
        (p.live_pools(), &*p.live("system").machine_type),
        (vec!["system".into()], p.machine(false))
    );
}

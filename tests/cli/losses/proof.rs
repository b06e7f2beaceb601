//! A pool is deleted ahead of its successor only once the service has accepted the successor.

use std::time::Duration;

use super::{deleted, is_trial, kept, late, on, pools, provider, replacing, set_up, stack};
use crate::support::{Applying, Cloud, Project};

on!(all:
    a_fixed_change_that_the_service_refuses_deletes_nothing,
    a_taint_a_forced_replacement_and_a_new_name_are_proven_too,
    a_trial_is_named_in_the_plan_has_no_nodes_and_goes_before_the_old_pool,
    a_trial_that_fails_after_it_is_accepted_deletes_nothing,
    a_trial_left_by_a_kill_is_removed_even_if_the_edit_is_taken_back,
    a_successor_with_the_name_of_another_pool_deletes_nothing,
    a_successor_that_is_unknown_at_plan_deletes_nothing,
);
on!([aks]:
    a_system_pool_has_no_trial_and_without_a_preflight_is_replaced_only_with_proofs_off,
    a_cluster_with_no_room_for_a_trial_keeps_its_pool,
    a_slow_trial_does_not_use_up_the_time_for_the_delete,
    without_a_proof_a_busy_cluster_does_not_use_up_the_time_for_the_delete,
);

const NOTHING_DELETED: &[&str] = &["Nothing was deleted"];

fn apps(p: &Project, more: &str) -> Vec<String> {
    stack(p, &[p.pool("apps", &format!("node_count = 3\n{more}"))])
}

/// A pool that is proven by a trial, which under Cluster API is a managed one.
fn tried(p: &Project, more: &str) -> Vec<String> {
    let kind = match p.cloud {
        Cloud::Capi => "capi {\ninfrastructure { kind = \"AzureManagedMachinePool\" }\n}",
        _ => "",
    };
    apps(p, &format!("{more}\n{kind}"))
}

fn a_fixed_change_that_the_service_refuses_deletes_nothing(p: &Project) {
    set_up(p, &apps(p, ""));
    p.write(&apps(p, &replacing(p)))
        .plan()
        .plans(&[("apps", "replace")]);

    p.refuse(p.machine(true));
    let run = p.apply_saved();
    kept(p, &run, &["apps"]);
    run.fails(NOTHING_DELETED).fails(&["is not allowed"]);

    assert_eq!(p.live("apps").count, 3);
    p.write(&apps(p, "")).is_settled();
}

fn a_taint_a_forced_replacement_and_a_new_name_are_proven_too(p: &Project) {
    set_up(p, &apps(p, ""));
    let is_refused = |flags: &[&str]| {
        p.plan_with(flags).plans(&[("apps", "replace")]);
        p.refuse(p.machine(false));
        let run = p.apply_saved();
        kept(p, &run, &["apps"]);
        run.fails(NOTHING_DELETED);
        p.stop_refusing();
    };

    is_refused(&["-replace=kubepool_node_pool.apps"]);

    p.write(&apps(p, "name = \"web\""));
    is_refused(&[]);

    p.write(&apps(p, ""))
        .run(&["taint", "kubepool_node_pool.apps"])
        .succeeds();
    is_refused(&[]);
}

fn a_trial_is_named_in_the_plan_has_no_nodes_and_goes_before_the_old_pool(p: &Project) {
    set_up(p, &tried(p, ""));
    let plan = p.write(&tried(p, &replacing(p))).plan();
    p.apply_saved().succeeds();

    let deletions = p.deletions();
    let [trial, old] = &deletions[..] else {
        panic!("wanted a trial and the old pool: {deletions:#?}");
    };
    let record = trial.pools.iter().find(|it| it.name == trial.name).unwrap();
    assert!(
        is_trial(record) && trial.name.starts_with("try"),
        "{trial:#?}"
    );
    assert_eq!((trial.nodes, &*record.machine_type), (0, p.machine(true)));
    assert_eq!(old.name, "apps");
    plan.warns(&["trial pool", &trial.name]);

    let mut live: Vec<_> = pools(p).into_iter().map(|it| (it.name, it.nodes)).collect();
    live.sort();
    assert_eq!(live, [("apps".into(), 3), ("workers".into(), 2)]);
    p.is_settled();
}

fn a_trial_that_fails_after_it_is_accepted_deletes_nothing(p: &Project) {
    set_up(p, &tried(p, ""));
    p.refuse_late(p.machine(true));

    let run = p.write(&tried(p, &replacing(p))).try_apply(&[]);
    kept(p, &run, &["apps"]);
    run.fails(NOTHING_DELETED);
    p.write(&tried(p, "")).is_settled();
}

fn a_trial_left_by_a_kill_is_removed_even_if_the_edit_is_taken_back(p: &Project) {
    set_up(p, &tried(p, ""));
    p.hold();
    if p.cloud == Cloud::Rosa {
        // There an empty pool is ready at once, so its delete could come before the kill.
        p.control("fault bad-gateway --on DELETE+node_pools --times 1000");
    }
    let mut apply = Applying::start(p.write(&tried(p, &replacing(p))));
    apply.until(|_| {
        assert_eq!(deleted(p), [""; 0]);
        pools(p).iter().any(is_trial)
    });
    apply.kill();
    // ROSA's fault stays for now, since the killed provider's last request may still be on its way.
    if p.cloud != Cloud::Rosa {
        p.release();
    }

    p.write(&tried(p, "")).plan().plans(&[("apps", "update")]);
    let status = p.planned("kubepool_node_pool.apps")["before"]["status"].take();
    assert_eq!(status, "proving");

    p.release();
    let run = p.apply_saved();
    kept(p, run.succeeds(), &["apps"]);
    p.is_settled();
}

fn a_successor_with_the_name_of_another_pool_deletes_nothing(p: &Project) {
    set_up(p, &[apps(p, ""), vec![p.pool("other", "")]].concat());
    p.forget("kubepool_node_pool.other");

    let run = p.write(&apps(p, "name = \"other\"")).try_apply(&[]);
    kept(p, &run, &["apps"]);
    run.fails(&["\"other\""]);
}

fn a_successor_that_is_unknown_at_plan_deletes_nothing(p: &Project) {
    set_up(p, &apps(p, ""));
    let mut edited = apps(p, "spot {}\nmachine_type = terraform_data.size.output");
    edited.push(late("size", &format!("{:?}", p.machine(true))));
    p.refuse_late(p.machine(true));

    let run = p.write(&edited).try_apply(&[]);
    kept(p, &run, &["apps"]);
    assert_eq!(run.code, 1, "{}", run.report());

    p.stop_refusing();
    p.try_apply(&["-target=terraform_data.size"]).succeeds();
    p.apply();
    assert_eq!(p.live("apps").machine_type, p.machine(true));
}

fn a_system_pool_has_no_trial_and_without_a_preflight_is_replaced_only_with_proofs_off(
    p: &Project,
) {
    p.control("conditions --preflight silent");
    let system = |is_large| {
        let machine = p.machine(is_large);
        apps(
            p,
            &format!("machine_type = {machine:?}\naks {{ mode = \"System\" }}"),
        )
    };
    set_up(p, &system(false));
    p.write(&system(true)).plan().fails(&["prove_replacements"]);

    let unproven = vec![provider("prove_replacements = false")];
    p.write(&[system(true), unproven].concat()).apply();
    let names: Vec<_> = p.deletions().into_iter().map(|it| it.name).collect();
    assert_eq!(names, ["apps"]);
    assert_eq!(p.live("apps").machine_type, p.machine(true));
}

fn a_cluster_with_no_room_for_a_trial_keeps_its_pool(p: &Project) {
    let filler = p.pool(
        "filler",
        "count = 98\nname = \"f${count.index}\"\nnode_count = 0",
    );
    p.write(&[apps(p, ""), vec![filler]].concat())
        .try_apply(&["-parallelism=100"])
        .succeeds();
    p.forget("kubepool_node_pool.filler");

    let run = p.write(&apps(p, &replacing(p))).try_apply(&[]);
    kept(p, &run, &["apps"]);
    run.fails(&["prove_replacements"]);
}

const DELETE_LIMIT: Duration = Duration::from_secs(10);

fn with_delete_limit(p: &Project, is_large: bool) -> String {
    let (limit, machine) = (DELETE_LIMIT.as_secs(), p.machine(is_large));
    format!("machine_type = {machine:?}\ntimeouts {{ delete = \"{limit}s\" }}")
}

/// Keeps the service's operations held past that limit, and expects the replacement all the same.
#[track_caller]
fn is_replaced_after_the_limit(p: &Project, apply: Applying<'_>) {
    std::thread::sleep(DELETE_LIMIT);
    p.release();

    apply.finish().succeeds();
    assert_eq!(deleted(p), ["apps"]);
    p.is_settled();
}

fn a_slow_trial_does_not_use_up_the_time_for_the_delete(p: &Project) {
    let with = |is_large| stack(p, &[p.pool("apps", &with_delete_limit(p, is_large))]);
    set_up(p, &with(false));

    p.hold();
    let mut apply = Applying::start(p.write(&with(true)));
    apply.until(|_| pools(p).iter().any(is_trial));
    is_replaced_after_the_limit(p, apply);
}

fn without_a_proof_a_busy_cluster_does_not_use_up_the_time_for_the_delete(p: &Project) {
    let pool = |is_large| {
        let body = with_delete_limit(p, is_large);
        p.pool(
            "apps",
            &format!("cluster_id = {:?}\n{body}", p.cluster_id()),
        )
    };
    set_up(p, &stack(p, &[]));
    set_up(p, &stack(p, &[pool(false)]));

    // An upgrade that goes on with nobody waiting for it.
    p.hold();
    let mut upgrade = Applying::start(p.write(&[p.cluster(&p.at(1)), pool(false)]));
    upgrade
        .until(|it| it.logged("upgrading the control plane") > 0 && it.logged("waiting for") > 0);
    upgrade.interrupt();
    p.forget("kubepool_cluster.main");

    let parts = [provider("prove_replacements = false"), pool(true)];
    let mut apply = Applying::start(p.write(&parts));
    apply.until_logged("come to rest");
    is_replaced_after_the_limit(p, apply);
}

//! A value that is unknown at plan, or empty, is no reason to delete.

use super::{cluster_fixed_at, fixed_argument, kept, late, on, set_up, stack};
use crate::support::Project;

on!(all:
    an_unknown_argument_replaces_a_cluster_only_once_it_is_known_to_differ,
    an_unknown_argument_replaces_a_pool_only_once_it_is_known_to_differ,
    an_unknown_cluster_id_that_turns_out_the_same_keeps_the_pool,
    a_spot_block_that_may_or_may_not_come_is_refused_at_plan,
);
on!([rosa]: empty_zones_leave_the_zone_to_the_service);

/// `with` gives the configuration for an expression, whose values are the old one and a new one.
#[track_caller]
fn waits_until_known(
    p: &Project,
    resource: &str,
    [old, new]: [&str; 2],
    with: impl Fn(&str) -> Vec<String>,
) {
    set_up(p, &with(old));
    let apply_late = |value| {
        let mut parts = with("terraform_data.value.output");
        parts.push(late("value", value));
        p.write(&parts).try_apply(&[])
    };

    let run = apply_late(old);
    kept(p, &run, &["apps"]);
    run.succeeds();
    p.is_settled();

    let run = apply_late(new);
    kept(p, &run, &["apps"]);
    assert_eq!(run.code, 1, "{}", run.report());
    assert_eq!(p.plan().succeeds().actions[resource], "replace");
}

fn an_unknown_argument_replaces_a_cluster_only_once_it_is_known_to_differ(p: &Project) {
    waits_until_known(p, "kubepool_cluster.main", fixed_argument(p).1, |value| {
        vec![cluster_fixed_at(p, value), p.pool("apps", "")]
    });
}

fn an_unknown_argument_replaces_a_pool_only_once_it_is_known_to_differ(p: &Project) {
    waits_until_known(p, "kubepool_node_pool.apps", ["0.05", "0.08"], |price| {
        stack(
            p,
            &[p.pool("apps", &format!("spot {{ max_price = {price} }}"))],
        )
    });
}

fn an_unknown_cluster_id_that_turns_out_the_same_keeps_the_pool(p: &Project) {
    set_up(p, &stack(p, &[p.pool("apps", "")]));
    let parts = [
        late("id", "kubepool_cluster.main.id"),
        p.pool("apps", "cluster_id = terraform_data.id.output"),
    ];

    let run = p.write(&stack(p, &parts)).try_apply(&[]);
    kept(p, &run, &["apps"]);
    run.succeeds();
    p.is_settled();
}

fn a_spot_block_that_may_or_may_not_come_is_refused_at_plan(p: &Project) {
    set_up(p, &stack(p, &[p.pool("apps", "")]));
    let spot = "dynamic \"spot\" {\nfor_each = terraform_data.spot.output\ncontent {}\n}";

    let run = p
        .write(&stack(p, &[late("spot", "[]"), p.pool("apps", spot)]))
        .try_apply(&[]);
    kept(p, &run, &["apps"]);
    run.fails(&["spot"]);
    assert!(
        p.instance("spot").is_null(),
        "the plan passed: {}",
        run.report()
    );

    p.try_apply(&["-target=terraform_data.spot"]).succeeds();
    p.is_settled();
}

fn empty_zones_leave_the_zone_to_the_service(p: &Project) {
    set_up(p, &stack(p, &[p.pool("apps", "zones = []")]));

    let run = p.try_apply(&[]);
    kept(p, &run, &["apps"]);
    run.plans(&[]);
}

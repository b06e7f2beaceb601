//! A value that is unknown at plan, or empty, is no reason to delete.

use super::{cluster_fixed_at, fixed_argument, kept, late, on, provider, set_up, stack};
use crate::support::Project;

on!(all:
    an_unknown_argument_replaces_a_cluster_only_once_it_is_known_to_differ,
    an_unknown_argument_replaces_a_pool_only_once_it_is_known_to_differ,
    an_unknown_cluster_id_that_turns_out_the_same_keeps_the_pool,
        an_empty_spot_block_that_does_not_come_deletes_nothing,
    a_pool_that_will_not_make_way_for_an_empty_spot_block_stays_in_state,
);
on!([aks, rosa, capi]: a_spot_block_that_may_or_may_not_come_is_refused_at_plan);
on!([gke]: a_successor_that_the_plan_could_not_review_is_refused_before_the_delete);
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
    p.allow_cluster_replacement();
    waits_until_known(p, "kubepool_cluster.main", fixed_argument(p).1, |value| {
        vec![cluster_fixed_at(p, value), p.pool("apps", "")]
    });
}

fn an_unknown_argument_replaces_a_pool_only_once_it_is_known_to_differ(p: &Project) {
    let values = if p.fixture.has_spot_prices() {
        ["0.05", "0.08"]
    } else {
        ["50", "80"]
    };
    waits_until_known(p, "kubepool_node_pool.apps", values, |value| {
        stack(p, &[p.pool("apps", &p.fixture.fixed_number(value))])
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
    let spot = "dynamic \"spot\" {\nfor_each = terraform_data.spot.output\ncontent {\nmax_price = spot.value\n}\n}";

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

/// The CLIs send this exactly as they send `spot {}`.
fn an_empty_spot_block_that_does_not_come_deletes_nothing(p: &Project) {
    set_up(p, &stack(p, &[p.pool("apps", "")]));
    let spot = "dynamic \"spot\" {\nfor_each = terraform_data.spot.output\ncontent {}\n}";
    let parts = stack(p, &[late("spot", "[]"), p.pool("apps", spot)]);

    let run = p.write(&parts).try_apply(&[]);
    assert_eq!(super::deleted(p), [""; 0], "{}", run.report());
    run.fails(&["was not deleted", "import {", &p.pool_id("apps")]);

    p.run(&["import", "kubepool_node_pool.apps", &p.pool_id("apps")])
        .succeeds();
    p.apply();
    assert_eq!(super::deleted(p), [""; 0]);
}

fn a_pool_that_will_not_make_way_for_an_empty_spot_block_stays_in_state(p: &Project) {
    set_up(
        p,
        &stack(p, &[p.pool("apps", "timeouts { delete = \"6s\" }")]),
    );
    p.block_drain("apps");
    if p.cloud == crate::support::Cloud::Eks {
        // No budget holds a delete up there.
        p.control("fault forbidden --on DELETE+apps");
    }

    let run = p
        .write(&stack(p, &[p.pool("apps", "spot {}")]))
        .try_apply(&[]);
    run.fails(&["Could not delete the pool", "untaint"]);
    assert!(
        super::is_in_state(p, "apps") && !p.live("apps").is_spot,
        "{}",
        run.report()
    );
}

fn empty_zones_leave_the_zone_to_the_service(p: &Project) {
    set_up(p, &stack(p, &[p.pool("apps", "zones = []")]));

    let run = p.try_apply(&[]);
    kept(p, &run, &["apps"]);
    run.plans(&[]);
}

fn a_successor_that_the_plan_could_not_review_is_refused_before_the_delete(p: &Project) {
    let apps = |count: i64| {
        let zones = r#"zones = ["us-central1-a", "us-central1-b"]"#;
        p.pool("apps", &format!("{zones}\nnode_count = {count}"))
    };
    set_up(p, &stack(p, &[apps(2)]));

    let unknown = provider("gke { region = terraform_data.region.output }");
    let parts = [apps(3), unknown, late("region", "\"us-central1\"")];
    let run = p
        .write(&stack(p, &parts))
        .try_apply(&["-replace=kubepool_node_pool.apps"]);

    run.fails(&["Write 2 or 4"]);
    assert_eq!(p.live_pools(), ["apps", "workers"]);
    run.warns(&["import {", &p.pool_id("apps")]);
}

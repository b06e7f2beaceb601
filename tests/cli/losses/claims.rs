//! One cluster or pool belongs to one resource, and what another run made belongs to none.

use super::{CREATE_FIRST, is_in_state, kept, on, set_up, stack};
use crate::support::Project;

on!(all:
    a_copied_cluster_block_fails_every_plan,
    two_pools_with_one_name_or_prefix_fail_every_plan,
    the_default_pool_cannot_take_the_name_of_a_pool_resource,
    a_renamed_resource_is_refused_until_it_is_moved,
    a_changed_key_is_refused_until_it_is_moved,
    a_pool_that_another_run_made_meanwhile_is_not_adopted,
    a_cluster_that_another_run_made_meanwhile_is_not_adopted,
);

/// The resource under another label.
fn relabelled(resource: &str, from: &str, to: &str) -> String {
    resource.replacen(&format!("\" \"{from}\" {{"), &format!("\" \"{to}\" {{"), 1)
}

fn moved(from: &str, to: &str) -> String {
    format!("moved {{\nfrom = {from}\nto = {to}\n}}\n")
}

/// The plan fails whichever of the original and its copy comes first.
#[track_caller]
fn no_plan_takes_a_copy(p: &Project, parts: &[String], original: &str, label: &str, word: &str) {
    for (copy_label, is_later) in [("a", false), ("z", true)] {
        let mut copy = relabelled(original, label, copy_label);
        if is_later {
            let kind = original.split('"').nth(1).unwrap();
            copy = copy.replacen("{\n", &format!("{{\ndepends_on = [{kind}.{label}]\n"), 1);
        }
        p.write(&[parts, &[copy]].concat());
        p.plan().fails(&[word]);
        p.plan_with(&["-refresh=false", "-parallelism=1"])
            .fails(&[word]);
    }
}

fn a_copied_cluster_block_fails_every_plan(p: &Project) {
    let parts = stack(p, &[p.pool("apps", "")]);
    set_up(p, &parts);
    no_plan_takes_a_copy(p, &parts, &parts[0], "main", "main");
}

fn two_pools_with_one_name_or_prefix_fail_every_plan(p: &Project) {
    let parts = stack(
        p,
        &[
            p.pool("apps", ""),
            p.pool("batch", "name_prefix = \"batch\""),
        ],
    );
    set_up(p, &parts);
    no_plan_takes_a_copy(p, &parts, &parts[1], "apps", "\"apps\"");
    no_plan_takes_a_copy(p, &parts, &parts[2], "batch", "name_prefix");
}

fn the_default_pool_cannot_take_the_name_of_a_pool_resource(p: &Project) {
    let apps = p.pool("apps", "node_count = 2");
    set_up(p, &stack(p, std::slice::from_ref(&apps)));
    set_up(p, &[p.cluster_with(&p.at(0), ""), apps.clone()]);

    p.write(&[p.cluster_around("apps", false), apps])
        .plan()
        .fails(&["\"apps\""]);
}

fn a_renamed_resource_is_refused_until_it_is_moved(p: &Project) {
    let (cluster, web) = (p.cluster(&p.at(0)), p.pool("web", ""));
    set_up(p, &[cluster.clone(), web.clone()]);

    let site = relabelled(&web, "web", "site");
    let run = p.write(&[cluster.clone(), site.clone()]).try_apply(&[]);
    kept(p, &run, &["web"]);
    run.fails(&["moved"]);
    p.plan_with(&["-parallelism=1"]).fails(&["moved"]);

    let mut parts = vec![
        relabelled(&cluster, "main", "prod"),
        site.replace("kubepool_cluster.main", "kubepool_cluster.prod"),
        moved("kubepool_node_pool.web", "kubepool_node_pool.site"),
    ];
    p.write(&parts).plan().fails(&["moved"]);

    parts.push(moved("kubepool_cluster.main", "kubepool_cluster.prod"));
    p.write(&parts)
        .plan()
        .plans(&[("prod", "move"), ("site", "move")]);
}

fn a_changed_key_is_refused_until_it_is_moved(p: &Project) {
    let keyed = |key: &str| {
        let body = format!("for_each = toset([{key:?}])\nname_prefix = \"web\"\n{CREATE_FIRST}");
        stack(p, &[p.pool("web", &body)])
    };
    set_up(p, &keyed("old"));
    let name = super::name_of(p, "web");

    p.refuse_late(p.machine(false));
    let run = p.write(&keyed("new")).try_apply(&[]);
    kept(p, &run, &[&name]);
    run.fails(&["moved"]);

    let way_out = moved(
        "kubepool_node_pool.web[\"old\"]",
        "kubepool_node_pool.web[\"new\"]",
    );
    p.write(&[keyed("new"), vec![way_out]].concat())
        .plan()
        .plans(&[("web[\"new\"]", "move")]);
}

fn a_pool_that_another_run_made_meanwhile_is_not_adopted(p: &Project) {
    set_up(p, &stack(p, &[]));
    p.control(&format!("fault forestalled --on {}", p.creation_of("pool")));

    let run = p
        .write(&stack(p, &[p.pool("apps", "node_count = 1")]))
        .try_apply(&[]);
    assert!(!is_in_state(p, "apps"), "{}", run.report());
    kept(p, &run, &[]);
    let theirs = p.live("apps");
    assert!(
        theirs.labels.contains_key("owner") && theirs.machine_type != p.machine(false),
        "{theirs:#?}"
    );
    run.fails(&["already exists"]);
}

fn a_cluster_that_another_run_made_meanwhile_is_not_adopted(p: &Project) {
    p.control(&format!(
        "fault forestalled --on {}",
        p.creation_of("cluster")
    ));

    let run = p.write(&stack(p, &[])).try_apply(&[]);
    assert!(!is_in_state(p, "main"), "{}", run.report());
    kept(p, &run, &[]);
    assert!(p.census().unwrap().labels.contains_key("owner"));
    run.fails(&["already exists"]);
}

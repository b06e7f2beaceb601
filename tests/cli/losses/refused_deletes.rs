//! A pool that the service will not delete stays in state, unless its cluster goes in that run.
//! ROSA refuses to delete the pool that has the last untainted nodes.

use super::{CREATE_FIRST, kept, late, name_of, on, set_up};
use crate::support::Project;

on!([rosa]:
    a_removed_pool_that_the_service_keeps_stays_in_state_and_goes_with_its_cluster,
    a_deposed_pool_that_the_service_keeps_stays_in_state,
    a_pool_with_an_unknown_cluster_that_the_service_keeps_stays_in_state,
);

const TAINTED: &str = "taints = [{ key = \"a\", effect = \"NoSchedule\" }]\n";

fn with(p: &Project, parts: &[String]) -> Vec<String> {
    [
        &[p.cluster_with(&p.at(0), ""), p.pool("batch", TAINTED)],
        parts,
    ]
    .concat()
}

fn apps(p: &Project, body: &str) -> String {
    p.pool("apps", &format!("node_count = 2\n{body}"))
}

fn set_up_the_last_untainted_pool(p: &Project, body: &str) {
    set_up(p, &with(p, &[apps(p, body)]));
    p.outside_delete("workers");
}

fn a_removed_pool_that_the_service_keeps_stays_in_state_and_goes_with_its_cluster(p: &Project) {
    set_up_the_last_untainted_pool(p, "");

    let run = p.write(&with(p, &[])).try_apply(&[]);
    kept(p, &run, &["apps"]);
    run.fails(&["without taints"]);

    p.destroy();
    assert_eq!(p.census(), None);
}

fn a_deposed_pool_that_the_service_keeps_stays_in_state(p: &Project) {
    let naming = format!("name_prefix = \"apps\"\n{CREATE_FIRST}");
    set_up_the_last_untainted_pool(p, &naming);
    let old = name_of(p, "apps");

    let tainted = apps(p, &format!("{naming}{TAINTED}{}", super::replacing(p)));
    let run = p.write(&with(p, &[tainted])).try_apply(&[]);
    kept(p, &run, &[&old]);
    assert_eq!(run.code, 1, "{}", run.report());

    p.destroy();
    assert_eq!(p.census(), None);
}

fn a_pool_with_an_unknown_cluster_that_the_service_keeps_stays_in_state(p: &Project) {
    set_up_the_last_untainted_pool(p, "");
    let body = format!("name = \"next\"\ncluster_id = terraform_data.id.output\n{TAINTED}");

    let parts = [late("id", "kubepool_cluster.main.id"), apps(p, &body)];
    let run = p.write(&with(p, &parts)).try_apply(&[]);
    kept(p, &run, &["apps"]);
    assert_eq!(run.code, 1, "{}", run.report());
}

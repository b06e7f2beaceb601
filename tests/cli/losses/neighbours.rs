//! What happens to one resource costs no other its pools.

use super::{CREATE_FIRST, deleted, kept, on, pools, replacing, set_up, stack};
use crate::support::Project;

on!(all:
    a_failed_cluster_update_leaves_a_replaced_pool_running,
    prefixes_that_shift_along_a_count_are_refused,
    a_rename_that_turns_a_name_into_a_prefix_is_refused,
);
on!([aks]:
    a_protected_cluster_can_take_over_from_another,
    a_new_cluster_does_not_replace_the_pools_of_a_forgotten_one,
    a_successor_that_could_not_be_grown_is_grown_by_the_next_apply,
);

fn a_failed_cluster_update_leaves_a_replaced_pool_running(p: &Project) {
    let with = |default_pool: &str, pool: &str| {
        let default_pool = format!(
            "name = {default_pool:?}\nnode_count = 2\nlabels = {{ job = {default_pool:?} }}"
        );
        [
            p.cluster_with(&p.at(0), &default_pool),
            p.pool("apps", &format!("name = {pool:?}")),
        ]
    };
    set_up(p, &with("workers", "apps"));

    p.write(&with("refused", "next")).plan().succeeds();
    p.refuse("refused");
    let run = p.apply_saved();
    assert_eq!(run.code, 1, "{}", run.report());
    assert_eq!(deleted(p), [""; 0], "{}", run.report());
    run.warns(&["import {", &p.pool_id("apps")]);
}

fn prefixes_that_shift_along_a_count_are_refused(p: &Project) {
    let each = |prefixes: &str| {
        let body = format!("count = length({prefixes})\nname_prefix = {prefixes}[count.index]");
        stack(p, &[p.pool("apps", &body)])
    };
    set_up(p, &each(r#"["aa", "bb"]"#));

    let run = p.write(&each(r#"["bb"]"#)).try_apply(&[]);
    kept(p, &run, &[]);
    run.fails(&["moved"]);
}

fn a_rename_that_turns_a_name_into_a_prefix_is_refused(p: &Project) {
    set_up(p, &stack(p, &[p.pool("web", "")]));

    let renamed = p.pool("apps", &format!("name_prefix = \"web\"\n{CREATE_FIRST}"));
    let run = p.write(&stack(p, &[renamed])).try_apply(&[]);
    kept(p, &run, &["web"]);
    run.fails(&["moved"]);
}

/// A cluster whose resource and name are both `next`.
fn another_cluster(p: &Project, body: &str) -> String {
    let cluster = p.renamed(&p.cluster(&format!("{}{body}", p.at(0))), "\"next\"");
    cluster.replace(
        "\"kubepool_cluster\" \"main\"",
        "\"kubepool_cluster\" \"next\"",
    )
}

fn a_protected_cluster_can_take_over_from_another(p: &Project) {
    set_up(p, &stack(p, &[]));

    p.write(&[another_cluster(p, "deletion_protection = true")])
        .apply();
    assert_eq!(p.state("next")["status"], "ready");
}

fn a_new_cluster_does_not_replace_the_pools_of_a_forgotten_one(p: &Project) {
    set_up(p, &stack(p, &[p.pool("apps", "")]));

    let forget = "removed {\nfrom = kubepool_cluster.main\nlifecycle { destroy = false }\n}";
    let body = format!(
        "cluster_id = {:?}\ndepends_on = [kubepool_cluster.next]",
        p.cluster_id()
    );
    let parts = [
        forget.to_owned(),
        another_cluster(p, ""),
        p.pool("apps", &body),
    ];
    kept(p, p.write(&parts).try_apply(&[]).succeeds(), &["apps"]);
}

fn a_successor_that_could_not_be_grown_is_grown_by_the_next_apply(p: &Project) {
    let web = |more: &str| {
        let range = "autoscaling {\nmin_count = 0\nmax_count = 30\n}";
        stack(
            p,
            &[p.pool("web", &format!("{range}\n{CREATE_FIRST}{more}"))],
        )
    };
    set_up(p, &web(""));
    p.outside_scale("web", 20);

    p.control("fault forbidden --on PUT+agentPools/front --skip 1");
    let run = p
        .write(&web(&format!("name = \"front\"\n{}", replacing(p))))
        .try_apply(&[]);
    kept(p, &run, &["web", "front"]);

    p.apply();
    assert_eq!(p.live("front").count, 20, "{:#?}", pools(p));
    assert_eq!(deleted(p), ["web"]);
}

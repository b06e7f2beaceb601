//! Replacements that count on an upgrade of the control plane, which fails or never comes.

use super::{deleted, is_in_state, kept, late, on, provider, set_up};
use crate::support::{NODE_ROLE, Project};

on!(all:
    a_pool_stays_if_another_providers_upgrade_is_never_begun,
    a_pool_stays_if_cluster_version_tells_of_an_upgrade_that_nobody_makes,
    a_pool_is_replaced_after_another_providers_upgrade,
);
on!([aks, eks]: a_pin_may_count_on_another_providers_upgrade);
// Only EKS makes no pool that is older than its control plane.
on!([eks]:
    a_pool_stays_if_cluster_version_is_out_of_date,
    a_pool_stays_if_an_unseen_upgrade_rules_out_its_pin,
    a_pool_that_leaves_its_subnet_stays_if_an_unseen_upgrade_rules_out_its_pin,
    a_pinned_pool_leaves_its_subnet_before_that_is_destroyed,
    a_pinned_pool_that_gives_up_nothing_needs_no_cluster_version,
);
// Only ROSA has a setting that the plan knows to need a newer control plane.
on!([rosa]:
    spot_is_proven_after_the_upgrade_that_allows_it,
    without_a_proof_a_pool_stays_if_the_upgrade_that_allows_spot_never_comes,
);
// Only AKS goes on reporting the target of an upgrade that has failed.
on!([aks]:
    the_version_that_only_the_old_pool_runs_is_still_known_after_its_delete,
    without_a_proof_a_version_in_doubt_is_refused_before_the_delete,
    a_replacement_does_not_block_the_repair_of_a_failed_upgrade,
    a_pool_stays_if_its_cluster_fails_after_the_plan,
);

const TOLD: &str = "cluster_version = kubepool_cluster.main.orchestrator_version\n";
/// Not by `spot {}`, whose delete waits for its create in any case.
const REPLACE: &[&str] = &["-replace=kubepool_node_pool.apps"];
const NO_PROOFS: &str = "prove_replacements = false";

/// An alias is a process of its own, so the pool learns nothing of the cluster's plan.
fn apart(p: &Project, cluster: &str, pool: &str) -> Vec<String> {
    vec![
        provider("alias = \"other\""),
        p.cluster(&format!("provider = kubepool.other\n{cluster}")),
        p.pool("apps", pool),
    ]
}

/// Has the upgrade from offset 0 to 1 fail, and leaves the cluster so.
fn fail_an_upgrade(p: &Project, others: &[String]) {
    p.control("fault failed-operation --on PUT+main");
    let parts = [&[p.cluster(&p.at(1))], others].concat();
    p.write(&parts).try_apply(&[]).fails(&[]);
}

/// A pool of a cluster that is in no state.
fn alone(p: &Project, body: &str) -> String {
    let cluster = format!("cluster_id = {:?}\n", p.cluster_id());
    p.pool("apps", &(cluster + body))
}

#[track_caller]
fn is_replaced_at_the_next_minor(p: &Project, parts: &[String]) {
    p.write(parts).try_apply(REPLACE).succeeds();
    assert_eq!(deleted(p), ["apps"]);
    assert_eq!(p.live("apps").version, p.full(1));
    p.is_settled();
}

fn a_pool_stays_if_another_providers_upgrade_is_never_begun(p: &Project) {
    const FAILING: &str = r#"resource "terraform_data" "failing" {
provisioner "local-exec" { command = "false" }
}"#;
    set_up(p, &apart(p, &p.at(0), TOLD));

    let cluster = p.at(1) + "depends_on = [terraform_data.failing]\n";
    let mut parts = apart(p, &cluster, TOLD);
    parts.push(FAILING.into());
    let run = p.write(&parts).try_apply(REPLACE);

    run.fails(&["local-exec"]);
    assert_eq!(p.live_pools(), ["apps", "workers"]);
    assert!(!is_in_state(p, "apps"));
    run.warns(&["import {", &p.pool_id("apps")]);
}

fn a_pool_stays_if_cluster_version_tells_of_an_upgrade_that_nobody_makes(p: &Project) {
    set_up(p, &apart(p, &p.at(0), ""));
    let told = format!("cluster_version = {:?}\n", p.minor(1));

    for settings in ["", NO_PROOFS] {
        let mut parts = apart(p, &p.at(0), &told);
        parts.push(provider(settings));
        let run = p.write(&parts).try_apply(REPLACE);
        kept(p, run.fails(&[&p.minor(1)]), &["apps"]);
    }
}

fn a_pool_stays_if_cluster_version_is_out_of_date(p: &Project) {
    set_up(p, &apart(p, &p.at(1), ""));
    let told = format!("cluster_version = {:?}\n", p.minor(0));

    let parts = apart(p, &p.at(1), &told);
    let run = p.write(&parts).try_apply(REPLACE);
    kept(p, run.fails(&[&p.minor(0)]), &["apps"]);
}

fn a_pool_is_replaced_after_another_providers_upgrade(p: &Project) {
    set_up(p, &apart(p, &p.at(0), TOLD));
    is_replaced_at_the_next_minor(p, &apart(p, &p.at(1), TOLD));
}

fn the_version_that_only_the_old_pool_runs_is_still_known_after_its_delete(p: &Project) {
    let cluster = |offset, body: &str| {
        let workers = format!("name = \"workers\"\nnode_count = 2\n{}", p.at(0));
        p.cluster_with(&(p.at(offset) + body), &workers)
    };
    set_up(p, &[cluster(0, "")]);
    set_up(p, &[cluster(1, ""), p.pool("apps", "")]);

    p.control("fault failed-operation --on PUT+main");
    let edited = [cluster(1, "tags = { team = \"a\" }"), p.pool("apps", "")];
    p.write(&edited).try_apply(&[]).fails(&[]);
    p.forget("kubepool_cluster.main");

    is_replaced_at_the_next_minor(p, &[alone(p, "")]);
}

fn without_a_proof_a_version_in_doubt_is_refused_before_the_delete(p: &Project) {
    set_up(p, &[p.cluster(&p.at(0)), p.pool("apps", "")]);
    fail_an_upgrade(p, &[p.pool("apps", "")]);
    p.forget("kubepool_cluster.main");

    let unknown = "labels = { team = terraform_data.team.output }";
    let parts = [
        provider(NO_PROOFS),
        late("team", "\"a\""),
        alone(p, unknown),
    ];
    let run = p.write(&parts).try_apply(REPLACE);
    kept(p, run.fails(&["may not have reached"]), &["apps"]);
}

fn a_replacement_does_not_block_the_repair_of_a_failed_upgrade(p: &Project) {
    set_up(p, &[p.cluster(&p.at(0)), p.pool("apps", "")]);
    fail_an_upgrade(p, &[p.pool("apps", "")]);

    is_replaced_at_the_next_minor(p, &[p.cluster(&p.at(1)), p.pool("apps", "")]);
}

fn a_pool_stays_if_an_unseen_upgrade_rules_out_its_pin(p: &Project) {
    set_up(p, &apart(p, &p.at(0), &p.at(0)));
    let run = p.write(&apart(p, &p.at(1), &p.at(0))).try_apply(REPLACE);

    run.fails(&[&p.minor(0), &p.minor(1)]);
    assert_eq!(p.live_pools(), ["apps", "workers"]);
    run.warns(&["import {", &p.pool_id("apps")]);
}

/// A pool's lines for this subnet and the pin at offset 0.
fn pinned_on(p: &Project, subnet: &str) -> String {
    let block = format!("eks {{\nnode_role_arn = {NODE_ROLE:?}\nsubnet_ids = [{subnet:?}]\n}}\n");
    p.at(0) + &block
}

fn a_pool_that_leaves_its_subnet_stays_if_an_unseen_upgrade_rules_out_its_pin(p: &Project) {
    set_up(p, &apart(p, &p.at(0), &pinned_on(p, "subnet-a")));
    p.write(&apart(p, &p.at(1), &pinned_on(p, "subnet-b")));
    let run = p.try_apply(&[]);
    kept(p, &run, &["apps"]);
    run.fails(&["There can be no proof", "cluster_version"]);

    // A tainted pool's plan is not told what it had, so only its delete can tell.
    p.run(&["taint", "kubepool_node_pool.apps"]).succeeds();
    let run = p.try_apply(&[]);
    kept(
        p,
        run.fails(&["Nothing was deleted", "cluster_version"]),
        &["apps"],
    );
}

fn a_pinned_pool_leaves_its_subnet_before_that_is_destroyed(p: &Project) {
    set_up(p, &apart(p, &p.at(0), &pinned_on(p, "subnet-a")));
    let told = apart(p, &p.at(0), &(pinned_on(p, "subnet-b") + TOLD));
    // Nothing orders this pool after its cluster, whose plan it therefore has to wait for.
    let unordered = vec![p.cluster(&p.at(0)), alone(p, &pinned_on(p, "subnet-a"))];

    for parts in [told, unordered] {
        let run = p.write(&parts).apply();

        // Only a delete that waits for the create gives an import block.
        let has_waited = run.warnings.iter().any(|it| it.contains("import {"));
        assert!(!has_waited, "{}", run.report());
        assert_eq!(deleted(p), ["apps"]);
    }
}

fn a_pinned_pool_that_gives_up_nothing_needs_no_cluster_version(p: &Project) {
    let with = |eks: &str, rest: &str| {
        let block = format!("eks {{\nnode_role_arn = {NODE_ROLE:?}\n{eks}\n}}\n{rest}");
        apart(p, &p.at(0), &(p.at(0) + &block))
    };
    let types = r#"additional_machine_types = ["m5.xlarge", "m6a.xlarge"]"#;
    set_up(p, &with(types, ""));

    // A pool that names no subnet has all of its cluster's.
    let narrower = with("subnet_ids = [\"subnet-a\"]", "");
    p.write(&narrower).plan().fails(&["There can be no proof"]);

    let same = r#"subnet_ids = ["subnet-a", "subnet-b"]
        additional_machine_types = ["m6a.xlarge"]"#;
    p.write(&with(same, "")).apply();
    assert_eq!(deleted(p), ["apps"]);

    p.run(&["taint", "kubepool_node_pool.apps"]).succeeds();
    p.write(&with(
        "subnet_ids = []",
        "cluster_id = \"eks/us-east-1/main\"",
    ))
    .apply();
    assert_eq!(deleted(p), ["apps"]);
}

fn spot_is_proven_after_the_upgrade_that_allows_it(p: &Project) {
    let with = |offset, spot: &str, job: &str| {
        let other = format!("{spot}\nlabels = {{ job = {job:?} }}");
        [
            p.cluster(&p.at(offset)),
            p.pool("apps", spot),
            p.pool("other", &other),
        ]
    };
    set_up(p, &with(-1, "", "batch"));

    p.refuse("refused");
    let run = p.write(&with(0, "spot {}", "refused")).try_apply(&[]);
    assert_eq!(deleted(p), ["apps"], "{}", run.report());
    assert!(p.live("apps").is_spot);
    kept(p, run.fails(&["would be refused"]), &["apps", "other"]);
}

fn without_a_proof_a_pool_stays_if_the_upgrade_that_allows_spot_never_comes(p: &Project) {
    set_up(p, &apart(p, &p.at(-1), &p.at(-1)));

    let spot = format!("{}spot {{}}\ncluster_version = {:?}", p.at(-1), p.minor(0));
    let mut parts = apart(p, &p.at(-1), &spot);
    parts.push(provider(NO_PROOFS));
    let run = p.write(&parts).try_apply(&[]);
    kept(p, run.fails(&[]), &["apps"]);
    run.fails(&["needs a later control plane"]);
}

fn a_pin_may_count_on_another_providers_upgrade(p: &Project) {
    set_up(p, &apart(p, &p.at(0), &p.at(0)));
    is_replaced_at_the_next_minor(p, &apart(p, &p.at(1), &p.at(1)));
}

fn a_pool_stays_if_its_cluster_fails_after_the_plan(p: &Project) {
    let cluster = |offset, body: &str| {
        let workers = format!("name = \"workers\"\nnode_count = 2\n{}", p.at(0));
        p.cluster_with(&(p.at(offset) + body), &workers)
    };
    let apps = p.pool("apps", &p.at(0));
    set_up(p, &[cluster(0, ""), apps.clone()]);
    set_up(p, &[cluster(1, ""), apps]);

    let told = format!("cluster_version = {:?}\n", p.minor(1));
    let flags = [REPLACE[0], "-out=replacement"];
    p.write(&[cluster(1, ""), p.pool("apps", &told)]);
    p.run(&[&["plan", "-json"], &flags[..]].concat()).succeeds();

    // In a state of its own, so that the saved plan stays fresh.
    p.file("other.tfstate", &p.state_file().to_string());
    p.control("fault failed-operation --on PUT+main");
    p.write(&[
        cluster(1, "tags = { team = \"a\" }"),
        p.pool("apps", &p.at(0)),
    ]);
    p.try_apply(&["-state=other.tfstate"]).fails(&[]);

    let run = p.run(&["apply", "-json", "replacement"]);
    kept(p, run.fails(&["may not have reached"]), &["apps"]);
}

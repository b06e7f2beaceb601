//! What a run has created never runs unseen, however that run ends.

use super::{CREATE_FIRST, is_in_state, name_of, on, set_up, stack};
use crate::support::{Applying, Project};

on!(all:
    a_pool_reaches_state_when_the_whole_group_is_terminated,
    a_cluster_reaches_state_when_the_whole_group_is_terminated,
    a_prefixed_pool_left_by_a_kill_is_reported_with_its_import_block,
);

on!([aks, eks, gke]: an_interrupt_just_before_a_successors_create_loses_no_pool);

/// An apply of the pool `apps` that the service has accepted and holds back.
fn creating_apps<'a>(p: &'a Project, body: &str) -> Applying<'a> {
    set_up(p, &stack(p, &[]));
    p.hold();
    let apps = p.pool("apps", &format!("node_count = 2\n{body}"));
    let mut apply = Applying::start(p.write(&stack(p, &[apps])));
    apply.until(|it| p.live_pools().len() == 2 && it.logged("waiting for") > 0);
    apply
}

fn a_pool_reaches_state_when_the_whole_group_is_terminated(p: &Project) {
    let run = creating_apps(p, "name_prefix = \"apps\"").terminate();
    assert!(is_in_state(p, &p.live_pools()[0]), "{}", run.report());

    p.release();
    p.apply();
    assert_eq!((p.live_pools().len(), p.deletions()), (2, vec![]));
}

fn a_cluster_reaches_state_when_the_whole_group_is_terminated(p: &Project) {
    p.hold();
    let mut apply = Applying::start(p.write(&stack(p, &[])));
    apply.until(|it| p.census().is_some() && it.logged("waiting for") > 0);
    let run = apply.terminate();
    assert!(is_in_state(p, "main"), "{}", run.report());

    p.release();
    p.apply();
    assert_eq!(p.deletions(), []);
}

fn a_prefixed_pool_left_by_a_kill_is_reported_with_its_import_block(p: &Project) {
    creating_apps(p, "name_prefix = \"apps\"").kill();
    p.release();

    let stray = p.live_pools().remove(0);
    assert!(!is_in_state(p, &stray));
    p.plan().succeeds().warns(&["import {", &p.pool_id(&stray)]);
}

fn an_interrupt_just_before_a_successors_create_loses_no_pool(p: &Project) {
    let apps = |more| {
        stack(
            p,
            &[p.pool(
                "apps",
                &format!("name_prefix = \"apps\"\n{CREATE_FIRST}{more}"),
            )],
        )
    };
    set_up(p, &apps(""));
    p.write(&apps("spot {}")).plan().succeeds();

    // The first requests of this apply are those of the pool's second plan.
    p.control("conditions --latency-ms 300 --operation-ms 3600000");
    p.requests();
    let mut apply = Applying::start_with(p, &["apply", "-json", "saved.plan"]);
    apply.until(|_| !p.requests().is_empty());
    apply.interrupt();

    p.release();
    let old = p.live_pools().remove(0);
    // Unless the signal came too late for that, the CLI has deposed the pool and not brought it back.
    if p.instance("apps")["deposed"].is_string() {
        p.plan().fails(&["deposed", "state rm"]);
        p.forget("kubepool_node_pool.apps");
        p.run(&["import", "kubepool_node_pool.apps", &p.pool_id(&old)])
            .succeeds();
    }
    assert_eq!(p.deletions(), []);
    p.apply();
    assert!(p.live(&p.live_pools()[0]).is_spot);
    assert_eq!(p.live_pools().len(), 2);
}

on!([aks, eks]:
    an_old_pool_outside_state_is_reported_after_a_change_of_naming,
    a_default_pool_is_not_taken_for_an_old_pool,
);

fn a_default_pool_is_not_taken_for_an_old_pool(p: &Project) {
    set_up(p, &stack(p, &[]));
    let more = p.pool("more", "name_prefix = \"workers\"");
    let plan = p.write(&stack(p, &[more])).plan();

    let mut warnings = plan.succeeds().warnings.iter();
    assert!(
        !warnings.any(|it| it.contains("import {")),
        "{}",
        plan.report()
    );
}

fn an_old_pool_outside_state_is_reported_after_a_change_of_naming(p: &Project) {
    let named = |name: &str, argument: &str| p.pool(name, &format!("{argument} = {name:?}"));
    set_up(
        p,
        &stack(p, &[named("apps", "name_prefix"), named("web", "name")]),
    );
    let old = ["apps", "web"].map(|it| p.pool_id(&name_of(p, it)));

    // What a kill leaves between a delete that waits for its successor, and that create.
    p.forget("kubepool_node_pool.apps");
    p.forget("kubepool_node_pool.web");

    let plan = p
        .write(&stack(
            p,
            &[named("apps", "name"), named("web", "name_prefix")],
        ))
        .plan();
    for id in old {
        plan.warns(&["old pool", "import {", &id]);
    }
}

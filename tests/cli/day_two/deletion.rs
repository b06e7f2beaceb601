//! Disruption budgets and deletion protection.

use crate::support::Project;

crate::scenarios!(without_eks_and_gke: a_budget_blocks_a_delete_until_it_is_ignored);

fn a_budget_blocks_a_delete_until_it_is_ignored(p: &Project) {
    let pools = |more| {
        let forced = p.pool("forced", "ignore_disruption_budgets = true");
        [
            p.cluster(&p.at(0)),
            p.pool("apps", &format!("labels = {{ team = \"a\" }}\n{more}")),
            forced,
        ]
    };
    p.write(&pools("timeouts { delete = \"10s\" }")).apply();
    p.block_drain("apps");
    p.block_drain("forced");
    p.write(&[p.cluster(&p.at(0))])
        .try_apply(&[])
        .fails(&["guarded-0", "ignore_disruption_budgets"]);
    assert_eq!(p.live_pools(), ["apps", "workers"]);
    assert_eq!(p.state("apps")["name"], "apps");
    // The way out that the error gives.
    p.write(&pools("ignore_disruption_budgets = true")[..2])
        .try_apply(&[])
        .succeeds();
    p.write(&[p.cluster(&p.at(0))]).apply();
    assert_eq!(p.live_pools(), ["workers"]);
}

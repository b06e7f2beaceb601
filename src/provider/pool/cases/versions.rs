//! Which version a pool goes to, and how far it may be from its control plane.

use super::{Case, ROLLS, check, cluster_is_managed_elsewhere, create_cluster, upgrade_cluster};
use crate::provider::cases::Cloud::{Aks, Capi, Rosa};
use crate::provider::pool::plan::PoolAction::{Create, Update};
use crate::provider::versions::VERSION_ARGUMENT as VERSION;

const TOO_OLD: &str = "Pool \"apps\" is too far behind its control plane";
const TOO_NEW: &str = "Pool \"apps\" is newer than its control plane";
const OVERTAKEN: &str = "The running version is newer than the configured one";

impl Case {
    /// The pool is upgraded, and the plan says that this rolls its nodes.
    fn rolls_to(self, version: &'static str) -> Self {
        self.takes(Update).warns("", ROLLS).saying(version)
    }
}

#[test]
fn a_pool_without_a_version_follows_its_control_plane() {
    check(&[
        Case::new("to the next minor, in the same apply")
            .given(|it| upgrade_cluster(it, Some("1.34.7")))
            .rolls_to("1.34.7")
            .plans("skew.pool = '1.34'; current_orchestrator_version = 1.34.7"),
        Case::new("to a patch, in the same apply")
            .control_plane_runs("1.33.2")
            .given(|it| upgrade_cluster(it, Some("1.33.7")))
            .rolls_to("1.33.7"),
        Case::new("whenever it is a minor behind")
            .pool_runs("1.32.7")
            .rolls_to("1.33.7")
            .plans("skew.minors_behind = 0; skew.status = current"),
        Case::new("to a version that only the apply knows")
            .given(|it| upgrade_cluster(it, None))
            .takes(Update)
            .plans("skew = unknown; current_orchestrator_version = unknown"),
        Case::new("a patch that it missed is only reported")
            .pool_runs("1.33.2")
            .changes_nothing()
            .warns(VERSION, "A following pool is a patch behind")
            .saying("1.33.2")
            .saying("1.33.7")
            .saying("follow_patches"),
        Case::new("with follow_patches it takes that patch")
            .applied("follow_patches = true")
            .pool_runs("1.33.2")
            .rolls_to("1.33.7"),
        Case::new("an unknown follow_patches leaves that open")
            .pool_runs("1.33.2")
            .edit("follow_patches = unknown")
            .takes(Update)
            .plans("current_orchestrator_version = unknown"),
        Case::new("an upgrade that stopped early is finished")
            .pool_runs("1.33.2")
            .pool_status("upgrading")
            .rolls_to("1.33.7"),
        Case::new("taking the pin out makes it follow")
            .applied("orchestrator_version = '1.32'")
            .pool_runs("1.32.7")
            .edit("orchestrator_version = null")
            .rolls_to("1.33.7"),
        Case::new("an import never rolls nodes by surprise")
            .imported("orchestrator_version = 1.32.7")
            .pool_runs("1.32.7")
            .refuses(
                VERSION,
                "A pool that lags needs a version when it is taken over",
            )
            .saying("orchestrator_version = \"1.32\""),
    ]);
}

#[test]
fn a_pinned_pool_moves_only_up_and_only_with_its_pin() {
    check(&[
        Case::new("an upgrade of the cluster shows in its skew alone")
            .applied("orchestrator_version = '1.33'")
            .given(|it| upgrade_cluster(it, Some("1.34.7")))
            .takes(Update)
            .plans(
                "skew.control_plane = '1.34'; skew.pool = '1.33'; skew.minors_behind = 1; \
                 skew.status = behind; current_orchestrator_version = 1.33.7",
            ),
        Case::new("a minor is satisfied by any patch, follow_patches or not")
            .applied("orchestrator_version = '1.33'; follow_patches = true")
            .pool_runs("1.33.2")
            .changes_nothing(),
        Case::new("a raised pin resolves to no patch above the control plane's")
            .control_plane_runs("1.33.2")
            .pool_runs("1.32.7")
            .edit("orchestrator_version = '1.33'")
            .rolls_to("1.33.2"),
        Case::new("a lowered pin is refused")
            .applied("orchestrator_version = '1.33'")
            .edit("orchestrator_version = '1.32'")
            .refuses(VERSION, "Cannot downgrade")
            .saying("Pool \"apps\""),
        Case::new("a pin that was overtaken outside sends nothing")
            .applied("orchestrator_version = '1.32'")
            .changes_nothing()
            .warns(VERSION, OVERTAKEN)
            .saying("Write orchestrator_version = \"1.33\""),
        Case::new("nor does a first pin below the running version")
            .edit("orchestrator_version = '1.32'")
            .takes(Update)
            .plans("current_orchestrator_version = 1.33.7")
            .warns(VERSION, OVERTAKEN),
        Case::new("a patch that is not offered")
            .on(&[Aks, Rosa])
            .adding("orchestrator_version = 1.32.99")
            .refuses(VERSION, "The version is not offered"),
        Case::new("an older minor, with no catalogue to resolve it")
            .on(&[Capi])
            .adding("orchestrator_version = '1.32'")
            .refuses(VERSION, "A full version is needed"),
    ]);
}

#[test]
fn cluster_version_stands_for_a_cluster_under_another_provider() {
    check(&[
        Case::new("raising it takes a following pool along")
            .applied("cluster_version = 1.33.7")
            .edit("cluster_version = 1.34.7")
            .given(cluster_is_managed_elsewhere)
            .rolls_to("1.34.7")
            .plans("skew.control_plane = '1.34'"),
        Case::new("a pin may rise with it")
            .applied("cluster_version = 1.33.7; orchestrator_version = 1.33.7")
            .edit("cluster_version = 1.34.7; orchestrator_version = 1.34.7")
            .given(cluster_is_managed_elsewhere)
            .rolls_to("1.34.7"),
        Case::new("writing it for the first time rolls nothing")
            .edit("cluster_version = '1.33'")
            .given(cluster_is_managed_elsewhere)
            .takes(Update)
            .plans("current_orchestrator_version = 1.33.7"),
        Case::new("it outranks the cluster's own plan")
            .applied("cluster_version = '1.33'")
            .given(|it| upgrade_cluster(it, Some("1.34.7")))
            .changes_nothing(),
        Case::new("it gives a new pool a known skew")
            .adding("cluster_version = '1.33'; orchestrator_version = 1.32.7")
            .given(cluster_is_managed_elsewhere)
            .takes(Create)
            .plans("skew.minors_behind = 1"),
        Case::new("while it is unknown, so is the skew")
            .edit("cluster_version = unknown")
            .given(cluster_is_managed_elsewhere)
            .takes(Update)
            .plans("skew = unknown"),
        Case::new("without it, a newer pool is only warned of")
            .adding("orchestrator_version = 1.34.7")
            .given(cluster_is_managed_elsewhere)
            .takes(Create)
            .warns(VERSION, "A pool is newer than its control plane")
            .saying("set cluster_version"),
        Case::new("so is one that was read before its cluster's upgrade was planned")
            .edit("orchestrator_version = 1.34.7")
            .given(|it| upgrade_cluster(it, Some("1.34.7")))
            .given(|it| it.was_read_early = true)
            .takes(Update)
            .warns(VERSION, "A pool is newer than its control plane"),
        Case::new("with it, a newer pool is refused")
            .adding("cluster_version = '1.33'; orchestrator_version = 1.34.7")
            .given(cluster_is_managed_elsewhere)
            .refuses(VERSION, TOO_NEW),
    ]);
}

#[test]
fn a_plan_that_breaks_the_skew_rule_is_refused() {
    check(&[
        Case::new("a pin is raised above the control plane")
            .edit("orchestrator_version = 1.34.7")
            .refuses(VERSION, TOO_NEW),
        Case::new("a newer patch counts too")
            .on(&[Aks, Rosa])
            .control_plane_runs("1.33.2")
            .adding("orchestrator_version = 1.33.7")
            .refuses(VERSION, TOO_NEW),
        Case::new("a pool is judged in the first plan of its cluster")
            .adding("orchestrator_version = 1.34.7")
            .given(create_cluster)
            .refuses(VERSION, TOO_NEW),
        Case::new("three minors behind is the limit")
            .on(&[Aks, Capi])
            .adding("orchestrator_version = 1.30.7")
            .given(create_cluster)
            .takes(Create)
            .plans("skew.minors_allowed = 3; skew.status = at_limit"),
        Case::new("four is too many")
            .on(&[Aks, Capi])
            .adding("orchestrator_version = 1.29.7")
            .refuses(VERSION, TOO_OLD)
            .saying("at most 3"),
        Case::new("on ROSA two is the limit")
            .on(&[Rosa])
            .adding("orchestrator_version = 1.31.7")
            .given(create_cluster)
            .takes(Create)
            .plans("skew.minors_allowed = 2; skew.status = at_limit"),
        Case::new("and three too many")
            .on(&[Rosa])
            .adding("orchestrator_version = 1.30.7")
            .refuses(VERSION, TOO_OLD)
            .saying("at most 2"),
        Case::new("an AKS pool under Cluster API has AKS's rule")
            .on(&[Capi])
            .adding(
                "capi.infrastructure.kind = AzureManagedMachinePool; orchestrator_version = 1.29.7",
            )
            .refuses(VERSION, TOO_OLD)
            .saying("AKS allows at most 3"),
        Case::new("and a ROSA pool has ROSA's")
            .on(&[Capi])
            .control_plane_runs("4.22.0-rc.1")
            .adding("capi.infrastructure.kind = ROSAMachinePool; orchestrator_version = 4.19.1")
            .refuses(VERSION, TOO_OLD)
            .saying("ROSA allows at most 2"),
        Case::new("the cluster's upgrade leaves a pinned pool too far behind")
            .on(&[Aks, Capi])
            .applied("orchestrator_version = '1.30'")
            .pool_runs("1.30.7")
            .given(|it| upgrade_cluster(it, Some("1.34.7")))
            .refuses(VERSION, TOO_OLD),
    ]);
}

#[test]
fn skew_that_this_plan_did_not_cause_blocks_nothing() {
    check(&[
        Case::new("a pool that is too far behind can be resized")
            .applied("orchestrator_version = '1.29'")
            .pool_runs("1.29.7")
            .edit("node_count = 5")
            .takes(Update)
            .plans("skew.status = violated")
            .warns(VERSION, "A pool is too far behind its control plane"),
        Case::new("a pool on an older major has no distance")
            .applied("orchestrator_version = '1.33'")
            .control_plane_runs("2.0.1")
            .pool_runs("1.33.7")
            .changes_nothing()
            .plans("skew.control_plane = '2.0'; skew.minors_behind = null")
            .warns(
                VERSION,
                "A pool is on an older major than its control plane",
            )
            .saying("knows no rule"),
    ]);
}

#[test]
fn the_running_version_is_known_where_no_look_up_decides_it() {
    check(&[
        Case::new("a new pool with an exact pin")
            .adding("orchestrator_version = 1.33.2")
            .takes(Create)
            .plans("current_orchestrator_version = 1.33.2"),
        Case::new("a raised exact pin")
            .applied("orchestrator_version = 1.32.7")
            .pool_runs("1.32.7")
            .edit("orchestrator_version = v1.33.7")
            .rolls_to("1.33.7")
            .plans("current_orchestrator_version = 1.33.7"),
        Case::new("not a minor")
            .on(&[Aks, Rosa])
            .applied("orchestrator_version = '1.32'")
            .pool_runs("1.32.7")
            .edit("orchestrator_version = '1.33'")
            .rolls_to("1.33.7")
            .plans("current_orchestrator_version = unknown"),
        Case::new("nor a new following pool, which the apply may plan before its cluster")
            .adding("")
            .given(|it| upgrade_cluster(it, Some("1.34.7")))
            .takes(Create)
            .plans("current_orchestrator_version = unknown"),
    ]);
}

#[test]
fn a_pool_of_no_nodes_has_nothing_to_roll() {
    check(&[
        Case::new("one that is empty, even if it skips a minor")
            .applied("node_count = 0; orchestrator_version = 1.31.7")
            .pool_runs("1.31.7")
            .edit("orchestrator_version = 1.33.7")
            .takes(Update),
        Case::new("one that the same plan empties")
            .pool_runs("1.32.7")
            .edit("node_count = 0")
            .takes(Update)
            .warns("", "It drains and deletes 3 nodes"),
    ]);
}

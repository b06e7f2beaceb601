//! What the cloud behind a MachinePool does, and how CAPZ and CAPA tell of it.

use super::{kubeadm_cluster, pool, project};
use crate::support::Project;
use crate::support::capi::eventually;

#[test]
fn the_last_system_pool_is_never_marked_for_deletion() {
    let p = &project();
    kubeadm_cluster(p, "v1.33.7");
    let system = |name: &str| {
        let body = "machine_type = \"Standard_D4s_v5\"\ntimeouts { delete = \"60s\" }";
        pool(
            p,
            name,
            "AzureManagedMachinePool",
            body,
            "spec = \"mode: System\"",
        )
    };
    p.write(&["one", "two"].map(system)).apply();

    // In the plan each has the other beside it.
    p.write(&[]).try_apply(&[]).fails(&["only System pool"]);
    let [left] = &p.ns().list("MachinePool")[..] else {
        panic!("one pool is left");
    };
    assert!(left["metadata"]["deletionTimestamp"].is_null());
    p.plan()
        .fails(&["last System pool cannot be deleted", "Add another"]);
}

fn with_rosa_pool<'a>(p: &'a Project, body: &str) -> &'a Project {
    p.write(&[pool(p, "apps", "ROSAMachinePool", body, "")])
}

#[test]
fn a_rosa_pool_is_resized_after_it_has_autoscaled_and_may_have_no_nodes() {
    let p = &project();
    kubeadm_cluster(p, "v1.33.7");
    let nodes = || p.ns().get("ROSAMachinePool", "main-apps")["status"]["replicas"].take();

    with_rosa_pool(
        p,
        "node_count = 0\nupgrade_settings { drain_timeout = \"30m\" }",
    )
    .apply();
    with_rosa_pool(p, "autoscaling {\nmin_count = 2\nmax_count = 5\n}").apply();
    assert_eq!(nodes(), 2);

    // Between two slow writes, CAPA would have the time to put the autoscaler's size back.
    let generation = || p.ns().get("MachinePool", "main-apps")["metadata"]["generation"].as_i64();
    let before = generation().unwrap();
    with_rosa_pool(p, "node_count = 3").plan().succeeds();
    p.control("conditions --latency-ms 300");
    p.apply_saved().succeeds();
    p.control("conditions");
    assert_eq!(nodes(), 3);
    assert_eq!(
        generation(),
        Some(before + 1),
        "the size was undone on the way"
    );
    p.is_settled();

    with_rosa_pool(p, "node_count = 0").apply();
    assert_eq!(nodes(), 0);
}

#[test]
fn an_edit_that_the_cloud_refuses_fails_with_its_reason() {
    refused_edits([
        ("rosa", "ROSAMachinePool", "m5.xlarge"),
        ("aks", "AzureManagedMachinePool", "Standard_D4s_v5"),
    ]);
}

#[test]
fn the_reason_is_found_on_an_eks_pool_and_behind_an_aso_pool() {
    refused_edits([
        ("eks", "AWSManagedMachinePool", "m5.xlarge"),
        ("aso", "AzureASOManagedMachinePool", "Standard_D4s_v5"),
    ]);
}

/// Each pool has a name, a kind and a machine type.
fn refused_edits(kinds: [(&str, &str, &str); 2]) {
    let p = &project();
    kubeadm_cluster(p, "v1.33.7");
    let with = |team: &str| {
        p.write(&kinds.map(|(name, kind, size)| {
            let body = format!("machine_type = {size:?}\nlabels = {{ team = {team:?} }}\ntimeouts {{ update = \"15s\" }}");
            pool(p, name, kind, &body, "")
        }))
    };
    with("a").apply();

    p.refuse_late("forbidden");
    let run = with("forbidden").try_apply(&[]);
    for (name, _, _) in kinds {
        run.fails(&[&format!("pool {name}"), "is not allowed in this account"]);
    }
    assert_eq!(p.state(kinds[0].0)["status"], "failed");

    p.stop_refusing();
    eventually("the cloud", || {
        let pools = kinds.map(|(name, kind, _)| p.ns().get(kind, &format!("main-{name}")));
        pools
            .iter()
            .all(|it| it["status"]["ready"] == true && !it.to_string().contains("not allowed"))
    });
    p.is_settled();
}

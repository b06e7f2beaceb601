use serde_json::json;

use super::{foreign_cluster, kubeadm_cluster, pool, project};
use crate::support::Project;
use crate::support::capi::SERVER;

#[test]
fn an_aks_pool_is_judged_by_aks_rules_and_keeps_spot_labels_and_taints_through_an_upgrade() {
    let p = project();
    kubeadm_cluster(&p, "v1.33.7");
    let aks = |name: &str, body: &str| {
        pool(
            &p,
            name,
            "AzureManagedMachinePool",
            &format!("machine_type = \"Standard_D4s_v5\"\n{body}"),
            "",
        )
    };
    let plan = p
        .write(&[
            aks("with-hyphen", ""),
            aks(
                "marked",
                "spot {}\nlabels = { \"kubernetes.azure.com/scalesetpriority\" = \"spot\" }",
            ),
        ])
        .plan();
    plan.fails(&["Invalid name", "12"]).fails(&["CAPZ refuses"]);
    let body = "spot { max_price = 0.05 }\nlabels = { team = \"a\" }\ntaints = [{ key = \"k\", value = \"v\", effect = \"NoSchedule\" }]\nautoscaling {\nmin_count = 1\nmax_count = 5\n}\n";
    p.write(&[aks("spot", &format!("{body}{}", p.at(-1)))])
        .apply();
    let before = p.ns().get("AzureManagedMachinePool", "main-spot")["spec"].take();
    assert_eq!(
        (
            &before["scaleSetPriority"],
            &before["spotMaxPrice"],
            &before["nodeLabels"]
        ),
        (&json!("Spot"), &json!("50m"), &json!({ "team": "a" }))
    );
    p.ns().merge(
        "MachinePool",
        "main-spot",
        json!({ "spec": { "replicas": 4 } }),
    );
    p.write(&[aks("spot", body)]).apply();
    let machines = p.ns().get("MachinePool", "main-spot")["spec"].take();
    assert_eq!(
        (
            &machines["template"]["spec"]["version"],
            &machines["replicas"]
        ),
        (&json!("v1.33.7"), &json!(4))
    );
    assert_eq!(
        p.ns().get("AzureManagedMachinePool", "main-spot")["spec"],
        before
    );
    p.write(&[aks("spot", &body.replace("0.05", "0.06"))])
        .apply()
        .plans(&[("spot", "replace")]);
    p.destroy();
    assert!(p.ns().list("AzureManagedMachinePool").is_empty());
}

#[test]
fn a_rosa_pool_is_judged_by_rosa_rules_on_the_running_version() {
    let p = project();
    let spec = json!({ "version": "4.22.1", "rosaClusterName": "main", "region": "us-east-1", "channelGroup": "stable", "versionGate": "WaitForAcknowledge" });
    foreign_cluster(&p, "ROSAControlPlane", spec);
    let runs = |version: &str| {
        let status = json!({ "status": { "ready": true, "version": version } });
        SERVER
            .merge(
                &(p.ns().path("ROSAControlPlane", "main-control-plane") + "/status"),
                &status,
            )
            .unwrap();
    };
    let with = |body: &str| p.write(&[pool(&p, "apps", "ROSAMachinePool", body, "")]);
    runs("");
    with("spot {}").plan().fails(&["unreadable"]);
    runs("4.21.7");
    p.plan().fails(&["Spot needs OpenShift 4.22", "4.21.7"]);
    runs("4.22.0-rc.1");
    p.plan().fails(&["CRD has no spotMarketOptions"]);
    with("orchestrator_version = \"4.19.1\"")
        .plan()
        .fails(&["ROSA allows at most 2"]);
    with("orchestrator_version = \"4.21.3\"\nlabels = { team = \"a\" }").apply();
    with("labels = { team = \"a\" }").apply();
    let spec = p.ns().get("ROSAMachinePool", "main-apps")["spec"].take();
    assert_eq!(
        (&spec["version"], &spec["nodePoolName"], &spec["labels"]),
        (
            &json!("4.22.0-rc.1"),
            &json!("apps"),
            &json!({ "team": "a" })
        )
    );
}

fn with_aks_pool<'a>(p: &'a Project, body: &str) -> &'a Project {
    let body =
        format!("machine_type = \"Standard_D4s_v5\"\nignore_disruption_budgets = false\n{body}");
    p.write(&[pool(p, "apps", "AzureManagedMachinePool", &body, "")])
}

#[test]
fn an_upgrade_is_over_only_when_the_kubelets_run_it_and_a_failure_plans_a_repair() {
    let p = &project();
    kubeadm_cluster(p, "v1.33.7");
    with_aks_pool(p, &p.at(-1)).apply();
    p.hold();
    with_aks_pool(p, "timeouts { update = \"8s\" }")
        .try_apply(&[])
        .fails(&["Gave up", "being changed"]);
    assert_eq!(p.state("apps")["current_orchestrator_version"], p.full(-1));
    p.release();
    with_aks_pool(p, "").apply();
    assert_eq!(p.state("apps")["current_orchestrator_version"], p.full(0));
    let failure = json!({ "status": { "errorMessage": "out of quota" } });
    SERVER
        .merge(
            &(p.ns().path("AzureManagedMachinePool", "main-apps") + "/status"),
            &failure,
        )
        .unwrap();
    p.plan()
        .plans(&[("apps", "update")])
        .warns(&["has failed", "out of quota"]);
    p.apply_saved().fails(&["out of quota", "-replace"]);
    p.try_apply(&["-replace=kubepool_node_pool.apps"])
        .succeeds();
    p.is_settled();
}

#[test]
fn a_create_that_stops_between_its_two_objects_is_finished_and_a_foreign_one_is_not_adopted() {
    let p = &project();
    kubeadm_cluster(p, "v1.33.7");
    p.control("fault html --on PATCH+/machinepools");
    with_aks_pool(p, "").try_apply(&[]).fails(&["HTTP 404"]);
    p.apply();
    p.destroy();
    let spec = json!({ "spec": { "mode": "User", "sku": "Standard_D4s_v5" } });
    p.ns().apply("AzureManagedMachinePool", "main-apps", spec);
    p.try_apply(&[]).fails(&["already exists"]);
}

#[test]
fn a_late_refusal_fails_a_managed_pool_after_it_is_accepted() {
    let p = project();
    kubeadm_cluster(&p, "v1.33.7");
    let body = "machine_type = \"Standard_D4s_v5\"\nnode_count = 1\ntimeouts { create = \"15s\" }";
    p.write(&[pool(&p, "apps", "AzureManagedMachinePool", body, "")]);

    p.refuse_late("Standard_D4s_v5");
    p.try_apply(&[]).fails(&["is not allowed in this account"]);
    assert!(!p.census().unwrap().pool("apps").unwrap().is_ready);

    p.stop_refusing();
    let body = body.replace("15s", "2m");
    p.write(&[pool(&p, "apps", "AzureManagedMachinePool", &body, "")])
        .apply();
    assert!(p.census().unwrap().pool("apps").unwrap().is_ready);
}

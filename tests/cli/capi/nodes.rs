use serde_json::{Value as Json, json};

use super::{kubeadm_cluster, pool, project};
use crate::support::capi::{Namespace, READER_TOKEN, SERVER};

const SCALE_SETS: &str = "azure:///subscriptions/1/resourceGroups/MC_Rg/providers/Microsoft.Compute/virtualMachineScaleSets";

fn machine(namespace: &Namespace, name: &str, deployment: &str, provider_id: Option<&str>) {
    let infrastructure = json!({ "apiGroup": "infrastructure.cluster.x-k8s.io", "kind": "AWSMachine", "name": name });
    let mut spec = json!({ "clusterName": "main", "bootstrap": { "dataSecretName": "s" }, "infrastructureRef": infrastructure });
    provider_id
        .into_iter()
        .for_each(|id| spec["providerID"] = id.into());
    namespace.apply(
        "Machine",
        name,
        json!({ "metadata": { "labels": { "cluster.x-k8s.io/deployment-name": deployment } }, "spec": spec }),
    );
}

fn node(name: &str, provider_id: &str, annotations: &[(&str, &str)]) {
    let annotations: Json = annotations
        .iter()
        .map(|(key, value)| (format!("cluster.x-k8s.io/{key}"), *value))
        .collect();
    let metadata = json!({ "labels": { "kubernetes.io/hostname": name, "kubernetes.io/os": "linux", "team": "a" }, "annotations": annotations });
    let path = format!("api/v1/nodes/{name}");
    SERVER
        .apply(
            &path,
            json!({ "apiVersion": "v1", "kind": "Node", "metadata": metadata, "spec": { "providerID": provider_id } }),
        )
        .unwrap();
    let status = json!({ "nodeInfo": { "kubeletVersion": "v1.33.7" }, "conditions": [{ "type": "Ready", "status": "True" }] });
    SERVER
        .merge(&format!("{path}/status"), &json!({ "status": status }))
        .unwrap();
}

#[test]
fn a_nodes_machine_is_found_by_provider_id_and_then_by_namespace_and_name() {
    let (p, elsewhere) = (project(), Namespace::new());
    kubeadm_cluster(&p, "v1.33.7");
    let pools = [
        pool(
            &p,
            "apps",
            "AWSMachineTemplate",
            "labels = { team = \"a\" }",
            "",
        ),
        pool(
            &p,
            "spot",
            "AzureManagedMachinePool",
            "machine_type = \"Standard_D4s_v5\"\nspot {}",
            "",
        ),
    ];
    p.write(&pools).apply();
    let here = p.ns().0.as_str();
    machine(p.ns(), "by-id", "main-apps", Some("aws:///us-east-1a/i-01"));
    machine(p.ns(), "joining", "main-apps", None);
    machine(
        &elsewhere,
        "twin",
        "main-apps",
        Some("aws:///us-east-1a/i-99"),
    );
    p.ns().merge(
        "MachinePool",
        "main-spot",
        json!({ "spec": { "providerIDList": [format!("{SCALE_SETS}/a/virtualMachines/0").to_lowercase()] } }),
    );
    node("n1-no-annotations", "aws:///us-east-1a/i-01", &[]);
    node(
        "n2-by-name",
        "aws:///us-east-1a/i-02",
        &[
            ("cluster-namespace", here),
            ("machine", "joining"),
            ("owner-kind", "MachineSet"),
        ],
    );
    node(
        "n3-twin-is-elsewhere",
        "aws:///us-east-1a/i-03",
        &[("cluster-namespace", here), ("machine", "twin")],
    );
    node(
        "n4-no-namespace",
        "aws:///us-east-1a/i-04",
        &[("machine", "joining")],
    );
    let of_pool = [
        ("cluster-namespace", here),
        ("owner-kind", "MachinePool"),
        ("owner-name", "main-spot"),
    ];
    node(
        "n5-scale-set",
        &format!("{SCALE_SETS}/a/virtualMachines/0"),
        &of_pool,
    );
    node(
        "n6-other-scale-set",
        &format!("{SCALE_SETS}/b/virtualMachines/0"),
        &of_pool,
    );
    let source = format!(
        "data \"kubepool_nodes\" \"all\" {{\ncluster_id = \"{}\"\n}}",
        p.cluster_id()
    );
    p.write(&[pools.join("\n"), source]).apply();
    let found = p.state("all");
    let rows: Vec<_> = found["nodes"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| {
            json!([
                it["node_pool"],
                it["machine"],
                it["has_instance"],
                it["drifted"]
            ])
        })
        .collect();
    let wanted = json!([
        ["apps", "by-id", true, false],
        ["apps", "joining", true, false],
        [null, null, false, true],
        [null, null, false, true],
        ["spot", null, true, true],
        ["spot", null, false, true],
    ]);
    assert_eq!(json!(rows), wanted);
    assert_eq!(
        found["nodes"][4]["missing_labels"],
        json!({ "kubernetes.azure.com/scalesetpriority": "spot" })
    );
    // This identity may read Cluster API's objects, and not the Secret or the Nodes.
    p.set_env("KUBE_TOKEN", Some(READER_TOKEN));
    p.plan().fails(&["Could not read the nodes", "403"]);
}

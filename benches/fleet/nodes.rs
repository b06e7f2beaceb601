//! `kubepool_nodes` on the largest cluster that Kubernetes supports, with Nodes of real size.

use std::time::Duration;

use serde_json::{Map, Value as Json, json};

use crate::measure::{Figures, measure};
use crate::support::Project;
use crate::support::mock::{Mock, ok};

const NODES: usize = 5000;
const PAGE: usize = 500;

pub fn read(p: &Project) -> Figures {
    let api = Mock::start("http", |asked| {
        let first = asked
            .target
            .split_once("continue=")
            .map_or(0, |(_, token)| token.parse().unwrap());
        let next = first + PAGE;
        let token = (next < NODES).then(|| next.to_string());
        let items: Vec<_> = (first..next).map(node).collect();
        ok(json!({ "metadata": { "continue": token }, "items": items }))
    });
    let kubeconfig = json!({
        "current-context": "it",
        "contexts": [{ "name": "it", "context": { "cluster": "it" } }],
        "clusters": [{ "name": "it", "cluster": { "server": api.url } }],
    });
    p.file("nodes.kubeconfig", &kubeconfig.to_string());

    let cluster = p.cluster(&p.at(0));
    p.write(std::slice::from_ref(&cluster)).apply();
    let source = "data \"kubepool_nodes\" \"all\" {\ncluster_id = \
                  kubepool_cluster.main.id\nkubeconfig_path = \"nodes.kubeconfig\"\n}";
    p.write(&[cluster, source.to_owned()]);

    let figures = measure(p, &["plan", "-no-color"], Duration::from_secs(600));
    assert_eq!(api.asked().len(), NODES / PAGE);
    figures
}

/// About 21 kB, with the 50 images that a kubelet reports at most.
fn node(index: usize) -> Json {
    let mut labels: Map<_, _> = (0..40)
        .map(|n| {
            (
                format!("kubernetes.azure.com/label-{n}"),
                json!("a-usual-value"),
            )
        })
        .collect();
    labels.insert("agentpool".to_owned(), json!("workers"));
    let owned: Map<_, _> = labels
        .keys()
        .map(|key| (format!("f:{key}"), json!({})))
        .collect();
    let manager = json!({ "manager": "kubelet", "fieldsV1": { "f:labels": owned } });

    let name = format!("registry.example.com/team/image@sha256:{:064}", 0);
    let image = json!({ "names": [name, name], "sizeBytes": 123_456_789 });
    let condition = json!({
        "type": "Ready",
        "status": "True",
        "reason": "KubeletReady",
        "message": "kubelet is posting ready status",
        "lastHeartbeatTime": "2026-01-01T00:00:00Z",
        "lastTransitionTime": "2026-01-01T00:00:00Z",
    });

    json!({
        "metadata": {
            "name": format!("aks-workers-12345678-vmss{index:06}"),
            "labels": labels,
            "managedFields": vec![manager; 3],
        },
        "spec": { "providerID": format!("azure:///subscriptions/{index:0200}") },
        "status": {
            "conditions": vec![condition; 10],
            "images": vec![image; 50],
            "nodeInfo": { "kubeletVersion": "v1.33.7" },
        },
    })
}

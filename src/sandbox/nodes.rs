//! Each cluster's Kubernetes API, as far as listing Nodes.

use std::collections::BTreeMap;

use base64::Engine;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::control;
use super::exchange::{Answer, Call, Loose, Outcome};
use super::identity::{AKS_AUDIENCE, Tokens};
use super::server::{Shared, State};

/// By `CLUSTER KEY/POOL`.
pub type Tampering = BTreeMap<String, Tamper>;

/// How a pool's first node differs from the pool, and how many Nodes have outlived their machines.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Tamper {
    pub labels: Vec<String>,
    pub taints: Vec<String>,
    pub kubelet: Option<String>,
    pub orphans: i64,
}

pub struct PoolFacts {
    pub name: String,
    pub count: i64,
    /// The version that its nodes really run.
    pub version: String,
    /// Makes the Node at an index.
    pub node: Box<dyn Fn(i64) -> Json>,
}

pub fn node(name: &str, provider_id: &str, kubelet: &str, labels: Json, taints: Json) -> Json {
    let mut labels = labels;
    labels.fill(json!({ "kubernetes.io/hostname": name, "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64" }));
    json!({
        "metadata": { "name": name, "labels": labels, "annotations": { "volumes.kubernetes.io/controller-managed-attach-detach": "true" } },
        "spec": { "providerID": provider_id, "taints": taints },
        "status": {
            "conditions": [
                { "type": "MemoryPressure", "status": "False", "reason": "KubeletHasSufficientMemory" },
                { "type": "Ready", "status": "True", "reason": "KubeletReady" },
            ],
            "nodeInfo": { "kubeletVersion": format!("v{kubelet}"), "operatingSystem": "linux", "architecture": "amd64" },
        },
    })
}

/// With Entra, the kubeconfig names the kubelogin plugin and holds no credential.
pub fn kubeconfig(shared: &Shared, tokens: &mut Tokens, key: &str, uses_entra: bool) -> String {
    let encoded_key = base64::engine::general_purpose::URL_SAFE_NO_PAD.encode(key);
    let authority = base64::engine::general_purpose::STANDARD.encode(&shared.certificate);
    let user = match uses_entra {
        true => format!(
            "exec:\n      apiVersion: client.authentication.k8s.io/v1beta1\n      command: kubelogin\n      \
             args: [get-token, --environment, AzurePublicCloud, --server-id, {AKS_AUDIENCE}, --login, devicecode]"
        ),
        false => format!("token: {}", tokens.issue(key, 24 * 3600)),
    };
    format!(
        "apiVersion: v1\nkind: Config\ncurrent-context: sandbox\nclusters:\n- name: sandbox\n  cluster:\n    \
         server: {}/kubernetes/{encoded_key}\n    certificate-authority-data: {authority}\ncontexts:\n- name: sandbox\n  \
         context:\n    cluster: sandbox\n    user: clusterUser\nusers:\n- name: clusterUser\n  user:\n    {user}\n",
        shared.origin
    )
}

fn status(code: u16, reason: &str) -> Answer {
    Answer::new(
        code,
        json!({ "kind": "Status", "apiVersion": "v1", "status": "Failure", "reason": reason, "message": reason, "code": code }),
    )
}

pub fn handle(state: &mut State, call: &Call) -> Outcome {
    let ["kubernetes", key, "api", "v1", "nodes"] = call.segments()[..] else {
        return Err(status(404, "NotFound"));
    };
    let key = String::from_utf8(
        base64::engine::general_purpose::URL_SAFE_NO_PAD
            .decode(key)
            .unwrap_or_default(),
    )
    .unwrap_or_default();
    if !state
        .tokens
        .audience(call)
        .is_some_and(|audience| audience == key || audience == AKS_AUDIENCE)
    {
        return Err(status(401, "Unauthorized"));
    }
    let pools = control::clusters(state)
        .find(|it| it.key() == key)
        .ok_or_else(|| status(404, "NotFound"))?
        .pools();
    let mut items = Vec::new();
    for pool in pools {
        let tamper = state
            .world
            .nodes
            .get(&format!("{key}/{}", pool.name))
            .cloned()
            .unwrap_or_default();
        let mut nodes: Vec<Json> = (0..pool.count + tamper.orphans).map(&pool.node).collect();
        for orphan in nodes
            .iter_mut()
            .rev()
            .take(usize::try_from(tamper.orphans).unwrap_or(0))
        {
            orphan["status"]["conditions"][1] =
                json!({ "type": "Ready", "status": "Unknown", "reason": "NodeStatusUnknown" });
        }
        if let Some(first) = nodes.first_mut() {
            tamper
                .labels
                .iter()
                .for_each(|key| first["metadata"]["labels"].unset(key));
            let taints = first["spec"]["taints"]
                .list()
                .iter()
                .filter(|it| !tamper.taints.iter().any(|key| it["key"] == **key));
            first["spec"]["taints"] = taints.cloned().collect();
            if let Some(version) = &tamper.kubelet {
                first["status"]["nodeInfo"]["kubeletVersion"] = format!("v{version}").into();
            }
        }
        items.extend(nodes);
    }
    let number = |name| {
        call.parameter(name)
            .and_then(|text| text.parse::<usize>().ok())
    };
    let (start, limit) = (
        number("continue").unwrap_or(0),
        number("limit").filter(|it| *it > 0).unwrap_or(usize::MAX),
    );
    let next = Some(start.saturating_add(limit))
        .filter(|next| *next < items.len())
        .map(|next| next.to_string());
    let page: Json = items.into_iter().skip(start).take(limit).collect();
    Ok(Answer::new(
        200,
        json!({ "kind": "NodeList", "apiVersion": "v1", "metadata": { "continue": next }, "items": page }),
    ))
}

//! What a scenario needs in order to read the same on every back end. The cluster is always called `main`.

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};

use super::Project;
use super::capi::{Namespace, controller, eventually};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cloud {
    Aks,
    Rosa,
    Capi,
}

/// A pool as its service has it.
#[derive(Debug, Default)]
pub struct Facts {
    pub version: String,
    pub count: i64,
    pub machine_type: String,
    pub labels: BTreeMap<String, String>,
    /// As `key=value:Effect`, sorted.
    pub taints: Vec<String>,
    pub tags: BTreeMap<String, String>,
    pub range: Option<(i64, i64)>,
    pub is_spot: bool,
}

pub const AKS_BLOCK: &str = "aks {\nresource_group_name = \"rg\"\nlocation = \"westeurope\"\n}";

pub const ROSA_BLOCK: &str = r#"rosa {
  region             = "us-east-1"
  aws_account_id     = "111122223333"
  creator_arn        = "arn:aws:iam::111122223333:user/ci"
  subnet_ids         = ["subnet-a", "subnet-b"]
  availability_zones = ["us-east-1a"]
  upgrade_acknowledgements_for = ["4.23"]
  sts {
    role_arn             = "arn:aws:iam::111122223333:role/installer"
    support_role_arn     = "arn:aws:iam::111122223333:role/support"
    worker_role_arn      = "arn:aws:iam::111122223333:role/worker"
    operator_role_prefix = "main"
  }
}"#;

const CAPI_BLOCK: &str = r#"capi {
  namespace = "NAMESPACE"
  infrastructure {
    kind = "AWSCluster"
    spec = "region: us-east-1"
  }
  control_plane {
    infrastructure {
      kind = "AWSMachineTemplate"
      spec = jsonencode({ instanceType = "m5.large" })
    }
  }
}"#;

fn strings(map: &Json) -> BTreeMap<String, String> {
    map.as_object()
        .into_iter()
        .flatten()
        .map(|(key, value)| (key.clone(), value.as_str().unwrap().to_owned()))
        .collect()
}

impl Project {
    pub fn ns(&self) -> &Namespace {
        self.namespace.as_ref().unwrap()
    }

    /// The minor that lies `offset` from the one that scenarios start at.
    pub fn minor(&self, offset: i64) -> String {
        if self.cloud == Cloud::Rosa { format!("4.{}", 22 + offset) } else { format!("1.{}", 33 + offset) }
    }

    /// That minor's newest patch.
    pub fn full(&self, offset: i64) -> String {
        format!("{}.7", self.minor(offset))
    }

    /// The line that asks for that minor.
    pub fn at(&self, offset: i64) -> String {
        let version = if self.cloud == Cloud::Capi { self.full(offset) } else { self.minor(offset) };
        format!("orchestrator_version = \"{version}\"\n")
    }

    /// How many minors a pool may be behind.
    pub fn allowed(&self) -> i64 {
        if self.cloud == Cloud::Rosa { 2 } else { 3 }
    }

    /// Two machine types.
    pub fn machine(&self, is_large: bool) -> &'static str {
        let types =
            if self.cloud != Cloud::Aks { ["m5.xlarge", "m5.2xlarge"] } else { ["Standard_D4s_v5", "Standard_D8s_v5"] };
        types[usize::from(is_large)]
    }

    pub fn cluster_id(&self) -> String {
        match self.cloud {
            Cloud::Aks => "/subscriptions/00000000-0000-0000-0000-000000000001/resourceGroups/rg/providers/Microsoft.ContainerService/managedClusters/main".into(),
            Cloud::Rosa => "rosa/main".into(),
            Cloud::Capi => format!("capi/{}/main", self.ns().0),
        }
    }

    pub fn pool_id(&self, name: &str) -> String {
        format!("{}/{}{name}", self.cluster_id(), if self.cloud == Cloud::Aks { "agentPools/" } else { "" })
    }

    /// The cluster `kubepool_cluster.main`, with a default pool `workers` of two nodes.
    pub fn cluster(&self, body: &str) -> String {
        self.cluster_with(body, "name = \"workers\"\nnode_count = 2")
    }

    pub fn back_end_block(&self) -> String {
        match self.cloud {
            Cloud::Aks => AKS_BLOCK.into(),
            Cloud::Rosa => ROSA_BLOCK.into(),
            Cloud::Capi => CAPI_BLOCK.replace("NAMESPACE", &self.ns().0),
        }
    }

    pub fn cluster_with(&self, body: &str, default_pool: &str) -> String {
        let block = self.back_end_block();
        let default_pool = if default_pool.is_empty() {
            String::new()
        } else {
            format!("default_node_pool {{\n{}\n}}", self.completed(default_pool))
        };
        format!("resource \"kubepool_cluster\" \"main\" {{\nname = \"main\"\n{block}\n{default_pool}\n{body}\n}}\n")
    }

    /// The pool `kubepool_node_pool.NAME`. Its cluster, name and machine type are filled in unless `body` has them.
    pub fn pool(&self, name: &str, body: &str) -> String {
        let mut body = self.completed(body);
        if !body.contains("cluster_id") {
            body += "cluster_id = kubepool_cluster.main.id\n";
        }
        if !body.lines().any(|line| line.trim_start().starts_with("name")) {
            body += &format!("name = \"{name}\"\n");
        }
        format!("resource \"kubepool_node_pool\" \"{name}\" {{\n{body}}}\n")
    }

    pub fn completed(&self, body: &str) -> String {
        let machine = if body.contains("machine_type") {
            String::new()
        } else {
            format!("machine_type = \"{}\"\n", self.machine(false))
        };
        // A pinned pool may lag, and with kubeadm such a pool never gets its machines.
        let waits = !body.contains("orchestrator_version");
        let capi = format!(
            "capi {{\nwait_for_ready = {}\ninfrastructure {{ kind = \"AWSMachineTemplate\" }}\n}}\n",
            if waits { "null" } else { "false" }
        );
        let capi = if self.cloud == Cloud::Capi && !body.contains("capi {") { &capi } else { "" };
        format!("{body}\n{machine}{capi}")
    }

    /// The names of the live pools. Empty if there is no cluster.
    pub fn live_pools(&self) -> Vec<String> {
        if let Some(ns) = &self.namespace {
            return ns
                .list("MachineDeployment")
                .iter()
                .map(|it| it["metadata"]["name"].as_str().unwrap().replacen("main-", "", 1))
                .collect();
        }
        self.control("show")[0]["pools"].as_object().map(|pools| pools.keys().cloned().collect()).unwrap_or_default()
    }

    /// What the control plane really runs. `None` if there is no cluster.
    pub fn live_version(&self) -> Option<String> {
        if let Some(ns) = &self.namespace {
            return ns.get("KubeadmControlPlane", "main-control-plane")["status"]["version"]
                .as_str()
                .map(|it| it.replace('v', ""));
        }
        self.control("show")[0]["version"].as_str().map(str::to_owned)
    }

    pub fn live(&self, pool: &str) -> Facts {
        if let Some(ns) = &self.namespace {
            return ns.facts(pool);
        }
        let (summary, body) =
            (self.control("show")[0]["pools"][pool].take(), self.control(&format!("show main {pool}")));
        let text = |json: &Json| json.as_str().unwrap_or_default().to_owned();
        let list = |json: &Json| json.as_array().cloned().unwrap_or_default();
        let mut facts = match self.cloud {
            Cloud::Aks => {
                let it = &body["properties"];
                Facts {
                    machine_type: text(&it["vmSize"]),
                    labels: strings(&it["nodeLabels"]),
                    taints: list(&it["nodeTaints"]).iter().map(text).collect(),
                    tags: strings(&it["tags"]),
                    range: it["minCount"].as_i64().zip(it["maxCount"].as_i64()),
                    is_spot: it["scaleSetPriority"] == "Spot",
                    ..Facts::default()
                }
            }
            _ => Facts {
                machine_type: text(&body["aws_node_pool"]["instance_type"]),
                labels: strings(&body["labels"]),
                taints: list(&body["taints"])
                    .iter()
                    .map(|it| format!("{}={}:{}", text(&it["key"]), text(&it["value"]), text(&it["effect"])))
                    .collect(),
                tags: strings(&body["aws_node_pool"]["tags"]),
                range: body["autoscaling"]["min_replica"].as_i64().zip(body["autoscaling"]["max_replica"].as_i64()),
                is_spot: body["aws_node_pool"]["spot_market_options"].is_object(),
                ..Facts::default()
            },
        };
        facts.taints.sort();
        Facts { version: text(&summary["version"]), count: summary["nodes"].as_i64().unwrap(), ..facts }
    }

    /// Sets a label from outside, or with `None` removes it.
    pub fn outside_label(&self, pool: &str, key: &str, value: Option<&str>) {
        if let Some(ns) = &self.namespace {
            let mut labels = ns.facts(pool).labels;
            labels.remove(key);
            let pairs: Vec<_> = labels
                .iter()
                .map(|(key, value)| format!("{key}={value}"))
                .chain(value.map(|value| format!("{key}={value}")))
                .collect();
            let arguments = (!pairs.is_empty()).then(|| json!([{ "name": "node-labels", "value": pairs.join(",") }]));
            return ns.edit_registration(pool, json!({ "kubeletExtraArgs": arguments }));
        }
        let field = if self.cloud == Cloud::Aks { "nodeLabels" } else { "labels" };
        self.control(&format!("edit-pool main {pool} {}", json!({ field: { key: value } })));
    }

    /// Replaces the taints from outside, each given as key, value and effect.
    pub fn outside_taints(&self, pool: &str, taints: &[[&str; 3]]) {
        let objects: Json =
            taints.iter().map(|[key, value, effect]| json!({ "key": key, "value": value, "effect": effect })).collect();
        let patch = match self.cloud {
            Cloud::Aks => {
                json!({ "nodeTaints": taints.iter().map(|[key, value, effect]| format!("{key}={value}:{effect}")).collect::<Json>() })
            }
            Cloud::Rosa => json!({ "taints": objects }),
            Cloud::Capi => return self.ns().edit_registration(pool, json!({ "taints": objects })),
        };
        self.control(&format!("edit-pool main {pool} {patch}"));
    }

    /// Sets the autoscaler's range from outside, or with `None` turns it off.
    pub fn outside_range(&self, pool: &str, range: Option<(i64, i64)>) {
        let (min, max) = range.unzip();
        let patch = match (self.cloud, range) {
            (Cloud::Aks, _) => json!({ "enableAutoScaling": range.is_some(), "minCount": min, "maxCount": max }),
            (Cloud::Rosa, Some(_)) => {
                json!({ "replicas": null, "autoscaling": { "min_replica": min, "max_replica": max } })
            }
            (Cloud::Capi, _) => {
                let key = |end| format!("cluster.x-k8s.io/cluster-api-autoscaler-node-group-{end}-size");
                let annotations =
                    json!({ key("min"): min.map(|it| it.to_string()), key("max"): max.map(|it| it.to_string()) });
                return self.ns().merge(
                    "MachineDeployment",
                    &format!("main-{pool}"),
                    json!({ "metadata": { "annotations": annotations } }),
                );
            }
            (Cloud::Rosa, None) => json!({ "autoscaling": null, "replicas": self.live(pool).count }),
        };
        self.control(&format!("edit-pool main {pool} {patch}"));
    }

    pub fn outside_scale(&self, pool: &str, count: i64) {
        if let Some(ns) = &self.namespace {
            return ns.merge("MachineDeployment", &format!("main-{pool}"), json!({ "spec": { "replicas": count } }));
        }
        self.control(&format!("scale main {pool} {count}"));
    }

    pub fn outside_delete(&self, pool: &str) {
        if let Some(ns) = &self.namespace {
            return ns.remove("MachineDeployment", &format!("main-{pool}"));
        }
        self.control(&format!("delete-pool main {pool}"));
    }

    /// Moves the control plane, or a pool, from outside.
    pub fn outside_upgrade(&self, pool: Option<&str>, version: &str) {
        if let Some(ns) = &self.namespace {
            let spec = json!({ "spec": { "version": format!("v{version}") } });
            let Some(pool) = pool else {
                ns.merge("KubeadmControlPlane", "main-control-plane", spec);
                return eventually("the control plane", || self.live_version().as_deref() == Some(version));
            };
            ns.merge("MachineDeployment", &format!("main-{pool}"), json!({ "spec": { "template": spec } }));
            return eventually("the rollout", || {
                let it = ns.get("MachineDeployment", &format!("main-{pool}"));
                let is_over = it["status"]["replicas"] == it["status"]["upToDateReplicas"]
                    || it["status"].to_string().contains("preflight");
                it["status"]["observedGeneration"] == it["metadata"]["generation"] && is_over
            });
        }
        self.control(&format!(
            "upgrade main {version} {}",
            pool.map(|pool| format!("--pool {pool}")).unwrap_or_default()
        ));
    }

    /// Makes operations that start from now on wait for [`Self::release`].
    pub fn hold(&self) {
        if let Some(ns) = &self.namespace {
            return ns.merge("Cluster", "main", json!({ "metadata": { "annotations": { controller::HOLD: "" } } }));
        }
        self.control("conditions --operation-ms 3600000");
    }

    pub fn release(&self) {
        if let Some(ns) = &self.namespace {
            return ns.merge("Cluster", "main", json!({ "metadata": { "annotations": { controller::HOLD: null } } }));
        }
        self.control("conditions");
        self.control("finish");
    }

    pub fn block_drain(&self, pool: &str) {
        if let Some(ns) = &self.namespace {
            return ns.merge(
                "MachineDeployment",
                &format!("main-{pool}"),
                json!({ "metadata": { "annotations": { controller::GUARDED: "" } } }),
            );
        }
        self.control(&format!("block-drain main {pool}"));
    }

    /// The writes since the last call that concern this pool.
    pub fn writes_to(&self, pool: &str) -> Vec<String> {
        let writes = self.writes().into_iter().filter(|it| it.target.contains(pool) || it.body["id"] == pool);
        writes.map(|it| format!("{} {} {}", it.method, it.target, it.body)).collect()
    }

    /// Forgets a resource, as if something else managed it.
    pub fn forget(&self, address: &str) {
        self.run(&["state", "rm", address]).succeeds();
    }
}

//! Changes to the tests' own servers from outside the CLI, each the same on every back end.

use serde_json::{Value as Json, json};

use super::capi::{controller, eventually};
use super::{Cloud, Project};

impl Project {
    /// The words for `fault --on` that match the request which creates a `cluster` or a `pool`.
    pub fn creation_of(&self, noun: &str) -> String {
        let method = match self.cloud {
            Cloud::Aks => "PUT",
            Cloud::Rosa => "POST",
            Cloud::Capi => "PATCH",
        };
        format!("{method}+{}", self.collection_of(noun))
    }

    /// The word that is in the path of every `cluster` or `pool`.
    pub fn collection_of(&self, noun: &str) -> String {
        if (self.cloud, noun) == (Cloud::Capi, "pool") {
            "machinedeployments".into()
        } else {
            format!("{noun}s")
        }
    }

    /// Sets a label from outside, or with `None` removes it.
    pub fn outside_label(&self, pool: &str, key: &str, value: Option<&str>) {
        if let Some(ns) = &self.namespace {
            let mut labels = self.live(pool).labels;
            labels.remove(key);
            let pairs: Vec<_> = labels
                .iter()
                .map(|(key, value)| format!("{key}={value}"))
                .chain(value.map(|value| format!("{key}={value}")))
                .collect();
            let arguments = (!pairs.is_empty())
                .then(|| json!([{ "name": "node-labels", "value": pairs.join(",") }]));
            return ns.edit_registration(pool, json!({ "kubeletExtraArgs": arguments }));
        }
        let field = if self.cloud == Cloud::Aks {
            "nodeLabels"
        } else {
            "labels"
        };
        self.control(&format!(
            "edit-pool main {pool} {}",
            json!({ field: { key: value } })
        ));
    }

    /// Replaces the taints from outside, each given as key, value and effect.
    pub fn outside_taints(&self, pool: &str, taints: &[[&str; 3]]) {
        let objects: Json = taints
            .iter()
            .map(|[key, value, effect]| json!({ "key": key, "value": value, "effect": effect }))
            .collect();
        let patch = match self.cloud {
            Cloud::Aks => {
                json!({ "nodeTaints": taints.iter().map(|[key, value, effect]| format!("{key}={value}:{effect}")).collect::<Json>() })
            }
            Cloud::Rosa => json!({ "taints": objects }),
            Cloud::Capi => {
                return self
                    .ns()
                    .edit_registration(pool, json!({ "taints": objects }));
            }
        };
        self.control(&format!("edit-pool main {pool} {patch}"));
    }

    /// Sets the autoscaler's range from outside, or with `None` turns it off.
    pub fn outside_range(&self, pool: &str, range: Option<(i64, i64)>) {
        let (min, max) = range.unzip();
        let patch = match (self.cloud, range) {
            (Cloud::Aks, _) => {
                json!({ "enableAutoScaling": range.is_some(), "minCount": min, "maxCount": max })
            }
            (Cloud::Rosa, Some(_)) => {
                json!({ "replicas": null, "autoscaling": { "min_replica": min, "max_replica": max } })
            }
            (Cloud::Capi, _) => {
                let key =
                    |end| format!("cluster.x-k8s.io/cluster-api-autoscaler-node-group-{end}-size");
                let annotations = json!({ key("min"): min.map(|it| it.to_string()), key("max"): max.map(|it| it.to_string()) });
                return self.ns().merge(
                    "MachineDeployment",
                    &format!("main-{pool}"),
                    json!({ "metadata": { "annotations": annotations } }),
                );
            }
            (Cloud::Rosa, None) => {
                json!({ "autoscaling": null, "replicas": self.live(pool).count })
            }
        };
        self.control(&format!("edit-pool main {pool} {patch}"));
    }

    pub fn outside_scale(&self, pool: &str, count: i64) {
        if let Some(ns) = &self.namespace {
            return ns.merge(
                "MachineDeployment",
                &format!("main-{pool}"),
                json!({ "spec": { "replicas": count } }),
            );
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
                return eventually("the control plane", || {
                    self.live_version().as_deref() == Some(version)
                });
            };
            ns.merge(
                "MachineDeployment",
                &format!("main-{pool}"),
                json!({ "spec": { "template": spec } }),
            );
            return eventually("the rollout", || {
                let it = ns.get("MachineDeployment", &format!("main-{pool}"));
                let is_over = it["status"]["replicas"] == it["status"]["upToDateReplicas"]
                    || it["status"].to_string().contains("preflight");
                it["status"]["observedGeneration"] == it["metadata"]["generation"] && is_over
            });
        }
        self.control(&format!(
            "upgrade main {version} {}",
            pool.map(|pool| format!("--pool {pool}"))
                .unwrap_or_default()
        ));
    }

    /// Makes operations that start from now on wait for [`Self::release`].
    pub fn hold(&self) {
        if let Some(ns) = &self.namespace {
            return ns.hold();
        }
        self.control("conditions --operation-ms 3600000");
    }

    pub fn release(&self) {
        if let Some(ns) = &self.namespace {
            return ns.release();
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
}

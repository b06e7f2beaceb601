//! An AKS cluster as outside changes and its Kubernetes API see it.

use serde_json::{Value as Json, json};

use super::Cluster;
use super::pool_rules::taint_parts;
use crate::sandbox::exchange::Loose;
use crate::sandbox::hosted::{Hosted, PoolFacts};
use crate::sandbox::journal::{ClusterRecord, PoolRecord};
use crate::sandbox::nodes;

impl Cluster {
    fn scale_set(&self, pool: &str) -> String {
        let subscription = self.body["id"].text().split('/').nth(2).unwrap_or_default();
        let group = self.body["properties"]["nodeResourceGroup"].text();
        format!(
            "/subscriptions/{subscription}/resourceGroups/{group}/providers/Microsoft.Compute/virtualMachineScaleSets/aks-{pool}-31415926-vmss"
        )
    }

    pub(super) fn machines(&self, pool: &str) -> Vec<Json> {
        let count = self
            .pools
            .get(pool)
            .map_or(0, |pool| pool.properties["count"].number());
        let machine = |index| {
            let properties = json!({ "resourceId": format!("{}/virtualMachines/{index}", self.scale_set(pool)) });
            json!({ "name": node_name(pool, index), "type": "Microsoft.ContainerService/managedClusters/agentPools/machines", "properties": properties })
        };
        (0..count).map(machine).collect()
    }
}

fn node_name(pool: &str, index: i64) -> String {
    format!("aks-{pool}-31415926-vmss{index:06x}")
}

impl Hosted for Cluster {
    fn name(&self) -> &str {
        self.body["name"].text()
    }

    fn key(&self) -> String {
        self.body["id"].text().to_lowercase()
    }

    fn version(&self) -> String {
        self.running.clone()
    }

    fn show(&self, pool: Option<&str>) -> Json {
        pool.and_then(|pool| self.render_pool(pool))
            .unwrap_or_else(|| self.render())
    }

    fn pools(&self) -> Vec<PoolFacts> {
        let facts = self.pools.iter().map(|(name, pool)| {
            let mut labels = json!({ "agentpool": name, "kubernetes.azure.com/agentpool": name });
            labels.fill(pool.properties["nodeLabels"].clone());
            labels.fill(json!({ "kubernetes.azure.com/priority": (pool.properties["scaleSetPriority"] == "Spot").then_some("spot") }));
            let taints = pool.properties["nodeTaints"].list().iter().filter_map(|taint| taint_parts(taint.text()));
            let taints: Json = taints.map(|(key, value, effect)| json!({ "key": key, "value": value, "effect": effect })).collect();
            // A Node's id has its resource group in lower case, and the machine's has not.
            let group = self.body["properties"]["nodeResourceGroup"].text();
            let scale_set = self.scale_set(name).replace(group, &group.to_lowercase());
            let (pool_name, kubelet) = (name.clone(), pool.running.clone());
            let node = move |index| {
                let provider_id = format!("azure://{scale_set}/virtualMachines/{index}");
                nodes::node(&node_name(&pool_name, index), &provider_id, &kubelet, labels.clone(), taints.clone())
            };
            PoolFacts { name: name.clone(), count: pool.properties["count"].number(), version: pool.running.clone(), node: Box::new(node) }
        });
        facts.collect()
    }

    fn record(&self) -> ClusterRecord {
        let pools = self.pools.iter().map(|(name, pool)| PoolRecord {
            name: name.clone(),
            identity: None,
            machine_type: pool.properties["vmSize"].text().to_owned(),
            nodes: pool.properties["count"].number(),
            labels: pool.properties["nodeLabels"].strings(),
            is_ready: pool.properties["provisioningState"] == "Succeeded",
            is_deleting: pool.properties["provisioningState"] == "Deleting",
        });

        ClusterRecord {
            name: self.name().to_owned(),
            identity: self.body["properties"]["resourceUID"]
                .as_str()
                .map(str::to_owned),
            labels: self.body["tags"].strings(),
            pools: pools.collect(),
        }
    }

    /// All that is new about a pool is its ETag, as after any write.
    fn renew(&mut self, pool: Option<&str>) {
        self.body(pool);
        if pool.is_none() {
            self.renew_uid();
        }
    }

    fn body(&mut self, pool: Option<&str>) -> Option<&mut Json> {
        let body = match pool {
            Some(pool) => &mut self.pools.get_mut(pool)?.properties,
            None => &mut self.body,
        };
        body["eTag"] = uuid::Uuid::new_v4().to_string().into();
        Some(body)
    }

    fn delete_pool(&mut self, pool: &str) {
        self.pools.remove(pool);
    }

    fn scale(&mut self, pool: &str, count: i64) {
        self.body(Some(pool))
            .into_iter()
            .for_each(|properties| properties["count"] = count.into());
    }

    /// As after an automatic upgrade: the control plane's requested version is rewritten, and a pool's goes stale.
    fn set_version(&mut self, pool: Option<&str>, version: &str) {
        if let Some(pool) = pool.and_then(|pool| self.pools.get_mut(pool)) {
            (pool.properties["currentOrchestratorVersion"], pool.running) =
                (version.into(), version.to_owned());
        } else {
            self.body["properties"]["kubernetesVersion"] = version.into();
            (
                self.body["properties"]["currentKubernetesVersion"],
                self.running,
            ) = (version.into(), version.to_owned());
        }
    }

    fn block_drain(&mut self, pool: &str) {
        self.pools
            .get_mut(pool)
            .into_iter()
            .for_each(|pool| pool.blocks_drain = true);
    }

    fn set_power(&mut self, pool: Option<&str>, is_running: bool) -> bool {
        if pool.is_none() {
            self.body["properties"]["powerState"] =
                json!({ "code": if is_running { "Running" } else { "Stopped" } });
        }
        self.pools
            .iter_mut()
            .filter(|(name, _)| pool.is_none_or(|pool| pool == *name))
            .for_each(|(_, it)| it.set_power(is_running));
        true
    }
}

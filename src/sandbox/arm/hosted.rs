//! An AKS cluster as outside changes and its Kubernetes API see it.

use serde_json::{Value as Json, json};

use super::pool_rules::taint_parts;
use super::{Cluster, Pool};
use crate::sandbox::exchange::Loose;
use crate::sandbox::hosted::{Hosted, PoolFacts};
use crate::sandbox::journal::{ClusterRecord, PoolRecord};
use crate::sandbox::nodes;

impl Cluster {
    fn scale_set(&self, pool: &str) -> String {
        let subscription = self.body["id"].text().split('/').nth(2).unwrap_or_default();
        let group = self.body["properties"]["nodeResourceGroup"].text();
        format!(
            "/subscriptions/{subscription}/resourceGroups/{group}/providers/Microsoft.Compute\
             /virtualMachineScaleSets/aks-{pool}-31415926-vmss"
        )
    }

    fn facts(&self, name: &str, pool: &Pool) -> PoolFacts {
        let mut labels = json!({ "agentpool": name, "kubernetes.azure.com/agentpool": name });
        labels.fill(pool.properties["nodeLabels"].clone());
        if pool.properties["scaleSetPriority"] == "Spot" {
            labels.fill(json!({ "kubernetes.azure.com/priority": "spot" }));
        }

        let taints: Json = pool.properties["nodeTaints"]
            .list()
            .iter()
            .filter_map(|taint| taint_parts(taint.text()))
            .map(|(key, value, effect)| json!({ "key": key, "value": value, "effect": effect }))
            .collect();

        // A Node's id has its resource group in lower case, and the machine's has not.
        let group = self.body["properties"]["nodeResourceGroup"].text();
        let scale_set = self.scale_set(name).replace(group, &group.to_lowercase());
        let (pool_name, kubelet) = (name.to_owned(), pool.running.clone());
        let node = move |index| {
            let name = node_name(&pool_name, index);
            let id = format!("azure://{scale_set}/virtualMachines/{index}");
            nodes::node(&name, &id, &kubelet, labels.clone(), taints.clone())
        };

        PoolFacts {
            name: name.to_owned(),
            count: pool.properties["count"].number(),
            version: pool.running.clone(),
            node: Box::new(node),
        }
    }

    pub(super) fn machines(&self, pool: &str) -> Vec<Json> {
        let count = self
            .pools
            .get(pool)
            .map_or(0, |pool| pool.properties["count"].number());
        let machine = |index| {
            let properties = json!({
                "resourceId": format!("{}/virtualMachines/{index}", self.scale_set(pool)),
            });
            json!({
                "name": node_name(pool, index),
                "type": "Microsoft.ContainerService/managedClusters/agentPools/machines",
                "properties": properties,
            })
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
        self.pools
            .iter()
            .map(|(name, pool)| self.facts(name, pool))
            .collect()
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
        if let Some(properties) = self.body(Some(pool)) {
            properties["count"] = count.into();
        }
    }

    /// As after an automatic upgrade: the control plane's requested version is rewritten, and a
    /// pool's goes stale.
    fn set_version(&mut self, pool: Option<&str>, version: &str) {
        if let Some(pool) = pool.and_then(|pool| self.pools.get_mut(pool)) {
            pool.properties["currentOrchestratorVersion"] = version.into();
            pool.running = version.to_owned();
        } else {
            self.body["properties"]["kubernetesVersion"] = version.into();
            self.body["properties"]["currentKubernetesVersion"] = version.into();
            self.running = version.to_owned();
        }
    }

    fn block_drain(&mut self, pool: &str) {
        if let Some(pool) = self.pools.get_mut(pool) {
            pool.blocks_drain = true;
        }
    }

    fn set_power(&mut self, pool: Option<&str>, is_running: bool) -> bool {
        if pool.is_none() {
            self.body["properties"]["powerState"] =
                json!({ "code": if is_running { "Running" } else { "Stopped" } });
        }

        for (name, it) in &mut self.pools {
            if pool.is_none_or(|pool| pool == name) {
                it.set_power(is_running);
            }
        }
        true
    }
}

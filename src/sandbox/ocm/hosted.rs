//! A ROSA cluster as outside changes and its Kubernetes API see it.

use serde_json::{Value as Json, json};

use super::Cluster;
use super::cluster::new_id;
use crate::sandbox::exchange::{Loose, minor};
use crate::sandbox::hosted::{Hosted, PoolFacts};
use crate::sandbox::journal::{ClusterRecord, PoolRecord};
use crate::sandbox::nodes;

impl Cluster {
    fn facts(&self, subnet: usize, name: &str, body: Json) -> PoolFacts {
        let count = body["status"]["current_replicas"].number();
        let version = body["version"]["raw_id"].text().to_owned();
        // OpenShift 4.y runs Kubernetes 1.(y + 13).
        let kubelet = format!("1.{}.4", minor(&version) + 13);

        let group = format!("{}-{name}", self.body["domain_prefix"].text());
        let namespace = format!("ocm-production-{}", self.key());
        let mut labels = json!({
            "hypershift.openshift.io/nodePool": group,
            "node-role.kubernetes.io/worker": "",
        });
        labels.fill(body["labels"].clone());

        let node = move |index: i64| {
            let name = format!("ip-10-0-{subnet}-{index}.ec2.internal");
            let zone = body["availability_zone"].text();
            let provider_id = format!("aws:///{zone}/i-0{subnet:08x}{index:08x}");
            let taints = body["taints"].clone();

            let mut node = nodes::node(&name, &provider_id, &kubelet, labels.clone(), taints);
            node["metadata"]["annotations"].fill(json!({
                "cluster.x-k8s.io/cluster-namespace": namespace,
                "cluster.x-k8s.io/machine": format!("{group}-x7k2p-{index}"),
            }));
            node
        };
        PoolFacts {
            name: name.to_owned(),
            count,
            version,
            node: Box::new(node),
        }
    }
}

impl Hosted for Cluster {
    fn name(&self) -> &str {
        self.body["name"].text()
    }

    fn key(&self) -> String {
        self.body["id"].text().to_owned()
    }

    fn version(&self) -> String {
        self.raw_version().to_owned()
    }

    fn show(&self, pool: Option<&str>) -> Json {
        pool.and_then(|pool| self.pools.get(pool))
            .map_or(&self.body, |pool| &pool.body)
            .clone()
    }

    fn pools(&self) -> Vec<PoolFacts> {
        let pools = self.pools.iter().enumerate();
        pools
            .map(|(subnet, (name, pool))| self.facts(subnet, name, pool.body.clone()))
            .collect()
    }

    fn record(&self) -> ClusterRecord {
        let pools = self.pools.iter().map(|(name, pool)| PoolRecord {
            name: name.clone(),
            identity: pool.body["creation_timestamp"].as_str().map(str::to_owned),
            machine_type: pool.body["aws_node_pool"]["instance_type"]
                .text()
                .to_owned(),
            nodes: pool.body["status"]["current_replicas"].number(),
            labels: pool.body["labels"].strings(),
            is_ready: pool.course.is_none(),
            is_deleting: pool.is_deleting,
        });

        ClusterRecord {
            name: self.name().to_owned(),
            identity: Some(self.key()),
            labels: self.body["aws"]["tags"].strings(),
            pools: pools.collect(),
        }
    }

    fn renew(&mut self, pool: Option<&str>) {
        if pool.is_none() {
            // The id is also in links, tags and upgrade policies.
            let renamed = json!(self).to_string().replace(&self.key(), &new_id());
            if let Ok(namesake) = serde_json::from_str(&renamed) {
                *self = namesake;
            }
        }

        for (name, it) in &mut self.pools {
            if pool.is_none_or(|pool| pool == name) {
                it.stamp();
            }
        }
    }

    fn body(&mut self, pool: Option<&str>) -> Option<&mut Json> {
        match pool {
            Some(pool) => self.pools.get_mut(pool).map(|pool| &mut pool.body),
            None => Some(&mut self.body),
        }
    }

    fn delete_pool(&mut self, pool: &str) {
        self.pools.remove(pool);
    }

    fn scale(&mut self, pool: &str, count: i64) {
        let Some(pool) = self.pools.get_mut(pool) else {
            return;
        };
        (pool.wanted, pool.body["status"]) = (count, json!({ "current_replicas": count }));

        if let Some(replicas) = pool.body.get_mut("replicas") {
            *replicas = count.into();
        }
    }

    fn set_version(&mut self, pool: Option<&str>, version: &str) {
        self.move_to(pool, version);
    }

    fn block_drain(&mut self, pool: &str) {
        if let Some(pool) = self.pools.get_mut(pool) {
            pool.blocks_drain = true;
        }
    }
}

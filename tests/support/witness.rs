//! What the service has, seen without the provider's state.

use std::collections::BTreeMap;

use kubepool::sandbox::{Command, Sandbox};
use serde_json::Value as Json;

use super::Project;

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

pub trait Witness {
    /// What the control plane really runs. `None` if there is no cluster.
    fn version(&self) -> Option<String>;

    /// The pools' names, sorted. Empty if there is no cluster.
    fn pools(&self) -> Vec<String>;

    fn pool(&self, name: &str) -> Facts;
}

impl Project {
    fn witness(&self) -> &dyn Witness {
        match (&self.account, &self.namespace) {
            (Some(account), _) => account,
            (None, Some(namespace)) => namespace,
            (None, None) => &*self.sandbox,
        }
    }

    pub fn live_version(&self) -> Option<String> {
        self.witness().version()
    }

    pub fn live_pools(&self) -> Vec<String> {
        self.witness().pools()
    }

    pub fn live(&self, pool: &str) -> Facts {
        self.witness().pool(pool)
    }
}

fn strings(map: &Json) -> BTreeMap<String, String> {
    map.as_object()
        .into_iter()
        .flatten()
        .map(|(key, value)| (key.clone(), value.as_str().unwrap().to_owned()))
        .collect()
}

/// Every cluster in short, or the body of one pool of `main`.
fn show(sandbox: &Sandbox, pool: Option<&str>) -> Json {
    sandbox
        .control(&Command::Show {
            cluster: pool.map(|_| "main".into()),
            pool: pool.map(Into::into),
        })
        .unwrap()
}

impl Witness for Sandbox {
    fn version(&self) -> Option<String> {
        show(self, None)[0]["version"].as_str().map(str::to_owned)
    }

    fn pools(&self) -> Vec<String> {
        show(self, None)[0]["pools"]
            .as_object()
            .map(|pools| pools.keys().cloned().collect())
            .unwrap_or_default()
    }

    fn pool(&self, pool: &str) -> Facts {
        let (summary, body) = (
            show(self, None)[0]["pools"][pool].take(),
            show(self, Some(pool)),
        );
        let text = |json: &Json| json.as_str().unwrap_or_default().to_owned();
        let list = |json: &Json| json.as_array().cloned().unwrap_or_default();
        let mut facts = match body.get("properties") {
            Some(it) => Facts {
                machine_type: text(&it["vmSize"]),
                labels: strings(&it["nodeLabels"]),
                taints: list(&it["nodeTaints"]).iter().map(text).collect(),
                tags: strings(&it["tags"]),
                range: it["minCount"].as_i64().zip(it["maxCount"].as_i64()),
                is_spot: it["scaleSetPriority"] == "Spot",
                ..Facts::default()
            },
            None => Facts {
                machine_type: text(&body["aws_node_pool"]["instance_type"]),
                labels: strings(&body["labels"]),
                taints: list(&body["taints"])
                    .iter()
                    .map(|it| {
                        format!(
                            "{}={}:{}",
                            text(&it["key"]),
                            text(&it["value"]),
                            text(&it["effect"])
                        )
                    })
                    .collect(),
                tags: strings(&body["aws_node_pool"]["tags"]),
                range: body["autoscaling"]["min_replica"]
                    .as_i64()
                    .zip(body["autoscaling"]["max_replica"].as_i64()),
                is_spot: body["aws_node_pool"]["spot_market_options"].is_object(),
                ..Facts::default()
            },
        };
        facts.taints.sort();
        Facts {
            version: text(&summary["version"]),
            count: summary["nodes"].as_i64().unwrap(),
            ..facts
        }
    }
}

//! What is kept of a Node. A whole one is mostly image lists and managed fields.

use serde::Deserialize;
use serde_json::Value as Json;

use super::list::Summary;
use crate::backend::wire::{self, at, items_at, text_at};
use crate::model::Taint;

/// The annotations that say which machine a Node is.
const MACHINE_ANNOTATIONS: &str = "cluster.x-k8s.io/";

#[derive(Deserialize)]
#[serde(from = "Json")]
pub struct Node {
    pub name: Option<String>,
    pub provider_id: Option<String>,
    pub kubelet_version: Option<String>,
    pub is_ready: bool,
    pub taints: Vec<Taint>,
    labels: Packed,
    machine_annotations: Packed,
}

impl Node {
    pub fn label(&self, key: &str) -> Option<&str> {
        self.labels.get(key)
    }

    /// One of Cluster API's annotations, by its name after `cluster.x-k8s.io/`.
    pub fn machine_annotation(&self, name: &str) -> Option<&str> {
        self.machine_annotations.get(name)
    }
}

impl From<Json> for Node {
    fn from(node: Json) -> Self {
        let text = |path| text_at(&node, path).map(str::to_owned);
        let is_ready = |it: &Json| it["type"] == "Ready" && it["status"] == "True";

        Self {
            name: text("metadata.name"),
            provider_id: text("spec.providerID"),
            kubelet_version: text("status.nodeInfo.kubeletVersion"),
            is_ready: items_at(&node, "status.conditions").iter().any(is_ready),
            taints: Taint::all_in(&(wire::TAINT_OBJECTS.decode)(at(&node, "spec.taints"))),
            labels: Packed::under("", at(&node, "metadata.labels")),
            machine_annotations: Packed::under(
                MACHINE_ANNOTATIONS,
                at(&node, "metadata.annotations"),
            ),
        }
    }
}

impl Summary for Node {
    fn weight(&self) -> usize {
        let texts = [&self.name, &self.provider_id, &self.kubelet_version];
        let texts: usize = texts.into_iter().flatten().map(String::len).sum();
        // Each of a taint's three strings costs its handle and an allocation.
        let taints: usize = self
            .taints
            .iter()
            .map(|it| 200 + it.to_string().len())
            .sum();

        size_of::<Self>() + texts + taints + self.labels.0.len() + self.machine_annotations.0.len()
    }
}

/// A map of texts as lines of `key=value`. A Node may have a hundred labels, and a map of them
/// takes four times the room. No valid key has an equals sign, and nothing that we look up has a
/// newline.
struct Packed(Box<str>);

impl Packed {
    /// The entries whose keys begin with `prefix`, without it.
    fn under(prefix: &str, map: &Json) -> Self {
        let mut lines = String::new();
        for (key, value) in map.as_object().into_iter().flatten() {
            if let Some(key) = key.strip_prefix(prefix)
                && let Some(value) = value.as_str()
                && !value.contains('\n')
            {
                lines.extend([key, "=", value, "\n"]);
            }
        }
        Self(lines.into())
    }

    fn get(&self, key: &str) -> Option<&str> {
        self.0
            .lines()
            .find_map(|line| line.strip_prefix(key)?.strip_prefix('='))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn labels_are_found_by_their_whole_key_and_bulk_is_dropped() {
        let bulk = "x".repeat(10_000);
        let node = Node::from(json!({
            "metadata": {
                "labels": { "team": "a", "team-b": "b", "empty": "" },
                "annotations": { "cluster.x-k8s.io/machine": "m", "other": bulk },
                "managedFields": [bulk],
            },
            "status": { "images": [{ "names": [bulk] }] },
        }));

        let found = ["team", "team-b", "tea", "empty"].map(|key| node.label(key));
        assert_eq!(found, [Some("a"), Some("b"), None, Some("")]);
        assert_eq!(node.machine_annotation("machine"), Some("m"));
        assert!(node.weight() < 500);
    }
}

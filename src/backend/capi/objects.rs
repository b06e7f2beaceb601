//! The groups, labels and metadata that every object of Cluster API is known by.

use serde_json::Value as Json;

use crate::backend::wire::text_at;

pub const CORE: &str = "cluster.x-k8s.io";
pub const INFRASTRUCTURE: &str = "infrastructure.cluster.x-k8s.io";
pub const BOOTSTRAP: &str = "bootstrap.cluster.x-k8s.io";
pub const CONTROL_PLANE: &str = "controlplane.cluster.x-k8s.io";

pub const CLUSTER_LABEL: &str = "cluster.x-k8s.io/cluster-name";
pub const CONTROL_PLANE_LABEL: &str = "cluster.x-k8s.io/control-plane";
pub const DEPLOYMENT_LABEL: &str = "cluster.x-k8s.io/deployment-name";
/// On a MachinePool: its `replicas` follow the cloud, and not the other way round.
pub const REPLICAS_MANAGED_BY: &str = "cluster.x-k8s.io/replicas-managed-by";
/// On a template that we made: the object that it was made for. No other template is ever deleted.
pub const TEMPLATE_OF: &str = "kubepool/template-of";
/// On a pool that we made: its name without the cluster's.
pub const POOL_NAME: &str = "kubepool/name";

/// On a Cluster that we made: what its create was to wait for.
pub const WAIT_FOR: &str = "kubepool/wait-for";

pub fn name_of(object: &Json) -> &str {
    text_at(object, "metadata.name").unwrap_or_default()
}

/// Whether kubepool made this object of a pool.
pub fn is_ours(object: &Json) -> bool {
    object["metadata"]["annotations"][POOL_NAME].is_string()
}

pub fn group_of(object: &Json) -> &str {
    object["apiVersion"]
        .as_str()
        .and_then(|version| version.split('/').next())
        .unwrap_or_default()
}

pub fn uid_of(object: &Json) -> Option<&str> {
    text_at(object, "metadata.uid")
}

//! Reaching into a cluster: its credentials, and the machines behind its Nodes.

use async_trait::async_trait;

use super::kubernetes::Node;
use super::{Op, Result};
use crate::model::LiveCluster;

/// Certificates and keys are PEM. Has no `Debug`, so that it cannot end up in a log.
#[derive(Clone, Default)]
pub struct Credentials {
    pub host: String,
    pub cluster_ca_certificate: Option<String>,
    pub token: Option<String>,
    pub client_certificate: Option<String>,
    pub client_key: Option<String>,
}

/// Where one Node belongs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Placement {
    pub pool: Option<String>,
    pub machine: Option<String>,
    /// `None` if the service does not show its machines.
    pub has_instance: Option<bool>,
}

#[async_trait]
pub trait Access: Send + Sync {
    /// Credentials for the cluster's own Kubernetes API, or an error that says why the service
    /// hands out none.
    async fn credentials(&self, op: &Op, cluster: &LiveCluster) -> Result<Credentials>;

    /// One placement for each Node. A look-up that fails is an error, and never a missing instance.
    async fn place(&self, op: &Op, cluster: &LiveCluster, nodes: &[Node])
    -> Result<Vec<Placement>>;
}

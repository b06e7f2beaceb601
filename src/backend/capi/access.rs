use async_trait::async_trait;
use serde_json::Value as Json;

use super::decode;
use super::id::namespace;
use super::objects::{CORE, DEPLOYMENT_LABEL, name_of};
use super::service::CapiService;
use crate::backend::wire::{items_at, text_at};
use crate::backend::{Access, Credentials, Error, Op, Placement, Result, kubernetes};
use crate::model::LiveCluster;

/// Azure's ids have no case, and CAPZ lowers part of them. They are compared whole, because the
/// last segment of a scale set's is a small number that every scale set has.
fn is_same_instance(a: Option<&str>, b: Option<&str>) -> bool {
    a.zip(b)
        .is_some_and(|(a, b)| a == b || (a.starts_with("azure://") && a.eq_ignore_ascii_case(b)))
}

#[async_trait]
impl Access for CapiService {
    async fn credentials(&self, op: &Op, cluster: &LiveCluster) -> Result<Credentials> {
        let (clusters, _) = self.open(op, &cluster.id).await?;
        let name = cluster.observed.settings["capi.kubeconfig_secret"].text();
        let secret = clusters
            .kube
            .secret(op, namespace(&cluster.id), name)
            .await?;
        let secret = secret.ok_or_else(|| {
            Error::Blocked(format!(
                "The Secret {name} does not exist. Cluster API writes it once the control plane is \
                 up."
            ))
        })?;

        let credentials =
            kubernetes::credentials_in(&kubernetes::decoded(&secret["data"]["value"])?)?;
        if credentials.token.is_none() && credentials.client_key.is_none() {
            return Err(Error::Blocked(format!(
                "The kubeconfig in {name} holds no credential, only a plugin. Use a kubeconfig of \
                 your own."
            )));
        }
        Ok(credentials)
    }

    async fn place(
        &self,
        op: &Op,
        cluster: &LiveCluster,
        nodes: &[Json],
    ) -> Result<Vec<Placement>> {
        let (_, pools) = self.open(op, &cluster.id).await?;
        let own_namespace = namespace(&cluster.id);
        let graphs = pools.all().await?;
        let machines = pools
            .kube
            .kind(op, CORE, "Machine", own_namespace)
            .await?
            .list(op, "")
            .await?;

        let mut placements = Vec::new();
        for node in nodes {
            let id = text_at(node, "spec.providerID");
            let mut machine = machines
                .iter()
                .find(|machine| is_same_instance(id, text_at(machine, "spec.providerID")))
                .cloned();

            // The annotation holds a bare name, which another namespace may use too.
            let annotation = |key: &str| {
                node["metadata"]["annotations"][format!("cluster.x-k8s.io/{key}")].as_str()
            };
            match (annotation("cluster-namespace"), annotation("machine")) {
                _ if machine.is_some() => {}
                (Some(space), Some(name)) if space == own_namespace => {
                    machine = machines.iter().find(|it| name_of(it) == name).cloned()
                }
                (Some(space), Some(name)) => {
                    machine = pools
                        .kube
                        .kind(op, CORE, "Machine", space)
                        .await?
                        .get(op, name)
                        .await?
                }
                _ => {}
            }

            // The nodes of a MachinePool usually have no Machine.
            let lists_node = |graph: &&Json| {
                items_at(graph, "owner.spec.providerIDList")
                    .iter()
                    .any(|it| is_same_instance(id, it.as_str()))
            };
            let listed = graphs.iter().find(lists_node);

            let own_machine = machine
                .as_ref()
                .filter(|it| text_at(it, "metadata.namespace") == Some(own_namespace));
            let of_machine = own_machine.and_then(|it| {
                [DEPLOYMENT_LABEL, "cluster.x-k8s.io/pool-name"]
                    .iter()
                    .find_map(|key| it["metadata"]["labels"][key].as_str())
            });
            let owner = match annotation("owner-kind") {
                Some("MachinePool") => of_machine.or(annotation("owner-name")),
                _ => of_machine,
            };

            let graph = listed.or(graphs
                .iter()
                .find(|graph| Some(name_of(&graph["owner"])) == owner));
            placements.push(Placement {
                pool: graph.map(|graph| decode::pool_name(graph).to_owned()),
                has_instance: Some(machine.is_some() || listed.is_some()),
                machine: machine.as_ref().map(|machine| name_of(machine).to_owned()),
            });
        }

        Ok(placements)
    }
}

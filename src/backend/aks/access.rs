use std::collections::{BTreeSet, HashSet};

use async_trait::async_trait;

use super::id;
use super::service::AksService;
use crate::backend::http::{Method, Request, SignIn};
use crate::backend::kubernetes::Node;
use crate::backend::wire::text_at;
use crate::backend::{Access, Credentials, Op, Placement, Result, kubernetes};
use crate::model::LiveCluster;

/// The application that every cluster with Entra integration trusts, in every cloud.
const AKS_SERVER: &str = "6dae42f8-4368-4678-94ff-3960e28e3630";

#[async_trait]
impl Access for AksService {
    async fn credentials(&self, op: &Op, cluster: &LiveCluster) -> Result<Credentials> {
        let session = self.session(op).await?;
        let request = Request::new(
            Method::POST,
            session
                .arm
                .url(&format!("{}/listClusterUserCredential", cluster.id)),
        );
        let reply = session.arm.0.call(op, request.harmless()).await?.json()?;
        let mut credentials =
            kubernetes::credentials_in(&kubernetes::decoded(&reply["kubeconfigs"][0]["value"])?)?;

        // With Entra the kubeconfig only names kubelogin, whose job is to get this same token.
        if credentials.token.is_none() && credentials.client_key.is_none() {
            let mut entra = session.entra.clone();
            AKS_SERVER.clone_into(&mut entra.audience);
            credentials.token = Some(entra.token(op).await?.secret);
        }
        Ok(credentials)
    }

    async fn place(
        &self,
        op: &Op,
        cluster: &LiveCluster,
        nodes: &[Node],
    ) -> Result<Vec<Placement>> {
        let arm = &self.session(op).await?.arm;
        let pool_of = |node: &Node| {
            let pool = node
                .label("kubernetes.azure.com/agentpool")
                .or(node.label("agentpool"));
            pool.map(str::to_owned)
        };

        let mut machines = HashSet::new();
        let pools: BTreeSet<_> = nodes.iter().filter_map(pool_of).collect();
        for pool in pools.iter().filter(|it| cluster.pool(it).is_some()) {
            let path = format!("{}/machines", id::pool(&cluster.id, pool));
            for machine in arm.list(op, &path, "value").await? {
                machines.extend(text_at(&machine, "name").map(str::to_lowercase));
                machines.extend(
                    text_at(&machine, "properties.resourceId")
                        .map(|id| format!("azure://{id}").to_lowercase()),
                );
            }
        }

        let place = |node: &Node| {
            let exists = [&node.name, &node.provider_id]
                .into_iter()
                .flatten()
                .any(|id| machines.contains(&id.to_lowercase()));
            let pool = pool_of(node);
            let machine = if exists { node.name.clone() } else { None };

            Placement {
                has_instance: pool.is_some().then_some(exists),
                pool,
                machine,
            }
        };

        Ok(nodes.iter().map(place).collect())
    }
}

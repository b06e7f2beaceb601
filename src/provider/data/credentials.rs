use async_trait::async_trait;

use super::{Lookup, address, cluster, cluster_id_field};
use crate::backend::{Op, Result, kubernetes};
use crate::model::Tree;
use crate::model::field::Field;
use crate::provider::session::Session;

pub struct CredentialsLookup;

#[async_trait]
impl Lookup for CredentialsLookup {
    const NOUN: &str = "the cluster's credentials";
    const DOC: &str = "Credentials for a cluster, under the kubernetes and helm providers' \
                       argument names. They reach neither state nor plan.";

    fn fields(&self) -> Vec<Field> {
        vec![
            cluster_id_field("cluster_id"),
            Field::text("host", "The URL of the Kubernetes API.").computed(),
            Field::text(
                "cluster_ca_certificate",
                "Its certificate authority, in PEM.",
            )
            .computed(),
            Field::text("token", "A bearer token, if the service gives one.").confidential(),
            Field::text(
                "client_certificate",
                "A client certificate in PEM, if the service gives one.",
            )
            .confidential(),
            Field::text("client_key", "Its key, in PEM.").confidential(),
        ]
    }

    async fn read(&self, session: &Session, op: &Op, config: &Tree) -> Result<Tree> {
        let address = address(&config["cluster_id"])?;
        // A new cluster's id is known early, so this is opened before there is anything to ask.
        if session
            .ledger
            .clusters
            .is_yet_to_be_created(&address.cluster)
            || session.try_connect(address.backend)?.is_none()
        {
            return Ok(Tree::Unknown);
        }
        let (connection, live) = cluster(session, op, &config["cluster_id"]).await?;
        Ok(kubernetes::settings_for(
            connection.service.credentials(op, &live).await?,
        ))
    }
}

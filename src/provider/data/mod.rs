//! Data sources and the ephemeral resource: look-ups that store nothing of their own.

mod credentials;
mod live;
mod nodes;
mod skew;
mod versions;

use std::sync::Arc;

use async_trait::async_trait;
use tf_provider::schema::Schema;
use tf_provider::{DataSource, Diagnostics};

use super::ledger::Call;
use super::session::{Connection, Session, SessionSlot};
use super::timeouts::Phase;
use super::{schema, wording};
use crate::backend::{self, Address, Error, Op, Result};
use crate::model::field::{self, Field, Format};
use crate::model::{Findings, LiveCluster, Tree};
use crate::plugin::Offer;

pub fn offer(session: &SessionSlot, offer: &mut Offer) {
    fn served<L>(session: &SessionSlot, lookup: L) -> Served<L> {
        Served {
            session: session.clone(),
            lookup,
        }
    }
    offer.data_source("kubepool_cluster", served(session, live::ClusterLookup));
    offer.data_source("kubepool_node_pool", served(session, live::PoolLookup));
    offer.data_source("kubepool_nodes", served(session, nodes::NodesLookup));
    offer.data_source("kubepool_skew", served(session, skew::SkewLookup));
    offer.data_source(
        "kubepool_versions",
        served(session, versions::VersionsLookup),
    );
    offer.ephemeral(
        "kubepool_cluster_credentials",
        served(session, credentials::CredentialsLookup),
    );
}

/// The fields of every look-up.
pub fn tables() -> [Vec<Field>; 6] {
    [
        live::ClusterLookup.fields(),
        live::PoolLookup.fields(),
        nodes::NodesLookup.fields(),
        skew::SkewLookup.fields(),
        versions::VersionsLookup.fields(),
        credentials::CredentialsLookup.fields(),
    ]
}

#[async_trait]
trait Lookup: Send + Sync {
    /// What messages say it reads.
    const NOUN: &str;
    const DOC: &str;

    fn fields(&self) -> Vec<Field>;

    /// The read-only attributes. `config` is in clean spelling.
    async fn read(&self, session: &Session, op: &Op, config: &Tree) -> Result<Tree>;
}

struct Served<L> {
    session: SessionSlot,
    lookup: L,
}

#[async_trait]
impl<L: Lookup> DataSource for Served<L> {
    type State<'a> = Tree;
    type ProviderMetaState<'a> = ();

    fn schema(&self, _: &mut Diagnostics) -> Option<Schema> {
        Some(schema::plain(L::DOC, &self.lookup.fields()))
    }

    async fn validate<'a>(&self, diags: &mut Diagnostics, config: Tree) -> Option<()> {
        let mut findings = Findings::default();
        field::check(&self.lookup.fields(), &config, &mut findings);
        wording::report(findings, diags);
        Some(())
    }

    async fn read<'a>(&self, diags: &mut Diagnostics, config: Tree, (): ()) -> Option<Tree> {
        let (session, fields) = (self.session.get(), self.lookup.fields());
        let _reading = session.ledger.census.begin(Call::DataSource);
        match self
            .lookup
            .read(
                &session,
                &session.op(&config, Phase::Read),
                &field::clean(&fields, &config),
            )
            .await
        {
            Ok(found) => {
                let pick = |field: &Field| {
                    (
                        field.name,
                        if field.is_computed() { &found } else { &config }[field.name].clone(),
                    )
                };
                Some(field::shape(&fields, &fields.iter().map(pick).collect()))
            }
            Err(error) => {
                let mut findings = Findings::default();
                wording::failure(&format!("read {}", L::NOUN), &error, &mut findings);
                wording::report(findings, diags);
                None
            }
        }
    }
}

pub const CLUSTER_ID: Format = Format::Checked(|text| match backend::parse_id(text)? {
    Address {
        cluster,
        pool: Some(_),
        ..
    } => Err(format!("This is a pool's id. Its cluster's is {cluster}.")),
    Address { cluster, .. } => Ok(cluster.to_string()),
});

fn cluster_id_field(name: &'static str) -> Field {
    Field::formatted(name, CLUSTER_ID, "The cluster's id.").required()
}

fn address(id: &Tree) -> Result<Address> {
    backend::parse_id(id.text()).map_err(Error::Blocked)
}

/// The cluster that an id names or is part of.
async fn cluster<'a>(
    session: &'a Session,
    op: &Op,
    id: &Tree,
) -> Result<(Connection<'a>, Arc<LiveCluster>)> {
    let Address {
        backend,
        cluster: id,
        ..
    } = address(id)?;
    if session.ledger.clusters.is_yet_to_be_created(&id) {
        return Err(Error::Blocked(format!(
            "{id} is yet to be created by this plan. Its id is known early, so add depends_on = \
             [kubepool_cluster.NAME] to this data source, which makes it wait for the apply."
        )));
    }

    let connection = session.connect(backend)?;
    let cluster = connection
        .cluster(op, &id)
        .await?
        .ok_or_else(|| Error::Gone(format!("Cluster {id}")))?;
    Ok((connection, cluster))
}

fn outputs(fields: impl IntoIterator<Item = Field>) -> impl Iterator<Item = Field> {
    fields.into_iter().map(Field::computed)
}

fn objects(name: &'static str, doc: &str, fields: Vec<Field>) -> Field {
    Field::new(
        name,
        field::Kind::List(Box::new(field::Kind::Object(fields))),
        doc,
    )
}

//! What every back end does against its service.

use async_trait::async_trait;

use super::{
    Access, ClusterReview, Error, Inventory, NewCluster, NewPool, Op, PoolReview, Power, Preflight,
    Result, RollbackRequest, Upkeep, WayBack,
};
use crate::gate::{ClusterPermit, PoolPermit};
use crate::model::{Catalogue, ClusterId, Edit, Findings, LiveCluster, LivePool, Tree};

/// Each write starts from a fresh read, waits out whatever else is running, and returns when the
/// work is really done. A create fails with [`Error::Taken`] rather than touch what was there
/// before its first request.
#[async_trait]
pub trait Service: Access + Inventory + Upkeep {
    /// The id that a cluster with these settings will have, or `None` while that is unknown.
    async fn cluster_id(&self, op: &Op, cluster: &Tree) -> Result<Option<ClusterId>>;

    /// `None` only if the service says that there is no such cluster.
    async fn read_cluster(&self, op: &Op, id: &ClusterId) -> Result<Option<LiveCluster>>;

    /// Fills in the settings that cost a request of their own: those that `state` has, or all for a
    /// null state.
    async fn read_extras(
        &self,
        _op: &Op,
        _id: &ClusterId,
        _state: &Tree,
        _settings: &mut Tree,
    ) -> Result<()> {
        Ok(())
    }

    async fn read_pool(&self, op: &Op, cluster: &ClusterId, name: &str)
    -> Result<Option<LivePool>>;

    /// The versions open to a cluster with these settings, or `None` if the service has no
    /// catalogue. Each release has the service's word on its support, if there is any.
    async fn catalogue(
        &self,
        op: &Op,
        cluster: &Tree,
        live: Option<&LiveCluster>,
    ) -> Result<Option<Catalogue>>;

    /// The checks that need to know the live cluster or to ask the service. They must change
    /// nothing.
    async fn review_cluster(
        &self,
        op: &Op,
        review: &ClusterReview<'_>,
        findings: &mut Findings,
    ) -> Result<()>;

    async fn review_pool(
        &self,
        op: &Op,
        review: &PoolReview<'_>,
        findings: &mut Findings,
    ) -> Result<()>;

    async fn create_cluster(&self, op: &Op, id: &ClusterId, cluster: &NewCluster) -> Result<()>;

    /// Changes the cluster alone. No pool moves.
    async fn update_cluster(&self, op: &Op, id: &ClusterId, edit: &Edit) -> Result<()>;

    async fn delete_cluster(&self, op: &Op, permit: ClusterPermit) -> Result<()>;

    async fn create_pool(&self, op: &Op, cluster: &ClusterId, pool: &NewPool) -> Result<()>;

    async fn update_pool(
        &self,
        op: &Op,
        cluster: &ClusterId,
        name: &str,
        edit: &Edit,
    ) -> Result<()>;

    async fn delete_pool(&self, op: &Op, permit: PoolPermit) -> Result<()>;

    /// Starts or stops a cluster, or one of its pools, where the tables have `stopped`.
    async fn set_power(&self, _: &Op, _: &ClusterId, _pool: Option<&str>, _: Power) -> Result<()> {
        Err(Error::Blocked("The service stops nothing.".to_owned()))
    }

    /// Whether and where a pool can go back, where its table has `allow_rollback`. It changes
    /// nothing: [`Self::update_pool`] is given the answer, in [`Edit::rollback`].
    async fn way_back(&self, _: &Op, _: &RollbackRequest<'_>) -> Result<WayBack> {
        Ok(WayBack::Closed("The service has no rollback.".to_owned()))
    }

    /// Whether plans are to call [`Self::preflight`].
    fn has_preflight(&self) -> bool {
        false
    }

    /// What the service says of a create that is only planned. It changes nothing, and it cannot
    /// fail: without a verdict there is nothing to say.
    async fn preflight(&self, _op: &Op, _preflight: &Preflight<'_>) -> Findings {
        Findings::default()
    }

    /// Has the service judge a create, and changes nothing. No cluster has `id`.
    async fn try_cluster(&self, _op: &Op, _id: &ClusterId, _cluster: &NewCluster) -> Result<()> {
        Err(Error::NoVerdict("The service has no dry run.".to_owned()))
    }

    /// The same for a pool, where [`Backend::proof_method`](super::Backend::proof_method) says so, and with
    /// [`Self::has_preflight`] where it knows of no other way.
    async fn try_pool(&self, _op: &Op, _cluster: &ClusterId, _pool: &NewPool) -> Result<()> {
        Err(Error::NoVerdict("The service has no dry run.".to_owned()))
    }

    /// The back end's own refusals of a create that neither its plan nor its trial would give.
    /// `predecessor` is the pool that will have gone by then.
    async fn check_successor(
        &self,
        _op: &Op,
        _cluster: &ClusterId,
        _pool: &NewPool,
        _predecessor: Option<&str>,
    ) -> Result<()> {
        Ok(())
    }

    /// Whom a look-up of this cluster asks, such as `subscription 1234`.
    async fn account(&self, op: &Op, id: &ClusterId) -> Result<String>;
}

//! Everything that the plan of a `kubepool_cluster` depends on.

use std::sync::Arc;

use super::change::ClusterChange;
use crate::backend::Address;
use crate::model::{Catalogue, ClusterId, LiveCluster};

pub struct ClusterInputs<'a> {
    pub change: ClusterChange<'a>,
    /// Where the cluster in state is.
    pub former: Option<Address>,

    // The rest is looked up, and may differ at apply. Only fixed settings, which cannot move, and
    // whether an id is free may go from here into a planned value.
    /// The cluster in state, if it has been read.
    pub live: Option<Arc<LiveCluster>>,
    /// The id that a new cluster will have, if one is planned and that is known.
    pub new_id: Option<ClusterId>,
    /// The cluster that has that id now.
    pub occupant: Option<Arc<LiveCluster>>,
    /// `Some` if that id is in state, with whether it is protected.
    pub occupant_in_state: Option<bool>,
    pub catalogue: Option<Catalogue>,
}

impl<'a> ClusterInputs<'a> {
    /// The inputs before any look-up.
    pub fn new(change: ClusterChange<'a>) -> Self {
        Self {
            change,
            former: crate::backend::parse_id(change.prior.state["id"].text()).ok(),
            live: None,
            new_id: None,
            occupant: None,
            occupant_in_state: None,
            catalogue: None,
        }
    }
}

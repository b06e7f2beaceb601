//! What happens to a `kubepool_node_pool`, and its planned values. A pure function of its inputs.

use super::change::PoolChange;
use super::inputs::PoolInputs;
use super::schema;
use super::values::{self, ControlPlane, PlannedPool};
use crate::backend;
use crate::model::field::{self, Adopted};
use crate::model::{Findings, Given, Tree, Version};
use crate::provider::versions;

#[derive(Clone, Debug, PartialEq)]
pub enum PoolAction {
    Create,
    Update,
    Replace(Cause),
}

/// Why a pool is replaced.
#[derive(Clone, Debug, PartialEq)]
pub enum Cause {
    /// `cluster_id` names another cluster, or is not known yet.
    OtherCluster,
    /// Its cluster is replaced under the same id.
    ClusterReplaced,
    /// The service fixes these arguments at creation.
    Fixed(Vec<String>),
}

pub struct PoolPlan<'a> {
    pub action: PoolAction,
    /// For a replacement, that of the new pool.
    pub change: PoolChange<'a>,
    pub control_plane: ControlPlane,
    pub planned: PlannedPool,
    pub findings: Findings,
}

impl PoolPlan<'_> {
    pub fn is_idle(&self) -> bool {
        self.action == PoolAction::Update
            && field::shape(&schema::RESOURCE, &self.planned.state) == *self.change.prior
    }

    /// The paths that the CLI marks as forcing the replacement.
    pub fn replace(&self) -> Vec<String> {
        match &self.action {
            PoolAction::Create | PoolAction::Update => Vec::new(),
            PoolAction::Replace(Cause::OtherCluster) => vec!["cluster_id".to_owned()],
            PoolAction::Replace(Cause::ClusterReplaced) => vec!["id".to_owned()],
            PoolAction::Replace(Cause::Fixed(paths)) => paths.clone(),
        }
    }
}

pub fn plan<'a>(inputs: &PoolInputs<'a>) -> PoolPlan<'a> {
    let action = action(inputs);
    let (change, stored) = match action {
        PoolAction::Update => (inputs.change(), inputs.prior.memory.control_plane()),
        PoolAction::Create | PoolAction::Replace(_) => (inputs.change().as_new(), None),
    };

    let mut findings = Findings::default();
    let control_plane = control_plane(inputs, change.prior, stored);
    let mut planned = values::plan(change, &control_plane, &mut findings);
    if action == PoolAction::Update {
        for kept in ["id", "cluster_id"] {
            planned.state.set(kept, &change.prior[kept]);
        }
    } else {
        planned.state.set("id", Tree::Unknown);
    }

    PoolPlan {
        action,
        change,
        control_plane,
        planned,
        findings,
    }
}

/// The plan of a new pool whose back end is not known yet: whatever that would decide is unknown.
pub fn without_cluster(config: &Tree) -> Tree {
    let mut state = field::plan(&schema::RESOURCE, &Tree::Null, config, &Adopted::new());
    for (name, value) in config["spot"].entries() {
        if value.is_null() {
            state.slot("spot").set(name, Tree::Unknown);
        }
    }
    state
}

fn action(inputs: &PoolInputs<'_>) -> PoolAction {
    if inputs.prior.state.is_null() {
        return PoolAction::Create;
    }
    if !stays_in_cluster(inputs) {
        return PoolAction::Replace(Cause::OtherCluster);
    }
    if inputs
        .cluster_plan
        .as_ref()
        .is_some_and(|cluster| cluster.replaces)
    {
        return PoolAction::Replace(Cause::ClusterReplaced);
    }

    let fixed = fixed_changes(inputs);
    if fixed.is_empty() {
        PoolAction::Update
    } else {
        PoolAction::Replace(Cause::Fixed(fixed))
    }
}

pub fn stays_in_cluster(inputs: &PoolInputs<'_>) -> bool {
    let prior = inputs.prior;
    let aliases = prior.memory.cluster_ids.iter().map(String::as_str);
    let mut known_ids = aliases
        .chain(prior.state["cluster_id"].str())
        .filter_map(|text| backend::parse_id(text).ok());

    inputs.config["cluster_id"].is_set() && known_ids.any(|it| it.cluster == inputs.cluster_id)
}

/// An argument that is set for the first time replaces the pool only if the service has another
/// value. Fixed values cannot move, so that look-up does repeat at apply.
fn fixed_changes(inputs: &PoolInputs<'_>) -> Vec<String> {
    let Some(live) = inputs.current() else {
        return inputs.change().fixed_changes(&Tree::Unknown);
    };
    let mut paths = inputs.change().fixed_changes(&live.observed.settings);

    // State leaves out the tags that a pool inherits, so writing one out only looks like a change.
    let (live_tags, _) = inputs.tags.split(inputs.config, &live.observed);
    if live_tags == inputs.config["tags"] {
        paths.retain(|path| path != "tags");
    }
    paths
}

/// The first of: `cluster_version`, the cluster's plan if it moves, and what the last read or
/// apply stored.
fn control_plane(inputs: &PoolInputs<'_>, prior: &Tree, stored: Option<Version>) -> ControlPlane {
    match (
        versions::told_control_plane(inputs.config),
        &inputs.cluster_plan,
    ) {
        (Given::Known(told), _) => ControlPlane {
            moves: is_raised(&told, prior, stored),
            version: Some(told),
        },
        (Given::Unknown | Given::Invalid, _) => ControlPlane {
            version: None,
            moves: true,
        },
        (Given::Absent, Some(cluster)) if cluster.moves => ControlPlane {
            version: cluster.version.clone(),
            moves: true,
        },
        (Given::Absent, _) => ControlPlane {
            version: stored,
            moves: false,
        },
    }
}

/// Whether `cluster_version` tells of an upgrade. Naming a patch of the same minor does.
fn is_raised(told: &Version, prior: &Tree, stored: Option<Version>) -> bool {
    match (versions::told_control_plane(prior).known(), stored) {
        (Some(before), _) => told.is_newer_than(&before) || (before.is_alias() && !told.is_alias()),
        (None, Some(stored)) => told.minor() > stored.minor(),
        (None, None) => true,
    }
}

//! What the plan of a `kubepool_node_pool` does and says. `provider::cases` explains the rows.
//!
//! The pool is `apps`, beside `workers`, in a cluster that this run manages and leaves as it is.

mod actions;
mod marks;
mod mistakes;
mod power;
mod references;
mod replacements;
mod rollback;
mod versions;

use std::sync::Arc;

use super::inputs::PoolInputs;
use super::plan::{self, Cause, PoolAction};
use super::{review, schema};
use crate::model::{LiveCluster, Tree, field};
use crate::provider::cases::{self, Cloud, Outcome, Scene, world};
use crate::provider::ledger::ClusterEntry;
use crate::provider::memory::Stored;
use crate::provider::session::Sighting;
use crate::provider::tags::TagPolicy;

type Case = cases::Case<PoolAction, fn(&mut PoolInputs<'_>)>;

const REPLACES: &str = "It deletes pool \"apps\" and 3 nodes";
const ROLLS: &str = "It rolls 3 nodes of pool \"apps\"";

impl Case {
    /// The argument forces a replacement, and the plan says so.
    fn replaces_over(self, path: &'static str) -> Self {
        self.takes(PoolAction::Replace(Cause::Fixed(vec![path.to_owned()])))
            .warns("", REPLACES)
            .saying(path)
    }
}

#[track_caller]
fn check(cases: &[Case]) {
    cases::check(cases, run);
}

fn run(case: &Case, cloud: Cloud) -> Outcome<PoolAction> {
    let (scene, id) = (&case.scene, cloud.cluster_id("main"));
    let (prior, live) = before(scene, cloud);
    let config = config(cloud, &[scene.applied, scene.edit]);
    let tags = TagPolicy::new(&Tree::Null);

    let mut inputs = PoolInputs::new(cloud.backend(), &tags, &prior, &config, id);
    inputs.cluster_plan = Some(Arc::new(ClusterEntry {
        pin: None,
        version: live.observed.version.clone(),
        settings: live.observed.settings.clone(),
        ..ClusterEntry::default()
    }));
    let live = Arc::new(live);
    inputs.former_cluster = (!scene.is_new).then(|| live.clone());
    inputs.cluster = Sighting::Found(live);
    inputs.catalogue = cloud.catalogue();
    for change in &case.given {
        change(&mut inputs);
    }

    let plan = plan::plan(&inputs);
    let mut findings = plan.findings.clone();
    review::review(&inputs, &plan, &mut findings);
    Outcome {
        is_idle: plan.is_idle(),
        action: plan.action,
        state: plan.planned.state,
        findings,
    }
}

fn config(cloud: Cloud, settings: &[&str]) -> Tree {
    let id = cloud.cluster_id("main");
    let base = cloud.pool("apps").with("cluster_id", id.as_str());
    world::config(&schema::RESOURCE, base, settings)
}

/// What is stored of the pool, and its cluster as the service has it.
fn before(scene: &Scene, cloud: Cloud) -> (Stored, LiveCluster) {
    let workers = world::live_pool(cloud, &cloud.pool("workers"), scene.control_plane);
    let mut cluster = world::live_cluster(cloud, scene, &cloud.cluster(), vec![workers]);
    let mut stored = Stored::default();
    if scene.is_new {
        return (stored, cluster);
    }

    let applied = config(cloud, &[scene.applied, scene.imported]);
    let actual = world::with(applied.clone(), scene.outside);
    let runs = scene.pool_version.unwrap_or(scene.control_plane);
    let pool = world::live_pool(cloud, &actual, runs);

    let id = cloud.backend().pool_id(&cluster.id, &pool.name);
    let state = world::pool_state(cloud, scene, &applied, &pool).with("id", id);
    stored.state = field::shape(&schema::RESOURCE, &state);
    stored.memory.adopted = world::adopted(scene);
    stored.memory.remember_host(&cluster);

    cluster.pools.push(pool);
    (stored, cluster)
}

/// What this run plans for the pool's cluster.
fn cluster_plan<'a>(inputs: &'a mut PoolInputs<'_>) -> &'a mut ClusterEntry {
    Arc::make_mut(inputs.cluster_plan.as_mut().unwrap())
}

/// The same plan upgrades the cluster. `None` is a version that is not known yet.
fn upgrade_cluster(inputs: &mut PoolInputs<'_>, to: Option<&str>) {
    let cluster = cluster_plan(inputs);
    cluster.version = to.map(world::version);
    cluster.moves = true;
    cluster.is_updated = true;
}

fn create_cluster(inputs: &mut PoolInputs<'_>) {
    inputs.cluster = Sighting::NotAsked;

    let cluster = cluster_plan(inputs);
    cluster.moves = true;
    cluster.is_new = true;
    cluster.is_yet_to_be_created = true;
}

fn cluster_is_managed_elsewhere(inputs: &mut PoolInputs<'_>) {
    inputs.cluster_plan = None;
}

//! Having the service accept a pool's successor before the pool is deleted.

use aws_lc_rs::digest::{SHA256, digest};

use super::apply::PoolApplier;
use super::change::PoolChange;
use super::{placement, successor};
use crate::backend::{Backend, Error, NewPool, Op, ProofMethod, Result, Role};
use crate::gate::{Reason, Title};
use crate::model::{ClusterId, LiveCluster, LivePool, Tree, labels};
use crate::provider::apply::Job;
use crate::provider::deletion::{PoolDeletion, disproven, unproven};
use crate::provider::intent::NextPool;
use crate::provider::session::Connection;
use crate::provider::timeouts::Phase;

const PREFIX: &str = "try";
const LONGEST_NAME: usize = 9;

/// The name of the trial of a pool with this configuration. It repeats, so that a plan can give it.
pub fn name(backend: &dyn Backend, config: &Tree) -> String {
    // No vowels, so no words.
    const ALPHABET: &[u8; 32] = b"bcdfghjklmnpqrstvwxyz0123456789q";
    let own = config["name"].or(&config["name_prefix"]).text();
    let hash = digest(&SHA256, own.as_bytes());

    let letters = hash
        .as_ref()
        .iter()
        .map(|byte| char::from(ALPHABET[usize::from(byte % 32)]));
    let length = backend.name_rule(config).longest.min(LONGEST_NAME);
    PREFIX.chars().chain(letters).take(length).collect()
}

/// The name and the trial label of a [`scaffold`].
pub const SCAFFOLD: &str = "kubepool-scaffold";

/// A pool of no nodes for a service that makes no cluster without one. It goes as a trial does.
pub fn scaffold(settings: Tree) -> NewPool {
    let pool = NewPool {
        name: SCAFFOLD.to_owned(),
        settings,
        version: None,
        count: 0,
        role: Role::Trial,
    };
    emptied(pool, SCAFFOLD)
}

/// Removes the trials that a crash left of the pool called `predecessor`.
pub async fn sweep(
    connection: &Connection<'_>,
    op: &Op,
    cluster: &LiveCluster,
    predecessor: &str,
) -> Result<()> {
    let mark = labels::value_for(predecessor);
    for trial in cluster.pools_labelled(labels::TRIAL, &mark) {
        let title = Title::Label(labels::TRIAL, &mark);
        remove(connection, op.clone(), &cluster.id, &trial.name, title).await?;
    }
    Ok(())
}

async fn remove(
    connection: &Connection<'_>,
    op: Op,
    cluster: &ClusterId,
    name: &str,
    title: Title<'_>,
) -> Result<()> {
    tracing::info!("removing trial pool {name}");
    let deletion = PoolDeletion {
        connection,
        op,
        cluster,
        name,
        title,
        ignores_budgets: false,
    };
    deletion.ask(Reason::Trial).await.map(drop)
}

/// Proves `next`, which is to replace `predecessor` of the cluster `former`.
pub async fn prove(
    connection: &Connection<'_>,
    next: &NextPool,
    former: &LiveCluster,
    predecessor: &LivePool,
) -> Result<()> {
    let (job, id) = successor::job(connection, next)?;
    let (connection, op) = (&job.connection, job.op(Phase::Create));

    let mut cluster = connection.fresh_cluster(&op, &id).await?;
    sweep(
        connection,
        &job.op(Phase::Delete),
        &cluster,
        &predecessor.name,
    )
    .await?;
    cluster
        .pools
        .retain(|pool| pool.label(labels::TRIAL) != Some(&labels::value_for(&predecessor.name)));

    let stays = cluster.id == former.id;
    if let Some(holder) = cluster.pool(next.config["name"].text())
        && !(stays && holder.name == predecessor.name)
    {
        return Err(unproven(&format!(
            "Another pool has the name {:?}.",
            holder.name
        )));
    }

    let change = PoolApplier::of_resource(&job).change;
    let goes = stays.then_some(predecessor.name.as_str());
    let version = successor::check(&job, &cluster, goes, next.waits_for_cluster)
        .await
        .map_err(|error| verdict(change, error))?;

    let name = name(change.backend, &change.clean_config());
    let settings = &cluster.observed.settings;
    let mut new = change.new_pool(&name, Role::Trial, settings, Some(version), None);
    if stays {
        placement::keep(change, predecessor, &mut new.settings);
    }
    placement::complete(change, &cluster, &next.placement, &mut new.settings);

    // The wait for the version may have been long, and does not count against the trial.
    let op = job.op(Phase::Create);
    let outcome = match connection
        .backend
        .proof_method(&new.settings, Some(&cluster))
    {
        // A trial proves more, since a preflight looks for nothing that the pool refers to.
        ProofMethod::Impossible(why) if connection.service.has_preflight() => {
            match connection.service.try_pool(&op, &cluster.id, &new).await {
                Err(Error::NoVerdict(nor)) => return Err(unproven(&format!("{why} {nor}"))),
                outcome => outcome,
            }
        }
        ProofMethod::Impossible(why) => return Err(unproven(why)),
        ProofMethod::DryRun => connection.service.try_pool(&op, &cluster.id, &new).await,
        ProofMethod::TrialPool => {
            run(&job, &op, &cluster.id, emptied(new, &predecessor.name)).await?
        }
    };
    outcome.map_err(|error| verdict(change, error))
}

/// With no nodes, and no autoscaler to add any.
fn emptied(mut pool: NewPool, predecessor: &str) -> NewPool {
    pool.count = 0;
    pool.settings.set("node_count", 0);
    pool.settings.set("autoscaling", Tree::Null);

    let kept = pool.settings["labels"]
        .entries()
        .filter(|(key, _)| !labels::is_ours(key));
    let mut all: Tree = kept.collect();
    *all.slot(labels::TRIAL) = labels::value_for(predecessor).into();
    pool.settings.set("labels", all);
    pool
}

/// Makes the trial and removes it again. The inner result is the service's answer to it.
async fn run(job: &Job<'_>, op: &Op, cluster: &ClusterId, trial: NewPool) -> Result<Result<()>> {
    let (connection, session) = (&job.connection, job.connection.session);
    tracing::info!("creating trial pool {}", trial.name);
    let answer = connection.create_pool(op, cluster, &trial).await;
    if !op.has_written() || matches!(answer, Err(Error::Taken)) {
        return Ok(answer);
    }

    let op = match answer {
        Err(Error::Interrupted { .. }) => session.last_look(),
        _ => job.op(Phase::Delete),
    };
    let title = match &answer {
        Ok(()) => Title::JustMade,
        Err(_) => Title::Label(
            labels::TRIAL,
            trial.settings["labels"].entry(labels::TRIAL).text(),
        ),
    };

    match remove(connection, op, cluster, &trial.name, title).await {
        Ok(()) => Ok(answer),
        Err(error) => {
            let answer = answer
                .err()
                .map(|error| format!("{error}\n\n"))
                .unwrap_or_default();
            Err(Error::Blocked(format!(
                "Nothing was deleted. {answer}Trial pool {:?}, which has no nodes, may still be \
                 there, and the next apply removes it. {error}",
                trial.name
            )))
        }
    }
}

/// Tells a verdict on the successor from what concerns only the trial. Neither deletes anything.
fn verdict(pool: PoolChange<'_>, error: Error) -> Error {
    match &error {
        Error::Refused(refusal) if pool.backend.concerns_only_trial(refusal) => unproven(&format!(
            "The service refused the trial pool for a reason that says nothing of the new pool: \
             {refusal}"
        )),
        Error::Refused(_) | Error::Failed { .. } | Error::Blocked(_) => disproven(&error),
        Error::Taken => unproven("Another pool has the trial pool's name."),
        _ => unproven(&error.to_string()),
    }
}

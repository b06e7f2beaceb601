//! Deleting a `kubepool_node_pool`: finding out why it goes, for the gate to judge.

use super::change::PoolChange;
use super::{legacy, postponed, references, replacement, successor, trial};
use crate::backend::{self, Error, Refusal, Result};
use crate::gate::{Proof, Reason, Title};
use crate::model::{ClusterId, Findings, LiveCluster, LivePool, Tree, Warning, listed};
use crate::provider::deletion::{self, Passage, PoolDeletion};
use crate::provider::identity::UID;
use crate::provider::intent::{Candidate, NextCluster, NextPool};
use crate::provider::ledger::{Claim, Fate, Newcomer, Stake};
use crate::provider::memory::Stored;
use crate::provider::session::Connection;
use crate::provider::status::Status;
use crate::provider::timeouts::Phase;
use crate::provider::wording;

/// Why the CLI deletes the pool, as far as it lets on.
enum Occasion<'a> {
    Removed,
    /// The successor is made after this.
    Before(&'a NextPool),
    WithCluster(&'a NextCluster),
    /// `create_before_destroy` has made the successor, in this run or an earlier one.
    Deposed,
}

fn occasion<'a>(
    connection: &Connection<'_>,
    prior: &'a Stored,
    cluster: &ClusterId,
) -> Occasion<'a> {
    let intent = &prior.memory.intent;
    let next_cluster = intent
        .next_clusters
        .iter()
        .find(|next| next.succeeds(cluster));

    // Only a deposed object's delete is planned again by the process that applies it.
    let claim = Claim::id(prior.state["id"].text());
    if connection
        .session
        .ledger
        .claims
        .has(&claim, Stake::Destroys)
    {
        return Occasion::Deposed;
    }
    match (&intent.next_pool, next_cluster) {
        (Some(next), Some(cluster)) if next.obstacle.is_some() => Occasion::WithCluster(cluster),
        (Some(next), _) => Occasion::Before(next),
        (None, _) => Occasion::Removed,
    }
}

pub async fn destroy(
    connection: &Connection<'_>,
    prior: &Stored,
    cluster: &ClusterId,
    findings: &mut Findings,
) -> Result<()> {
    let (state, deeds) = (&prior.state, &connection.session.ledger.deeds);
    let (id, op) = (
        state["id"].text(),
        connection.session.op(state, Phase::Delete),
    );
    let _turn = deeds.turn(&op, id).await?;
    let occasion = occasion(connection, prior, cluster);
    if matches!(occasion, Occasion::Removed) {
        // A deposed pool's delete has no plan to tell it what else goes.
        let census = &connection.session.ledger.census;
        census.decide(id, Fate::Goes);
        if prior.memory.intent.may_be_left {
            census.decide(cluster.as_str(), Fate::Goes);
        }
    }

    if Status::Proving.is_in(state)
        && let Some(live) = connection.cluster(&op, cluster).await?
    {
        trial::sweep(connection, &op, &live, state["name"].text()).await?;
    }

    let is_superseded = deeds.has_made(id) || deeds.has_made(cluster.as_str());
    let deletion = PoolDeletion {
        connection,
        op,
        cluster,
        name: state["name"].text(),
        title: if is_superseded {
            Title::Superseded
        } else {
            Title::Stored(state[UID].str())
        },
        ignores_budgets: state["ignore_disruption_budgets"].is_true(),
    };

    let outcome = match occasion {
        Occasion::Removed => deletion.ask(Reason::Removed).await.map(drop),
        Occasion::Before(next) => before(&deletion, prior, next, findings).await,
        Occasion::WithCluster(next) => with_cluster(&deletion, prior, next, findings).await,
        Occasion::Deposed => deposed(&deletion, prior, findings).await,
    };

    match outcome {
        Err(Error::PoolNeeded(refusal)) if may_be_left(&deletion, prior, &occasion).await? => {
            warn_of_leaving(state, &refusal, findings);
            Ok(())
        }
        Err(Error::PoolNeeded(refusal)) => Err(Error::Blocked(format!(
            "{refusal}\n\nThe pool is kept, and stays in state. Add another pool first, or \
             replace it with name_prefix and create_before_destroy. If its cluster is to go too, \
             take the pool out of state with a `removed` block."
        ))),
        Err(error @ (Error::Failed { .. } | Error::TimedOut { .. }))
            if !deletion.ignores_budgets && connection.backend.heeds_budgets() =>
        {
            Err(Error::Blocked(format!(
                "{error}\n\nThe pool stays in state. If a pod disruption budget blocks the drain, \
                 relax it, or apply ignore_disruption_budgets = true and delete again."
            )))
        }
        outcome => outcome,
    }
}

async fn before(
    deletion: &PoolDeletion<'_>,
    prior: &Stored,
    next: &NextPool,
    findings: &mut Findings,
) -> Result<()> {
    let connection = deletion.connection;
    if prior.memory.intent.predecessor.is_null()
        && let Some(cluster) = connection.cluster(&deletion.op, deletion.cluster).await?
        && let Some(pool) = cluster.pool(deletion.name)
    {
        refuse_vital_losses(connection, &next.config, &cluster, pool)?;
    }

    let destination = backend::parse_id(next.config["cluster_id"].text())
        .ok()
        .map(|it| it.cluster);
    let deeds = &connection.session.ledger.deeds;
    if let Some(cluster) = &destination {
        deeds.note_placement(cluster, next);
    }

    let keeps_references = next.is_pin_at_risk && keeps_references(deletion, next).await?;
    let is_postponed =
        destination.is_some() && postponed::is_needed(&prior.state, next, keeps_references);
    let proof = if is_postponed {
        Proof::Missing
    } else {
        deletion::initial_proof(connection)
    };

    if destination.is_some() && !connection.session.proves_replacements() {
        successor::check_without_proof(deletion, next, is_postponed).await?;
    }

    let mut passage = deletion.before_successor(&prior.state, proof).await?;
    if let Passage::NeedsProof(cluster) = &passage
        && let Some(pool) = cluster.pool(deletion.name)
    {
        if connection.session.proves_replacements() {
            if let Some(why) = next
                .obstacle
                .clone()
                .or(postponed::obstacle(next, is_postponed))
            {
                return Err(deletion::unproven(&why));
            }
            if is_postponed && next.needs_upgrade {
                successor::check_without_proof(deletion, next, is_postponed).await?;
            } else {
                trial::prove(connection, next, cluster, pool).await?;
            }
        }
        if is_postponed && let Some(cluster) = &destination {
            deeds.postpone(cluster, &next.config, prior.clone());
            postponed::warn(&prior.state, findings);
            return Ok(());
        }
        passage = deletion
            .before_successor(&prior.state, Proof::Given)
            .await?;
    }

    if let (Passage::Deleted(Some(old)), Some(cluster)) = (passage, destination) {
        deeds.bequeath(&cluster, &next.config, old);
    }
    Ok(())
}

fn as_new<'a>(connection: &Connection<'a>, config: &'a Tree) -> PoolChange<'a> {
    PoolChange {
        backend: connection.backend,
        tags: &connection.session.tags,
        prior: &Tree::Null,
        config,
        adopted: &Stored::none().memory.adopted,
    }
}

async fn keeps_references(deletion: &PoolDeletion<'_>, next: &NextPool) -> Result<bool> {
    let connection = deletion.connection;
    let cluster = connection.cluster(&deletion.op, deletion.cluster).await?;
    let change = as_new(connection, &next.config);

    Ok(cluster.is_some_and(|cluster| {
        let old = cluster.pool(deletion.name);
        old.is_some_and(|old| references::are_kept(change, &cluster, old))
    }))
}

/// The plan of a tainted pool that is also renamed cannot tell which pool it replaces.
fn refuse_vital_losses(
    connection: &Connection<'_>,
    config: &Tree,
    cluster: &LiveCluster,
    pool: &LivePool,
) -> Result<()> {
    let change = as_new(connection, config);
    match replacement::vital_losses(&legacy::losses(change, cluster, pool)) {
        Some(losses) => Err(Error::Blocked(format!("Nothing was deleted. {losses}"))),
        None => Ok(()),
    }
}

/// Deleting nothing here means that whatever stops the cluster's replacement leaves the pool
/// running.
async fn with_cluster(
    deletion: &PoolDeletion<'_>,
    prior: &Stored,
    next: &NextCluster,
    findings: &mut Findings,
) -> Result<()> {
    let connection = deletion.connection;
    let mut passage = deletion
        .ask(Reason::WithCluster(deletion::initial_proof(connection)))
        .await?;
    if let Passage::NeedsProof(_) = passage {
        deletion::prove_cluster(connection, &deletion.op, next).await?;
        passage = deletion.ask(Reason::WithCluster(Proof::Given)).await?;
    }
    let Passage::LeftToCluster(old) = passage else {
        return Ok(());
    };

    let (id, deeds) = (prior.state["id"].text(), &connection.session.ledger.deeds);
    deeds.leave(deletion.cluster, id);
    if let (Ok((cluster, _)), Some(successor)) = (&next.request, &prior.memory.intent.next_pool) {
        deeds.bequeath(&ClusterId::new(cluster), &successor.config, old);
    }

    let detail = format!(
        "{} is no longer in state, and runs until its cluster is deleted. If this apply stops \
         before that and the cluster is to stay, import it again:\n\n{}",
        wording::pool(&prior.state),
        wording::import_block("pool", id)
    );
    findings.warning("", Warning::LeftToCluster, detail);
    Ok(())
}

async fn deposed(
    deletion: &PoolDeletion<'_>,
    prior: &Stored,
    findings: &mut Findings,
) -> Result<()> {
    let (connection, state) = (deletion.connection, &prior.state);
    let deeds = &connection.session.ledger.deeds;
    let newcomers = deeds.newcomers();
    let candidate = |newcomer: &Newcomer| Candidate {
        cluster: newcomer.cluster.clone(),
        name: newcomer.name.clone(),
        config: newcomer.config.clone(),
    };
    let mut candidates: Vec<_> = likely_successors(&newcomers, deletion.cluster, state)
        .into_iter()
        .map(candidate)
        .collect();

    if candidates.is_empty() {
        candidates = earlier_heirs(deletion, prior).await?;
    }

    // The successor has gone or goes too, or an earlier run stopped before it came to this delete.
    if candidates.is_empty() {
        return deletion.ask(Reason::Removed).await.map(drop);
    }

    deeds.note_heirs(state["id"].text(), candidates.clone());
    let grown = deletion
        .hand_over(&candidates, |heirs| Reason::AfterSuccessor(heirs))
        .await?;
    if !grown.is_empty() {
        let detail = format!(
            "{} had more nodes than {}, which replaces it, so that was grown before it was \
             drained.",
            wording::pool(state),
            listed(grown.iter().map(|name| format!("{name:?}")))
        );
        findings.warning("", Warning::NewPoolGrown, detail);
    }
    Ok(())
}

/// The successors that a failed delete has remembered, if they are still there and stay.
async fn earlier_heirs(deletion: &PoolDeletion<'_>, prior: &Stored) -> Result<Vec<Candidate>> {
    let (census, mut heirs) = (&deletion.connection.session.ledger.census, Vec::new());
    for heir in &prior.memory.heirs {
        let connection = deletion.connect(&heir.cluster)?;
        let id = connection.backend.pool_id(&heir.cluster, &heir.name);
        if census.eventual_fate(&id).await == Fate::Goes {
            continue;
        }

        let live = connection
            .service
            .read_pool(&deletion.op, &heir.cluster, &heir.name)
            .await?;
        if let Some(live) = live {
            // Its size may have been edited since.
            let mut heir = heir.clone();
            for path in ["autoscaling", "node_count"] {
                if heir.config[path].is_set() {
                    heir.config.set(path, &live.observed.settings[path]);
                }
            }
            heirs.push(heir);
        }
    }
    Ok(heirs)
}

/// The CLIs do not say which new pool replaces which old one. In doubt it is all that may.
fn likely_successors<'a>(
    newcomers: &'a [Newcomer],
    cluster: &ClusterId,
    old: &Tree,
) -> Vec<&'a Newcomer> {
    let stem = |pool: &Tree| pool["name_prefix"].or(&pool["name"]).clone();
    let likeness = |new: &Newcomer| {
        let (is_namesake, is_neighbour) = (stem(&new.config) == stem(old), new.cluster == *cluster);
        let is_possible = is_namesake || (is_neighbour && !new.knew_predecessor);
        let shared = ["labels", "taints"]
            .iter()
            .filter(|it| new.config[**it] == old[**it])
            .count();
        is_possible.then_some((is_namesake, is_neighbour, shared))
    };

    let best = newcomers.iter().filter_map(likeness).max();
    newcomers
        .iter()
        .filter(|new| best.is_some() && likeness(new) == best)
        .collect()
}

/// A pool that still runs stays in state, unless its cluster goes in this run.
async fn may_be_left(
    deletion: &PoolDeletion<'_>,
    prior: &Stored,
    occasion: &Occasion<'_>,
) -> Result<bool> {
    let connection = deletion.connection;
    match occasion {
        Occasion::Removed => Ok(prior.memory.intent.may_be_left),
        Occasion::Before(_) => Ok(prior.memory.cluster_goes),
        Occasion::WithCluster(_) => Ok(true),
        Occasion::Deposed if prior.memory.cluster_goes => Ok(true),
        Occasion::Deposed => {
            let ledger = &connection.session.ledger;
            if ledger.census.eventual_fate(deletion.cluster.as_str()).await == Fate::Goes {
                return Ok(true);
            }

            // Only a destroy leaves a deposed pool with no other beside it and none made elsewhere.
            let cluster = connection
                .fresh_cluster(&deletion.op, deletion.cluster)
                .await?;
            Ok(cluster.pools.len() == 1 && ledger.deeds.newcomers().is_empty())
        }
    }
}

fn warn_of_leaving(state: &Tree, refusal: &Refusal, findings: &mut Findings) {
    let detail = format!(
        "{refusal}\n\n{} is no longer in state, and keeps running until its cluster is deleted. \
         If the cluster is to stay, import it again:\n\n{}",
        wording::pool(state),
        wording::import_block("pool", state["id"].text())
    );
    findings.warning("", Warning::StaysUntilClusterGoes, detail);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tree;

    #[test]
    fn the_successor_has_the_old_name_or_else_is_the_most_alike_that_knew_of_no_predecessor() {
        let new = |cluster: &str, prefix: &str, team: &str, knew_predecessor| Newcomer {
            cluster: ClusterId::new(cluster),
            name: format!("{cluster}/{prefix}"),
            config: tree! { "name_prefix" => prefix, "labels" => tree! { "team" => team } },
            knew_predecessor,
        };
        let cases = [
            (
                vec![
                    new("main", "web", "b", true),
                    new("main", "gpu", "a", false),
                ],
                vec!["main/web"],
            ),
            (
                vec![
                    new("next", "web", "a", false),
                    new("next", "gpu", "a", false),
                ],
                vec!["next/web"],
            ),
            (
                vec![
                    new("main", "app", "a", false),
                    new("main", "gpu", "b", false),
                ],
                vec!["main/app"],
            ),
            (
                vec![
                    new("main", "app", "b", false),
                    new("main", "gpu", "b", false),
                ],
                vec!["main/app", "main/gpu"],
            ),
            (
                vec![
                    new("main", "api", "a", true),
                    new("next", "app", "a", false),
                ],
                vec![],
            ),
        ];

        let old = tree! { "name" => "web", "labels" => tree! { "team" => "a" } };
        for (newcomers, names) in cases {
            let found = likely_successors(&newcomers, &ClusterId::new("main"), &old);
            assert_eq!(Vec::from_iter(found.iter().map(|it| &it.name)), names);
        }
    }
}

//! What can be refused once the live cluster is known.

use super::ocm::Ocm;
use super::policies::{self, PolicyUpgrade, Standing};
use super::workers::{WORKERS, zone_count};
use super::{catalogue, conflicts, rules, subnets};
use crate::backend::wire::text_at;
use crate::backend::{ClusterReview, Departure, Error, Op, PoolReview, Result, Role};
use crate::model::arguments::{least_nodes, most_nodes, total};
use crate::model::{
    Findings, Health, LiveCluster, LivePool, Severity, Tree, Version, Warning, listed,
};

const MOST_NODES: i64 = 500;
const VERSION: &str = "orchestrator_version";

pub const NO_SUBNET: &str = "No pool of the cluster is in that zone, so its private subnet is not \
                             known. Set subnet_id in the rosa block.";

pub async fn cluster(
    ocm: &Ocm,
    op: &Op,
    review: &ClusterReview<'_>,
    findings: &mut Findings,
) -> Result<()> {
    conflicts::cluster(review, findings);
    let Some(live) = review.live else {
        check_creation(review.config, findings);
        rules::check_new_tags(review.settings, findings);
        return Ok(());
    };

    if let Health::Failed(reason) = &live.observed.health {
        let detail = format!(
            "{reason}\n\nOCM cannot retry an installation. Put the cause right, and use -replace."
        );
        findings.warning("", Warning::CannotBeRepaired, detail);
    }

    if review.hops.is_empty() {
        return Ok(());
    }
    let Some(cluster) = ocm.cluster(op, review.id).await? else {
        return Ok(());
    };

    let mut at = live.observed.version.as_ref();
    for (index, to) in review.hops.iter().enumerate() {
        let upgrade = PolicyUpgrade {
            ocm,
            cluster: &cluster,
            pool: None,
            to,
        };

        // A dry run judges the cluster as it is now, so it says nothing of a later hop or another
        // channel.
        let is_next = index == 0
            && check_policies(&upgrade, op, findings).await?
            && !review
                .changed
                .iter()
                .any(|it| it.starts_with("rosa.channel"));
        let dry_run = if is_next && live.observed.health == Health::Ready {
            Some(upgrade.unmet_gates(op).await)
        } else {
            None
        };

        let is_judged = matches!(dry_run, Some(Ok(_)));
        let gates = match dry_run {
            Some(Err(Error::Refused(refusal))) if refusal.status == 400 => {
                findings.error(
                    VERSION,
                    format!("ROSA refuses the upgrade to {to}"),
                    refusal.to_string(),
                );
                Vec::new()
            }
            None | Some(Err(Error::Refused(_)))
                if at.is_some_and(|at| at.minor() == to.minor()) =>
            {
                Vec::new()
            }
            None | Some(Err(Error::Refused(_))) => {
                policies::listed_gates(ocm, op, &cluster, to).await?
            }
            Some(gates) => gates?,
        };

        if !gates.is_empty()
            && !policies::is_acknowledged(&review.config["rosa.upgrade_acknowledgements_for"], to)
        {
            // Only OCM can tell whether a gate's condition holds for this cluster.
            let is_certain = is_judged
                || gates
                    .iter()
                    .any(|gate| text_at(gate, "cluster_condition").is_none());
            let detail = policies::describe_gates(&gates, to);
            if is_certain {
                let summary = format!("The upgrade to {} has a version gate", to.minor());
                findings.error(VERSION, summary, detail);
            } else {
                findings.warning(VERSION, Warning::MayHaveGate, detail);
            }
        }

        at = Some(to);
    }

    let channel = review.settings["rosa.channel"]
        .str()
        .and_then(|it| Some((it, it.rsplit('-').next()?.parse::<Version>().ok()?)));
    if let Some(((channel, _), to)) = channel
        .zip(at)
        .filter(|((_, minor), to)| to.is_newer_than(minor))
    {
        let detail = format!(
            "The channel {channel} may not list {to}. Raise channel in the same apply: it is moved \
             first."
        );
        findings.warning("rosa.channel", Warning::ChannelBehind, detail);
    }

    Ok(())
}

/// Refuses an upgrade that somebody else's policy blocks. True if there is no policy at all to
/// consider.
async fn check_policies(
    upgrade: &PolicyUpgrade<'_>,
    op: &Op,
    findings: &mut Findings,
) -> Result<bool> {
    let standing = upgrade.standing(op).await?;
    if let Standing::Foreign(why) = &standing {
        findings.error(VERSION, "Another upgrade is scheduled", why);
    }
    Ok(matches!(standing, Standing::Clear))
}

fn check_creation(config: &Tree, findings: &mut Findings) {
    let pool = &config["default_node_pool"];
    if pool["name_prefix"].is_set() || pool["name"].str().is_some_and(|name| name != WORKERS) {
        let detail = format!(
            "ROSA names the pools that a cluster comes with. Write name = \"{WORKERS}\"; it can be \
             changed afterwards."
        );
        findings.error(
            "default_node_pool.name",
            "The default pool must start as workers",
            detail,
        );
    }

    let zones = zone_count(config);
    for path in [
        "node_count",
        "autoscaling.min_count",
        "autoscaling.max_count",
    ] {
        if pool[path].int().is_some_and(|count| {
            count < 2 || (config["rosa.availability_zones"].is_wholly_known() && count % zones != 0)
        }) {
            let detail = format!(
                "A new cluster needs at least 2 nodes, and the same number in each of its zones, \
                 of which it has {zones}."
            );
            findings.error(
                &format!("default_node_pool.{path}"),
                "The default pool's size does not fit",
                detail,
            );
        }
    }

    for path in ["zones", "rosa.subnet_id"]
        .into_iter()
        .filter(|path| zones > 1 && (pool[path].str().is_some() || !pool[path].items().is_empty()))
    {
        let detail =
            "The default pool stands for one pool in each of the cluster's zones. Remove this.";
        findings.error(
            &format!("default_node_pool.{path}"),
            "The default pool has every zone",
            detail,
        );
    }
}

/// The nodes that count towards the two that a cluster must keep without taints.
fn untainted(pool: &Tree) -> Option<i64> {
    let count = least_nodes(pool).unwrap_or(2);
    if pool["taints"].items().is_empty() && count > 0 {
        Some(count)
    } else {
        None
    }
}

const UNTAINTED: &str = "ROSA refuses a change that leaves a cluster without 2 nodes that have no \
                         taints, counting autoscaled pools at their minimum. Add or grow an \
                         untainted pool first.";

pub async fn pool(
    ocm: &Ocm,
    op: &Op,
    review: &PoolReview<'_>,
    findings: &mut Findings,
) -> Result<()> {
    conflicts::pool(review, findings);

    let is_shrinking = review.current.map_or(review.role == Role::Default, |it| {
        untainted(review.settings) < untainted(&it.observed.settings)
    });
    if is_shrinking && review.total(untainted) < 2 {
        findings.warning("", Warning::FewUntaintedNodes, UNTAINTED);
    }

    let most = review.total(most_nodes);
    if review.grows() && most > MOST_NODES {
        let detail = format!(
            "ROSA allows a cluster {MOST_NODES} nodes, counting autoscaled pools at their maximum, \
             and this makes {most}. Shrink a pool."
        );
        findings.error(review.size_path(), "Too many nodes for the cluster", detail);
    }

    if review.current.is_none() {
        check_new_pool(review, findings);
        return Ok(());
    }

    check_pool_upgrade(review, findings);
    if let Some(to) = review.next
        && let Some(cluster) = ocm.cluster(op, review.cluster_id).await?
    {
        for member in review.members {
            check_policies(
                &PolicyUpgrade {
                    ocm,
                    cluster: &cluster,
                    pool: Some(member),
                    to,
                },
                op,
                findings,
            )
            .await?;
        }
    }

    Ok(())
}

/// The catalogue has one list for all the pools at a version, and OCM goes by this pool's own.
fn check_pool_upgrade(review: &PoolReview<'_>, findings: &mut Findings) {
    let (Some(pool), Some(to), Some(live)) = (review.current, review.next, review.live) else {
        return;
    };
    // The list is made anew when the control plane or its channel moves.
    let running = live.observed.version.as_ref();
    let Some(control_plane) = running.filter(|it| Some(*it) == review.control_plane) else {
        return;
    };

    let offered = catalogue::open_to(pool, control_plane);
    if catalogue::keeps_channel(review.cluster, live)
        && !offered.is_empty()
        && !offered.contains(&to)
    {
        let detail = format!(
            "OCM offers pool {:?} only {}. Pin it to one of those.",
            pool.name,
            listed(offered)
        );
        findings.error(VERSION, format!("The pool cannot go to {to}"), detail);
    }
}

fn check_new_pool(review: &PoolReview<'_>, findings: &mut Findings) {
    rules::check_new_tags(review.settings, findings);

    let config = review.config;
    if config["spot"].is_set() {
        rules::check_spot_gate(review, findings);
        if review.cluster["rosa.spot_termination_queue_url"]
            .text()
            .is_empty()
            && !review.cluster["rosa.spot_termination_queue_url"].is_unknown()
        {
            let detail = "The cluster has no spot_termination_queue_url, so a node that AWS \
                          reclaims will not be drained first.";
            findings.warning("spot", Warning::SpotNotDrained, detail);
        }
    }

    let Some(live) = review.live else {
        return;
    };
    if !config["zones"].is_wholly_known() || config["rosa.subnet_id"].is_unknown() {
        return;
    }

    match subnets::choose(config, &live.pools) {
        None if live.observed.health != Health::Creating => {
            findings.error("zones", "The pool has no subnet", NO_SUBNET)
        }
        Some(subnet) => {
            let neighbour = live
                .pools
                .iter()
                .map(|it| &it.observed.settings)
                .find(|it| it["rosa.subnet_id"] == subnet);
            if let Some(zone) = neighbour
                .map(|it| &it["zones"])
                .filter(|zone| !config["zones"].items().is_empty() && **zone != config["zones"])
            {
                findings.error(
                    "zones",
                    "The subnet is in another zone",
                    format!("{subnet} is in {zone}. Remove zones, or make the two agree."),
                );
            }
        }
        None => {}
    }
}

pub fn removal(
    cluster: &LiveCluster,
    pool: &LivePool,
    departure: Departure,
    findings: &mut Findings,
) {
    let others: Vec<_> = cluster
        .pools
        .iter()
        .filter(|other| other.name != pool.name)
        .collect();

    let outcome = match departure {
        Departure::Destroyed => {
            "If the cluster is deleted too, the pool goes with it. Otherwise the apply fails, and \
             it stays."
        }
        _ => "Replace it with name_prefix and create_before_destroy.",
    };

    if others.is_empty() {
        let detail = format!(
            "ROSA refuses to delete {:?}, the cluster's only pool. {outcome}",
            pool.name
        );
        findings.add(
            Severity::error_if(departure == Departure::ReplacedInPlace),
            "",
            Warning::LastPool,
            detail,
        );
    } else if untainted(&pool.observed.settings).is_some()
        && total(
            others
                .iter()
                .filter_map(|it| untainted(&it.observed.settings)),
        ) < 2
    {
        findings.warning(
            "",
            Warning::FewUntaintedNodes,
            format!("{UNTAINTED} {outcome}"),
        );
    }
}

//! What a plan means for a live pool, whichever resource it belongs to. This gives diagnostics
//! only, and never a planned value.

use std::borrow::Cow;

use super::change::PoolChange;
use super::values::{Course, PlannedPool};
use super::{placement, rollback};
use crate::backend::{PoolReview, Role, RollbackRequest};
use crate::model::arguments::STOPPED;
use crate::model::{
    Catalogue, ClusterId, Findings, LiveCluster, LivePool, PoolSteps, Size, Tree, Version, Warning,
    counted, field, listed,
};
use crate::planner::{self, VersionRefusal, Violation};
use crate::provider::ledger::Deeds;
use crate::provider::status::Status;
use crate::provider::version_wording::VersionWording;
use crate::provider::versions::{self, VERSION_ARGUMENT};
use crate::provider::{power, support, tags, wording};

/// What this plan does to the control plane, as far as a pool's review is concerned.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trend {
    Rises,
    Stays,
    /// Another provider manages the cluster, and may be raising it in this same plan.
    Unseen,
}

/// A pool's cluster, as it will be when the pool is applied.
pub struct Host<'a> {
    pub id: &'a ClusterId,
    pub settings: Cow<'a, Tree>,
    /// `None` while the cluster is yet to be created.
    pub live: Option<&'a LiveCluster>,
    /// The best that is known of the control plane's version.
    pub control_plane: Option<Version>,
    pub trend: Trend,
    pub role: Role,
    /// The pool itself. `None` if it is to be created.
    pub current: Option<Cow<'a, LivePool>>,
    /// The names of the live pools that `current` stands for.
    pub members: Vec<String>,
    /// The settings of the cluster's other pools.
    pub others: Vec<&'a Tree>,
}

/// A pool as the plan will leave it, for its service to judge next.
pub struct PoolOutlook<'a> {
    host: Host<'a>,
    config: Tree,
    settings: Tree,
    changed: Vec<String>,
    hops: Vec<Version>,
    resumes: bool,
    /// The pin that it is to go back to.
    rollback: Option<Version>,
}

impl PoolOutlook<'_> {
    /// For a new pool whose predecessor has gone: the create will take its place, too.
    pub fn succeed(&mut self, deeds: &Deeds, pool: PoolChange<'_>) {
        if let Some(cluster) = self.host.live {
            placement::inherit(deeds, pool, cluster, &mut self.config);
            placement::inherit(deeds, pool, cluster, &mut self.settings);
        }
    }

    pub fn as_rollback(&self) -> Option<RollbackRequest<'_>> {
        Some(RollbackRequest {
            live: self.host.live?,
            cluster: &self.host.settings,
            control_plane: self.host.control_plane.as_ref(),
            pool: self.host.current.as_deref()?,
            pin: self.rollback.as_ref()?,
        })
    }

    pub fn as_review(&self) -> PoolReview<'_> {
        PoolReview {
            cluster_id: self.host.id,
            cluster: &self.host.settings,
            live: self.host.live,
            control_plane: self.host.control_plane.as_ref(),
            role: self.host.role,
            config: &self.config,
            settings: &self.settings,
            current: self.host.current.as_deref(),
            members: &self.host.members,
            changed: &self.changed,
            target: self.hops.last(),
            next: self.hops.first(),
            resumes: self.resumes,
            others: &self.host.others,
        }
    }
}

pub fn review<'a>(
    pool: PoolChange<'_>,
    planned: &PlannedPool,
    host: Host<'a>,
    catalogue: Option<&Catalogue>,
    findings: &mut Findings,
) -> PoolOutlook<'a> {
    let config = pool.clean_config();
    let (settings, changed) = match &host.current {
        Some(current) => {
            let live = &current.observed.settings;
            let (settings, changed) = pool.edit(&planned.state, live).over(pool.fields(), live);
            (
                settings.with(STOPPED, power::while_edited(&config, live)),
                changed,
            )
        }
        None => (tags::with_defaults(&config, &planned.state), Vec::new()),
    };
    let hops = check_version(pool, planned, &host, catalogue, findings);
    let rollback = check_rollback(pool, &host, findings);
    if let Some(current) = &host.current {
        rollback::refuse_pin_below_target(pool, current, findings);
        let subject = wording::pool(&planned.state);
        power::warn_of_stop(
            Warning::StopsPool,
            &subject,
            &config,
            &current.observed,
            findings,
        );
    }

    let is_written = host.current.is_none()
        || planned.course.may_move()
        || pool.renews_image()
        || !changed.is_empty()
        || Status::is_unfinished(pool.prior);
    if is_written {
        power::check_writable(&host.settings, host.live, findings);
    }

    let outlook = PoolOutlook {
        host,
        config,
        settings,
        changed,
        hops,
        resumes: Status::Upgrading.is_in(pool.prior),
        rollback,
    };
    warn_of_disruption(pool, &outlook, findings);
    outlook
}

/// The pin that the pool goes back to, unless that is too far behind its control plane.
fn check_rollback(
    pool: PoolChange<'_>,
    host: &Host<'_>,
    findings: &mut Findings,
) -> Option<Version> {
    let pin = rollback::pin_below(pool, host.current.as_deref()?)?;
    let policy = pool.skew_policy();

    if let Some(control_plane) = host.control_plane.clone()
        && let Some(violation) = planner::violation(&policy, &control_plane, &pin)
    {
        let words = VersionWording {
            subject: &wording::pool(pool.prior),
            policy,
            own_pools: &[],
        };
        let refusal = VersionRefusal::Skew {
            control_plane,
            pool: pin,
            violation,
        };
        words.refuse(&refusal, findings);
        return None;
    }
    Some(pin)
}

fn running(pool: PoolChange<'_>, host: &Host<'_>) -> Option<Version> {
    versions::running(pool.prior).or_else(|| host.current.as_ref()?.observed.version.clone())
}

/// The version that the pool will be created at or upgraded to, and the control plane's by then.
fn destination<'a>(
    pool: PoolChange<'_>,
    course: &'a Course,
    host: &'a Host<'_>,
) -> Option<(&'a Version, &'a Version)> {
    let control_plane = host.control_plane.as_ref()?;
    let wanted = match course.target() {
        Some(target) => target,
        None if pool.follows() && host.current.is_none() => control_plane,
        None => return None,
    };

    let moves = running(pool, host).is_none_or(|running| wanted.is_newer_than(&running));
    moves.then_some((wanted, control_plane))
}

/// Whether [`review`] has a use for the catalogue, which costs a request.
pub fn needs_catalogue(pool: PoolChange<'_>, planned: &PlannedPool, host: &Host<'_>) -> bool {
    let Some((wanted, control_plane)) = destination(pool, &planned.course, host) else {
        return false;
    };

    let starts_level =
        wanted.matches(control_plane) && !control_plane.is_alias() && running(pool, host).is_none();
    let policy = pool.skew_policy();
    !starts_level && planner::violation(&policy, control_plane, wanted).is_none()
}

/// Checks skew and the catalogue, and gives the versions that the pool will be sent, in order.
fn check_version(
    pool: PoolChange<'_>,
    planned: &PlannedPool,
    host: &Host<'_>,
    catalogue: Option<&Catalogue>,
    findings: &mut Findings,
) -> Vec<Version> {
    let policy = pool.skew_policy();
    let subject = wording::pool(if host.current.is_some() {
        &planned.state
    } else {
        pool.config
    });
    let words = VersionWording {
        subject: &subject,
        policy,
        own_pools: &[],
    };
    let running = running(pool, host);

    let Some((wanted, control_plane)) = destination(pool, &planned.course, host) else {
        if planned.course == Course::Stays
            && let Some(running) = running
        {
            check_standing_skew(&words, host, running, findings);
        }
        return Vec::new();
    };

    let resolved = planner::resolve_pool(&policy, catalogue, wanted, control_plane);
    let hops = resolved.and_then(|target| match &running {
        Some(from) => planner::pool_path(policy.pool_steps, catalogue, from, &target),
        None => Ok(vec![target]),
    });

    match &hops {
        Err(
            refusal @ VersionRefusal::Skew {
                violation: Violation::Newer,
                ..
            },
        ) if host.trend == Trend::Unseen => {
            let (_, detail) = words.words(refusal);
            let hint = "If another provider raises the cluster in this plan, set cluster_version \
                        to its version, so that the pool is judged against that. Otherwise the \
                        apply will fail.";
            findings.warning(
                VERSION_ARGUMENT,
                Warning::PoolTooNew,
                format!("{detail}\n\n{hint}"),
            );
        }
        // An alias of a control plane that is itself still an alias resolves at apply.
        Err(VersionRefusal::NeedsPatch { .. }) if wanted.matches(control_plane) => {}
        Err(VersionRefusal::NoPath { from, to, .. }) => {
            // The catalogue also lists what the control plane does not allow the pool.
            let listed = catalogue.and_then(|it| it.release(from));
            let mut reachable = listed.map(|it| it.upgrades.clone()).unwrap_or_default();
            reachable.retain(|it| !it.is_newer_than(control_plane));
            reachable.sort();
            reachable.dedup();
            let (from, to) = (from.clone(), to.clone());
            let refusal = VersionRefusal::NoPath {
                from,
                to,
                reachable,
            };
            words.refuse(&refusal, findings);
        }
        Err(refusal) => words.refuse(refusal, findings),
        Ok(hops) => {
            if let Some((from, to)) = running.as_ref().zip(hops.last())
                && !host.current.as_deref().is_some_and(LivePool::is_empty)
            {
                warn_of_skipped_minor(&words, from, to, findings);
            }

            // A new cluster has warned for all the pools that start at its version.
            let is_said = host.live.is_none() && wanted.matches(control_plane);
            if let Some(to) = hops.last().filter(|_| !is_said) {
                support::warn(&subject, policy.service, to, catalogue, findings);
            }
        }
    }
    hops.unwrap_or_default()
}

/// An error here would also block resizing and `destroy`, so it takes a plan that makes it worse.
fn check_standing_skew(
    words: &VersionWording<'_>,
    host: &Host<'_>,
    pool: Version,
    findings: &mut Findings,
) {
    let Some(control_plane) = host.control_plane.clone() else {
        return;
    };
    let Some(violation) = planner::violation(&words.policy, &control_plane, &pool) else {
        return;
    };

    let refusal = VersionRefusal::Skew {
        control_plane,
        pool,
        violation,
    };
    let warning = match violation {
        Violation::TooOld { .. } if host.trend == Trend::Rises => {
            return words.refuse(&refusal, findings);
        }
        Violation::TooOld { .. } => Warning::PoolTooOld,
        Violation::Newer => Warning::PoolTooNew,
        Violation::OlderMajor => Warning::PoolOnOlderMajor,
    };
    findings.warning(VERSION_ARGUMENT, warning, words.words(&refusal).1);
}

fn warn_of_skipped_minor(
    words: &VersionWording<'_>,
    from: &Version,
    to: &Version,
    findings: &mut Findings,
) {
    if words.policy.pool_steps == PoolSteps::DirectIfAccepted && to.minor().skips_from(from.minor())
    {
        let detail = format!(
            "{} goes from {from} to {to}. If {} does not let a pool skip a minor, kubepool takes \
             it one minor at a time, and each step rolls the nodes.",
            words.subject, words.policy.service
        );
        findings.warning(VERSION_ARGUMENT, Warning::PoolSkipsMinor, detail);
    }
}

fn warn_of_disruption(pool: PoolChange<'_>, outlook: &PoolOutlook<'_>, findings: &mut Findings) {
    let Some(current) = &outlook.host.current else {
        return;
    };
    let Some(count @ 1..) = current.node_count else {
        return;
    };
    let (name, live, settings) = (&current.name, &current.observed.settings, &outlook.settings);

    let mut causes = Vec::from_iter(outlook.hops.last().map(|to| format!("the upgrade to {to}")));
    for path in &outlook.changed {
        let field = field::find(pool.fields(), path);
        if field.is_some_and(|field| field.rolls_nodes(&live[path], &settings[path])) {
            causes.push(format!("the change of {path}"));
        }
    }
    if pool.renews_image() {
        causes.push("node_image_trigger, unless the pool has the newest image already".to_owned());
    }

    let size = Size::of(settings).nearest(count);
    if !causes.is_empty() && size > 0 {
        let detail = format!(
            "It rolls {} of pool {name:?}, because of {}. Each is drained and replaced.",
            wording::nodes(current),
            listed(causes)
        );
        findings.warning("", Warning::RollsPool, detail);
    }

    let is_size = |path: &String| path == "node_count" || path == "autoscaling";
    if size < count && outlook.changed.iter().any(is_size) {
        let mut detail = format!(
            "It drains and deletes {} of pool {name:?}, which goes from {count} to {size}.",
            counted(count - size, "node")
        );
        if !pool.backend.heeds_budgets() {
            detail += wording::BUDGETS_UNHEEDED;
        }
        findings.warning("", Warning::ShrinksPool, detail);
    }
}

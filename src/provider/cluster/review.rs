//! Judging a cluster's plan against the live service. This gives diagnostics only, and never a planned value.

use super::plan::{Subject, Values, refuse_deletion};
use super::{DEFAULT_POOL, default_pool};
use crate::backend::{ClusterReview, Op, Result, Role};
use crate::model::field::Change;
use crate::model::{
    Catalogue, ClusterId, Findings, LiveCluster, LivePool, Severity, Tree, Version, counted, listed,
};
use crate::planner::{self, Step};
use crate::provider::pool::naming;
use crate::provider::pool::plan::{ControlPlane, Planned, Pool, refuse_to_follow};
use crate::provider::pool::review::{self as pool_review, Surroundings};
use crate::provider::session::Connection;
use crate::provider::status::{self, VERSION};
use crate::provider::wording::{self, Refusals, VERSION_ARGUMENT};

pub struct Reviewer<'a> {
    pub subject: Subject<'a>,
    pub link: &'a Connection<'a>,
    pub op: &'a Op,
    pub id: &'a ClusterId,
    pub values: &'a Values,
}

impl Reviewer<'_> {
    fn refuse(&self, refusal: &planner::Refusal, own_pools: &[String], findings: &mut Findings) {
        let policy = self.subject.backend.skew_policy(&Tree::Null);
        Refusals {
            subject: &super::subject(self.subject.config),
            policy,
            own_pools,
        }
        .report(Severity::Error, refusal, findings);
    }

    /// Gives the version that the new cluster will probably run.
    pub async fn creation(&self, findings: &mut Findings) -> Result<Option<Version>> {
        let config = self.subject.clean_config();
        let catalogue = self.link.service.catalogue(self.op, &config, None).await?;
        let resolved = match &self.values.control_plane.version {
            Some(wanted) => planner::resolve(catalogue.as_ref(), wanted)
                .map_err(|it| self.refuse(&it, &[], findings))
                .ok(),
            None if config[VERSION_ARGUMENT].is_unknown() => None,
            None => catalogue
                .iter()
                .flat_map(Catalogue::offered)
                .rfind(|it| it.is_default)
                .map(|it| it.version.clone()),
        };
        let pool = self.subject.default_pool();
        let pin = pool.config[VERSION_ARGUMENT]
            .parsed::<Version>()
            .filter(|_| self.subject.backend.creates_default_pool());
        if let Some((pin, version)) = pin
            .zip(resolved.as_ref())
            .filter(|(pin, version)| !pin.matches(version))
        {
            let detail = format!(
                "{} creates the default pool with the cluster, at the control plane's version. That will be {version}, \
                 and the pool asks for {pin}. Leave the pool's version out, or make the two agree.",
                self.subject.backend.title()
            );
            findings.error(
                "default_node_pool.orchestrator_version",
                "The default pool must start at the cluster's version",
                detail,
            );
        } else if let Some(planned) = &self.values.default_pool {
            self.default_pool(
                pool,
                planned,
                (&config, None),
                resolved.clone(),
                None,
                findings,
            )
            .await?;
        }
        let config = config.with(DEFAULT_POOL, pool.clean_config());
        let hops = resolved.as_slice();
        let review = ClusterReview {
            id: self.id,
            config: &config,
            settings: &config,
            live: None,
            changed: &[],
            hops,
            is_written: false,
        };
        self.link
            .service
            .review_cluster(self.op, &review, findings)
            .await?;
        Ok(resolved)
    }

    /// Reports on a cluster that already has the new one's id. `in_state` says whether it is ours, and protected.
    pub fn existing(
        &self,
        existing: &LiveCluster,
        in_state: Option<bool>,
        findings: &mut Findings,
    ) {
        let config = self.subject.config;
        let import = wording::import_block("kubepool_cluster", existing.id.as_str());
        if in_state == Some(true) || config["deletion_protection"].is_true() {
            let why =
                "It already exists, and this plan would make it anew, as -replace and a taint do.";
            refuse_deletion(config, why, findings);
        }
        if in_state.is_some() {
            warn_of_deletion(
                "replaces",
                config,
                Some(existing),
                "It is tainted, or -replace names it.",
                findings,
            );
        } else {
            // Only a warning, because a tainted cluster is planned exactly like a new one.
            let detail = format!(
                "Unless this plan deletes it first, the apply will fail and leave it alone. To manage it, import it:\n\n{import}"
            );
            findings.warning(
                "name",
                format!("{} already exists", super::subject(config)),
                detail,
            );
        }
    }

    /// Gives the cluster's settings as they will be, and the version that it is upgraded to.
    pub async fn update(
        &self,
        live: &LiveCluster,
        changes: &[Change<'_>],
        rotation: Option<&[String]>,
        findings: &mut Findings,
    ) -> Result<(Tree, Option<Version>)> {
        let (subject, observed) = (&self.subject, &live.observed.settings);
        let (settings, changed) = subject
            .edit(&self.values.state, observed)
            .over(subject.backend.cluster_fields(), observed);
        for change in changes
            .iter()
            .filter(|change| subject.is_only_recorded(change, observed))
        {
            let detail = "The cluster was just taken over, and this cannot be read back, so it is only recorded. Any later change is sent.";
            findings.warning(
                &change.path,
                format!("{} is not sent", change.field.name),
                detail,
            );
        }
        let running = status::running(&live.observed, subject.prior.state[VERSION].parsed());
        let hops = self
            .hops(live, &settings, running.as_ref(), findings)
            .await?;
        let is_written =
            !changed.is_empty() || !hops.is_empty() || status::needs_repair(&subject.prior.state);
        if is_written {
            pool_review::check_running(live, findings);
        }
        let config = subject.clean_config();
        let review = ClusterReview {
            id: self.id,
            config: &config,
            settings: &settings,
            live: Some(live),
            changed: &changed,
            hops: &hops,
            is_written,
        };
        self.link
            .service
            .review_cluster(self.op, &review, findings)
            .await?;
        if let Some(planned) = &self.values.default_pool {
            let ControlPlane { version, moves } = &self.values.control_plane;
            let version = if *moves {
                hops.last().or(version.as_ref()).cloned()
            } else {
                running
            };
            self.existing_default_pool(planned, (&settings, live), version, rotation, findings)
                .await?;
        }
        Ok((settings, hops.last().cloned()))
    }

    /// Checks the upgrade against the catalogue and every live pool, and gives the control plane's hops.
    async fn hops(
        &self,
        live: &LiveCluster,
        settings: &Tree,
        from: Option<&Version>,
        findings: &mut Findings,
    ) -> Result<Vec<Version>> {
        let to = self
            .values
            .control_plane
            .version
            .as_ref()
            .filter(|_| self.values.control_plane.moves);
        let Some((from, to)) = from.zip(to).filter(|(from, to)| to.is_newer_than(from)) else {
            return Ok(Vec::new());
        };
        let catalogue = self
            .link
            .service
            .catalogue(self.op, settings, Some(live))
            .await?;
        let members = self.subject.members(live);
        let steps = self
            .subject
            .steps(catalogue.as_ref(), live, &members, (from, to));
        let steps = steps
            .map_err(|refusal| self.refuse(&refusal, &members, findings))
            .unwrap_or_default();
        if catalogue.is_some_and(|catalogue| catalogue.releases().is_empty()) {
            let detail = format!(
                "The service lists no versions here, so only the apply can tell whether it offers {to}."
            );
            findings.warning(VERSION_ARGUMENT, "The version could not be checked", detail);
        }
        let unsettled: Vec<_> = live
            .pools
            .iter()
            .filter(|it| !it.observed.version_is_settled || it.observed.version.is_none())
            .collect();
        if !unsettled.is_empty() {
            let names = listed(unsettled.iter().map(|pool| format!("{:?}", pool.name)));
            let detail = format!(
                "The nodes of {names} may run an older version than the service reports. Let those pools settle first."
            );
            findings.warning(VERSION_ARGUMENT, "Version skew is unverified", detail);
        }
        if steps.len() > 1 {
            let lines = steps.iter().enumerate().map(|(index, step)| match step {
                Step::ControlPlane(version) => {
                    format!("  {}. control plane to {version}", index + 1)
                }
                Step::Pool(name, version) => {
                    format!(
                        "  {}. pool {name:?} to {version}, which rolls its nodes",
                        index + 1
                    )
                }
            });
            let detail = format!(
                "From {from}:\n{}\n\nFollowing pools then catch up.",
                lines.collect::<Vec<_>>().join("\n")
            );
            findings.warning(
                VERSION_ARGUMENT,
                format!("The upgrade takes {} steps", steps.len()),
                detail,
            );
        }
        Ok(steps
            .into_iter()
            .filter_map(|step| {
                if let Step::ControlPlane(version) = step {
                    Some(version)
                } else {
                    None
                }
            })
            .collect())
    }

    async fn existing_default_pool(
        &self,
        planned: &Planned,
        (settings, live): (&Tree, &LiveCluster),
        control_plane: Option<Version>,
        rotation: Option<&[String]>,
        findings: &mut Findings,
    ) -> Result<()> {
        let pool = self.subject.default_pool();
        let members = self.subject.members(live);
        let name = pool.prior["name"]
            .or(&pool.config["name"])
            .str()
            .or(members.first().map(String::as_str))
            .unwrap_or_default();
        let wholes = default_pool::as_wholes(live, name, &members);
        let current = wholes.iter().min_by_key(|whole| &whole.observed.version);
        let mut inner = Findings::default();
        match (rotation, current) {
            (Some(causes), _) => {
                let rule =
                    default_pool::group_rule(pool.backend.name_rule(pool.config), members.len());
                naming::check(pool.backend, rule, pool.config, &mut inner);
                warn_of_rotation(pool, live, current, causes, &mut inner);
            }
            (None, Some(current)) if pool.prior.is_null() => {
                check_binding(pool, live, current, &mut inner)
            }
            _ => {}
        }
        findings.nest(DEFAULT_POOL, inner);
        if rotation.is_none() {
            return self
                .default_pool(
                    pool,
                    planned,
                    (settings, Some(live)),
                    control_plane,
                    current,
                    findings,
                )
                .await;
        }
        let new = pool.as_new();
        let mut planned = new.plan(&self.values.control_plane, &mut Findings::default());
        let running = current.and_then(|it| it.observed.version.clone());
        planned.target = planned.target.map(|target| {
            running
                .filter(|it| it.is_newer_than(&target))
                .unwrap_or(target)
        });
        self.default_pool(
            new,
            &planned,
            (settings, Some(live)),
            control_plane,
            None,
            findings,
        )
        .await
    }

    async fn default_pool(
        &self,
        pool: Pool<'_>,
        planned: &Planned,
        (cluster, live): (&Tree, Option<&LiveCluster>),
        control_plane: Option<Version>,
        current: Option<&LivePool>,
        findings: &mut Findings,
    ) -> Result<()> {
        let members = live
            .map(|live| self.subject.members(live))
            .unwrap_or_default();
        let others = live
            .iter()
            .flat_map(|live| &live.pools)
            .filter(|other| !members.contains(&other.name));
        let around = Surroundings {
            link: self.link,
            op: self.op,
            id: self.id,
            cluster,
            live,
            control_plane,
            // The cluster's own check has already named a default pool that would be stranded.
            control_plane_moves: false,
            may_be_raised_elsewhere: false,
            role: Role::Default,
            current,
            others: others.map(|other| &other.observed.settings).collect(),
        };
        let mut inner = Findings::default();
        let outcome = pool_review::review(pool, planned, &around, &mut inner).await;
        findings.nest(DEFAULT_POOL, inner);
        outcome
    }
}

/// Binding deletes nothing and rolls nothing by surprise.
fn check_binding(pool: Pool<'_>, live: &LiveCluster, current: &LivePool, findings: &mut Findings) {
    let versions = current
        .observed
        .version
        .as_ref()
        .zip(live.observed.version.as_ref());
    let lagging =
        versions.filter(|(running, control_plane)| control_plane.minor() > running.minor());
    if let Some((running, control_plane)) =
        lagging.filter(|_| pool.config[VERSION_ARGUMENT].is_null())
    {
        refuse_to_follow(
            &format!("Pool {:?}", current.name),
            running,
            &control_plane.minor().to_string(),
            findings,
        );
    }
    for path in pool.fixed_changes(&current.observed.settings) {
        let detail = format!(
            "Pool {:?} has {} there. This apply only binds to the pool. The plan after it will rotate the pool, unless \
             the two are made to agree.",
            current.name, current.observed.settings[&path]
        );
        findings.warning(
            &path,
            format!("The existing pool has another {path}"),
            detail,
        );
    }
}

fn warn_of_rotation(
    pool: Pool<'_>,
    live: &LiveCluster,
    current: Option<&LivePool>,
    causes: &[String],
    findings: &mut Findings,
) {
    let old = pool.prior["name"].text();
    let why = match causes {
        [] => "An earlier rotation did not finish.".to_owned(),
        _ => format!("Changing {} takes a new pool.", listed(causes)),
    };
    let how = match pool.config["name"] == old {
        true => {
            "A stand-in is made first, and the pool is then made again under its own name, so pods move twice."
        }
        false => "The new pool is ready before the old one is drained.",
    };
    let nodes = current.map_or_else(|| "its nodes".to_owned(), pool_review::nodes);
    findings.warning(
        "",
        format!("This plan rotates pool {old:?} and deletes {nodes}"),
        format!("{why} {how} The cluster stays."),
    );
    let taken = pool.config["name"]
        .str()
        .filter(|new| *new != old)
        .and_then(|new| live.pool(new));
    if let Some(taken) = taken.filter(|it| it.label(crate::model::labels::REPLACES).is_none()) {
        let detail = "A rotation never touches a pool that it did not make. Choose another name. To manage that pool \
                      as the default one instead, apply once without the block, and then add it with that name.";
        findings.error(
            "name",
            format!("Pool {:?} already exists", taken.name),
            detail,
        );
    }
}

pub fn warn_of_deletion(
    verb: &str,
    state: &Tree,
    live: Option<&LiveCluster>,
    why: &str,
    findings: &mut Findings,
) {
    let contents = live.map_or_else(
        || "all its pools".to_owned(),
        |live| {
            let nodes = counted(live.node_count(), "node");
            format!(
                "{nodes} in {}",
                counted(i64::try_from(live.pools.len()).unwrap_or(0), "pool")
            )
        },
    );
    let summary = format!(
        "This plan {verb} cluster {:?}, with {contents}",
        state["name"].text()
    );
    findings.warning(
        "",
        summary,
        format!("{why} Every pool goes with it, whoever manages it.").trim(),
    );
}

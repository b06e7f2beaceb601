//! Where typed refusals and errors get their words. Each message gives what was found, the rule, and the way out.

use tf_provider::{AttributePath, Diagnostics};

use crate::backend::Error;
use crate::model::field::Change;
use crate::model::{Findings, Severity, SkewPolicy, Version, listed};
use crate::planner::{Move, Refusal, Step, Violation};
use crate::plugin::diagnostic;

pub const VERSION_ARGUMENT: &str = "orchestrator_version";

pub fn attribute(path: &str) -> AttributePath {
    let names = path.split('.').filter(|name| !name.is_empty());
    names.fold(AttributePath::root(), |path, name| {
        path.attribute(name.to_owned())
    })
}

pub fn report(findings: Findings, diags: &mut Diagnostics) {
    for finding in findings {
        let diagnostic = diagnostic(finding.summary, finding.detail, attribute(&finding.path));
        match finding.severity {
            Severity::Error => diags.add_error(diagnostic),
            Severity::Warning => diags.add_warning(diagnostic),
        }
    }
}

/// Reports that `action`, such as `read the pool`, failed.
pub fn failure(action: &str, error: &Error, findings: &mut Findings) {
    let advice = match error {
        Error::TimedOut { .. } => {
            "\n\nThe service may still finish. To wait longer, raise the limit in `timeouts`."
        }
        Error::Unreachable { .. } => {
            "\n\nCheck the address, the proxy variables and SSL_CERT_FILE."
        }
        _ => "",
    };
    findings.error(
        "",
        format!("Could not {action}"),
        format!("{error}{advice}"),
    );
}

/// `subject` is such as `pool "batch"`.
pub fn unfinished_update(subject: &str, error: &Error, findings: &mut Findings) {
    let action = format!("update {subject}");
    match error {
        Error::Failed { .. } | Error::Interrupted { .. } => {
            let detail = format!(
                "{error}\n\nState shows what is there now. The next apply goes on from it."
            );
            findings.error("", format!("Could not {action}"), detail);
        }
        _ => failure(&action, error, findings),
    }
}

/// Reports a create that the service accepted and that did not finish. Only an error taints the resource.
pub fn unfinished_create(noun: &str, id: &str, error: &Error, findings: &mut Findings) {
    if let Error::Interrupted { .. } = error {
        let detail = format!(
            "{id} is in state, and the service goes on creating it. The next apply waits for it."
        );
        findings.warning(
            "",
            format!("Interrupted while the {noun} was being created"),
            detail,
        );
    } else {
        let detail = format!(
            "{error}\n\n{id} exists and is in state, marked as tainted, so the next apply replaces it. To keep it \
             instead, run `terraform untaint` (or `tofu untaint`) on it: the next apply then waits for it or retries it."
        );
        findings.error(
            "",
            format!("The {noun} was accepted but is not ready"),
            detail,
        );
    }
}

pub fn import_block(resource_type: &str, id: &str) -> String {
    format!("  import {{\n    to = {resource_type}.NAME\n    id = \"{id}\"\n  }}")
}

pub fn values_left_behind(changes: &[Change<'_>], service: &str, findings: &mut Findings) {
    for change in changes.iter().filter(|change| change.leaves_value_behind()) {
        let value = if change.from.entries().next().is_some() {
            "as it is".to_owned()
        } else {
            format!("at {}", change.from)
        };
        let detail = format!(
            "{} cannot be reset on {service}, so it stays {value} and is no longer managed. Set another value, or use \
             -replace to start afresh.",
            change.path
        );
        findings.warning(
            &change.path,
            format!("Removing {} does not reset it", change.field.name),
            detail,
        );
    }
}

fn quoting_hint(wanted: &Version) -> String {
    let hint = |meant| {
        format!(" If you wrote {meant} without quotes, it arrives as {wanted}: write \"{meant}\".")
    };
    wanted.unquoted_reading().map(hint).unwrap_or_default()
}

/// Reports a pin that lies below the running version. `subject` is such as `Pool "batch"`.
pub fn pin_below(
    movement: &Move,
    subject: &str,
    pin: &Version,
    running: &Version,
    findings: &mut Findings,
) {
    let write = if pin.minor() == running.minor() {
        format!("\"{running}\" or ")
    } else {
        String::new()
    };
    let advice = format!(
        "Write {VERSION_ARGUMENT} = {write}\"{}\".{}",
        running.minor(),
        quoting_hint(pin)
    );
    match movement {
        Move::Lowered => {
            let detail = format!(
                "{subject} runs {running} and cannot go down to {pin}: nothing is ever downgraded. {advice}"
            );
            findings.error(VERSION_ARGUMENT, "Cannot downgrade", detail);
        }
        Move::Overtaken => {
            let detail = format!(
                "{subject} already runs {running}. It is not downgraded to {pin}, and nothing is sent. {advice}"
            );
            findings.warning(
                VERSION_ARGUMENT,
                "The running version is newer than the configured one",
                detail,
            );
        }
        Move::Stay | Move::Upgrade(_) => {}
    }
}

/// Words the planner's refusals about one cluster or pool.
pub struct Refusals<'a> {
    /// Such as `Pool "batch"`.
    pub subject: &'a str,
    pub policy: SkewPolicy,
    /// The pools that the cluster's own apply moves.
    pub own_pools: &'a [String],
}

impl Refusals<'_> {
    pub fn report(&self, severity: Severity, refusal: &Refusal, findings: &mut Findings) {
        let (summary, detail) = self.words(refusal);
        findings.add(severity, VERSION_ARGUMENT, summary, detail);
    }

    /// For a refusal that only turns up at apply.
    pub fn error(&self, refusal: &Refusal) -> Error {
        let (summary, detail) = self.words(refusal);
        Error::Blocked(format!("{summary}. {detail}"))
    }

    pub fn words(&self, refusal: &Refusal) -> (String, String) {
        let (subject, service) = (self.subject, self.policy.service);
        let (summary, detail) = match refusal {
            Refusal::NotOffered { wanted, offered } => (
                "The version is not offered",
                format!(
                    "{subject} asks for {wanted}, which {service} does not offer here. It offers {}.{}",
                    listed(offered),
                    quoting_hint(wanted)
                ),
            ),
            Refusal::Withheld { wanted, reason } => (
                "The version is not available",
                format!("{subject} asks for {wanted}. {reason}"),
            ),
            Refusal::NeedsPatch { wanted } => (
                "A full version is needed",
                format!(
                    "{subject} asks for {wanted}, and {service} has no list of versions to pick a patch from. Write \
                     all three parts, such as \"{wanted}.1\".{}",
                    quoting_hint(wanted)
                ),
            ),
            Refusal::NoPath {
                from,
                to,
                reachable,
            } => {
                let onward = if reachable.is_empty() {
                    "Choose another version.".to_owned()
                } else {
                    format!("From there it offers {}.", listed(reachable))
                };
                (
                    "There is no upgrade path",
                    format!(
                        "{subject} runs {from}, and {service} has no way from there to {to}. {onward}"
                    ),
                )
            }
            Refusal::SeveralMinors { from, hops } => (
                "The upgrade skips a minor",
                format!(
                    "{subject} runs {from}, and {service} does not let it skip a minor. The way is {}. Upgrade to {} \
                     first, or set allow_multi_minor_upgrade = true to take every hop in one apply.",
                    route(from, hops),
                    hops.first().unwrap_or(from).minor()
                ),
            ),
            Refusal::NoHops { from, to } => (
                "The upgrade skips a minor",
                format!(
                    "{subject} runs {from} and cannot skip to {to}. {service} lists no versions to stop at on the way, \
                     so allow_multi_minor_upgrade cannot help. Upgrade one minor in each apply."
                ),
            ),
            Refusal::Skew {
                control_plane,
                pool,
                violation,
            } => return self.skew(control_plane, pool, *violation),
            Refusal::Strands {
                control_plane,
                allowed,
                pools,
                way_out,
            } => {
                let lines = pools.iter().map(|(name, version)| {
                    format!(
                        "  - pool {name:?} runs {version}, {} minors behind",
                        control_plane.minor().ahead_of(version.minor())
                    )
                });
                let detail = format!(
                    "{service} allows a pool at most {allowed} minors behind its control plane, which is upgraded \
                     before any pool. With the control plane at {control_plane}:\n{}\n\n{}",
                    lines.collect::<Vec<_>>().join("\n"),
                    self.applies(way_out)
                );
                let names = listed(pools.iter().map(|(name, _)| format!("{name:?}")));
                return (
                    format!(
                        "The upgrade would strand {} {names}",
                        if pools.len() == 1 { "pool" } else { "pools" }
                    ),
                    detail,
                );
            }
        };
        (summary.to_owned(), detail)
    }

    fn skew(
        &self,
        control_plane: &Version,
        pool: &Version,
        violation: Violation,
    ) -> (String, String) {
        let (subject, service, minor) = (self.subject, self.policy.service, control_plane.minor());
        let found =
            format!("{subject} would be at {pool} with its control plane at {control_plane}");
        match violation {
            Violation::Newer => (
                format!("{subject} is newer than its control plane"),
                format!(
                    "{found}, and on {service} a pool may never be newer than its control plane. Raise the cluster's \
                     version too, or write {VERSION_ARGUMENT} = \"{minor}\" for the pool."
                ),
            ),
            Violation::TooOld { allowed } => (
                format!("{subject} is too far behind its control plane"),
                format!(
                    "{found}, and {service} allows at most {allowed} minors between them. Write {VERSION_ARGUMENT} = \
                     \"{}.{}\" or newer for the pool, or leave it out to follow the control plane.{}",
                    minor.major,
                    minor.minor.saturating_sub(allowed),
                    quoting_hint(pool)
                ),
            ),
        }
    }

    /// Groups steps into applies. One apply can move the control plane and then any pool, but not the other way round.
    fn applies(&self, steps: &[Step]) -> String {
        let mut applies: Vec<(Option<&Version>, Vec<String>)> = vec![(None, Vec::new())];
        let mut is_closed = false;
        for step in steps {
            if is_closed && matches!(step, Step::ControlPlane(_)) {
                applies.push((None, Vec::new()));
                is_closed = false;
            }
            let Some((control_plane, pools)) = applies.last_mut() else {
                continue;
            };
            match step {
                Step::ControlPlane(version) => *control_plane = Some(version),
                Step::Pool(name, version) => {
                    is_closed |= !self.own_pools.contains(name);
                    pools.push(format!("pool {name:?} to {}", version.minor()));
                }
            }
        }
        if steps.is_empty() {
            return "Upgrade or remove those pools first, in an apply of its own.".to_owned();
        }
        let lines = applies
            .into_iter()
            .enumerate()
            .map(|(index, (control_plane, pools))| {
                let moves = control_plane
                    .map(|version| format!("the cluster to {}", version.minor()))
                    .into_iter()
                    .chain(pools);
                format!("  {}. Upgrade {}.", index + 1, listed(moves))
            });
        format!(
            "The shortest sequence of applies that works:\n{}",
            lines.collect::<Vec<_>>().join("\n")
        )
    }
}

pub fn route(from: &Version, hops: &[Version]) -> String {
    std::iter::once(from)
        .chain(hops)
        .map(Version::to_string)
        .collect::<Vec<_>>()
        .join(" -> ")
}

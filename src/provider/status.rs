//! The `status` and `current_orchestrator_version` attributes, which clusters and pools share.

use crate::model::field::Field;
use crate::model::{Findings, Health, Observed, Tree, Version};

pub const VERSION: &str = "current_orchestrator_version";

pub const READY: &str = "ready";
pub const CREATING: &str = "creating";
pub const FAILED: &str = "failed";
/// A default pool whose rotation stopped half way.
pub const ROTATING: &str = "rotating";
/// An apply that was to upgrade it stopped early. The versions alone may not show that, so only an apply clears it.
pub const UPGRADING: &str = "upgrading";

pub fn fields() -> [Field; 2] {
    let doc = "`ready`, `stopped`, `creating`, `failed` or `deleting`; or `upgrading` or `rotating` after an apply that \
               stopped half way. The service's own passing operations do not show.";
    [
        Field::text(VERSION, "The full version that is running.").computed(),
        Field::text("status", doc).computed(),
    ]
}

pub fn word(health: &Health) -> &'static str {
    match health {
        Health::Ready | Health::Busy(_) => READY,
        Health::Stopped => "stopped",
        Health::Creating => CREATING,
        Health::Deleting => "deleting",
        Health::Failed(_) => FAILED,
    }
}

/// Whether an apply has work to finish although no argument changed.
pub fn needs_repair(state: &Tree) -> bool {
    [CREATING, FAILED, ROTATING, UPGRADING].contains(&state["status"].text())
}

/// The state to start from after an update that failed.
pub fn after_failure(prior: &Tree, was_upgrade: bool) -> Tree {
    if was_upgrade && prior.is_set() && ![CREATING, ROTATING].contains(&prior["status"].text()) {
        prior.clone().with("status", UPGRADING)
    } else {
        prior.clone()
    }
}

/// The version that nodes really run: the reported one if that can be trusted, and otherwise the last that could.
pub fn running(observed: &Observed, prior: Option<Version>) -> Option<Version> {
    if observed.version_is_settled {
        observed.version.clone().or(prior)
    } else {
        prior.or(observed.version.clone())
    }
}

/// Brings both attributes of `state` up to date. `subject` is such as `Pool "batch"`.
pub fn refresh(state: &mut Tree, observed: &Observed, subject: &str, findings: &mut Findings) {
    let version = running(observed, state[VERSION].parsed());
    state.set(VERSION, version.as_ref());
    let is_kept = match observed.health {
        Health::Busy(_) => state["status"].is_set() && state["status"] != ROTATING,
        Health::Ready => state["status"] == UPGRADING,
        _ => false,
    };
    if !is_kept {
        state.set("status", word(&observed.health));
    }
    let condition = match &observed.health {
        Health::Failed(reason) => {
            findings.warning(
                "",
                format!("{subject} has failed"),
                format!("{reason}\n\nThe next apply tries again."),
            );
            "has failed".to_owned()
        }
        Health::Busy(doing) => format!("is busy ({doing})"),
        other => format!("is {}", word(other)),
    };
    match version {
        Some(version) if !observed.version_is_settled => {
            let detail = format!(
                "{subject} {condition}, and until that is over the service may report a version that is not running \
                 yet. This plan assumes {version}."
            );
            findings.warning("", "Version skew is unverified", detail);
        }
        None if observed.health != Health::Creating => {
            let detail = format!(
                "The service reports no readable version for {}.",
                subject.to_lowercase()
            );
            findings.warning("", "Version skew is unverified", detail);
        }
        _ => {}
    }
}

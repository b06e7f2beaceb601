//! OCM's errors.

use serde_json::json;

use super::ROOT;
use crate::sandbox::conditions::FaultKind;
use crate::sandbox::exchange::{Answer, Outcome};

/// Most refusals share one code, so only the reason tells them apart.
pub fn error(status: u16, reason: impl Into<String>) -> Answer {
    let body = json!({
        "kind": "Error",
        "id": status.to_string(),
        "href": format!("{ROOT}/errors/{status}"),
        "code": format!("CLUSTERS-MGMT-{status}"),
        "reason": reason.into(),
        "operation_id": uuid::Uuid::new_v4().to_string(),
    });
    Answer::new(status, body)
}

pub fn require(holds: bool, reason: impl Into<String>) -> Outcome<()> {
    if holds {
        Ok(())
    } else {
        Err(error(400, reason))
    }
}

pub fn fault(kind: FaultKind) -> Answer {
    match kind {
        FaultKind::Busy => error(409, "The resource is being changed by another request."),
        FaultKind::Throttled | FaultKind::ThrottledBare => error(429, "Too many requests."),
        FaultKind::Forbidden => error(403, "Forbidden access to resource."),
        FaultKind::NotFound => error(404, "The resource was not found."),
        _ => error(503, "The service is unavailable."),
    }
}

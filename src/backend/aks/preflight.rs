//! Asking ARM whether it would create a cluster.

use serde_json::{Value as Json, json};

use super::arm::{API_VERSION, Arm};
use super::id;
use crate::backend::http::{Method, Request};
use crate::backend::wire::{items_at, put};
use crate::backend::{Error, Op, Result};
use crate::model::ClusterId;

/// `body` is that of the PUT. Nothing is written.
pub async fn cluster(arm: &Arm, op: &Op, id: &ClusterId, mut body: Json) -> Result<()> {
    put(&mut body, "name", id.name());
    put(&mut body, "apiVersion", API_VERSION);
    let question = json!({
        "provider": "Microsoft.ContainerService",
        "type": "managedClusters",
        "scope": format!("/subscriptions/{}/resourceGroups/{}", id::subscription(id), id::group(id)),
        "location": body["location"],
        "resources": [body],
    });

    let path = ["providers", "Microsoft.Resources", "validateResources"];
    let url = arm.0.url(path, &[("api-version", "2022-06-01")]);
    let request = Request::new(Method::POST, url).json(&question).harmless();
    let reply = match arm.0.call(op, request).await {
        Err(Error::Refused(refusal)) if refusal.code != "ResourceValidationFailed" => {
            return Err(Error::NoVerdict(refusal.to_string()));
        }
        Err(Error::Refused(refusal)) if refusal.to_string().contains("QuotaExceeded") => {
            return Err(Error::NoVerdict(format!(
                "The quota still counts the old cluster: {refusal}"
            )));
        }
        other => other?.json()?,
    };

    // ARM skips in silence what it cannot judge.
    let mut judged = items_at(&reply, "properties.validatedResources")
        .iter()
        .filter_map(Json::as_str);
    if judged.any(|it| it.eq_ignore_ascii_case(id.as_str())) {
        Ok(())
    } else {
        Err(Error::NoVerdict(
            "ARM's preflight did not look at the cluster.".to_owned(),
        ))
    }
}

//! `validateResources`, which puts a body through the checks of its PUT and writes nothing.

use serde_json::{Value as Json, json};

use super::errors::{vetoed, wrapped};
use super::{ArmWorld, Cluster, body};
use crate::sandbox::exchange::{Answer, Call, Loose, Outcome};
use crate::sandbox::veto::Veto;

pub fn validate(arm: &ArmWorld, vetoes: &[Veto], call: &Call) -> Outcome {
    let request = call.object().unwrap_or_default();
    let is_whole = ["provider", "type", "scope"]
        .iter()
        .all(|key| request[key].is_string())
        && request["resources"].is_array();
    if !is_whole {
        let message = "The request needs a provider, a type, a scope and resources.";
        return Err(wrapped(400, "InvalidRequestContent", message));
    }

    let kind = format!("{}/{}", request["provider"].text(), request["type"].text());
    let mut validated = Vec::new();
    if kind.eq_ignore_ascii_case("Microsoft.ContainerService/managedClusters") {
        for resource in request["resources"].list() {
            let id = id_of(request["scope"].text(), &kind, resource)?;
            let mut put = resource.clone();
            put.unset("name");
            put.unset("apiVersion");
            put.fill(json!({ "location": request["location"] }));

            check(arm, vetoes, &id, &put).map_err(|refusal| failed(&id, &refusal))?;
            validated.push(id);
        }
    }

    let properties = json!({ "validatedResources": validated });
    Ok(Answer::new(200, json!({ "properties": properties })))
}

fn id_of(scope: &str, kind: &str, resource: &Json) -> Outcome<String> {
    let (name, lower) = (resource["name"].text(), scope.to_lowercase());
    let segments: Vec<_> = lower.split('/').collect();
    let is_group = matches!(segments[..], ["", "subscriptions", _, "resourcegroups", _]);

    if !is_group || name.is_empty() || name.contains('/') || !resource["apiVersion"].is_string() {
        let message = "A cluster needs a name, an apiVersion, and a resource group as its scope.";
        return Err(wrapped(400, "InvalidRequestContent", message));
    }
    Ok(format!("{scope}/providers/{kind}/{name}"))
}

fn check(arm: &ArmWorld, vetoes: &[Veto], id: &str, put: &Json) -> Outcome<()> {
    body::check(put)?;
    if let Some(old) = arm.clusters.get(&id.to_lowercase()) {
        return old.changed(&arm.versions, put).map(drop);
    }

    Cluster::new(&arm.versions, id, put)?;
    match Veto::find(vetoes, &put.to_string()) {
        Some(veto) if !veto.late => Err(vetoed(veto)),
        _ => Ok(()),
    }
}

/// The cause is the leaf of nested details.
fn failed(id: &str, refusal: &Answer) -> Answer {
    let cause = refusal.body.get("error").unwrap_or(&refusal.body);
    let message =
        format!("Preflight validation check for resource(s) for container service {id} failed.");

    let mut answer = wrapped(
        400,
        "ResourceValidationFailed",
        "Resource validation failed.",
    );
    answer.body["error"]["details"] = json!([{
        "code": cause["code"],
        "message": message,
        "details": [{ "code": cause["code"], "message": cause["message"] }],
    }]);
    answer
}

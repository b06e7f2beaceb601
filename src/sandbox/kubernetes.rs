//! Each cluster's Kubernetes API, as far as listing Nodes.

use base64::Engine;
use serde_json::{Value as Json, json};

use super::exchange::{Answer, Call, Loose, Outcome};
use super::identity::AKS_AUDIENCE;
use super::state::State;

fn status(code: u16, reason: &str) -> Answer {
    Answer::new(
        code,
        json!({ "kind": "Status", "apiVersion": "v1", "status": "Failure", "reason": reason, "message": reason, "code": code }),
    )
}

pub fn handle(state: &mut State, call: &Call) -> Outcome {
    let ["kubernetes", key, "api", "v1", "nodes"] = call.segments()[..] else {
        return Err(status(404, "NotFound"));
    };
    let key = String::from_utf8(
        base64::engine::general_purpose::URL_SAFE_NO_PAD
            .decode(key)
            .unwrap_or_default(),
    )
    .unwrap_or_default();
    if !state
        .tokens
        .audience(call)
        .is_some_and(|audience| audience == key || audience == AKS_AUDIENCE)
    {
        return Err(status(401, "Unauthorized"));
    }
    let pools = state
        .world
        .clusters()
        .find(|it| it.key() == key)
        .ok_or_else(|| status(404, "NotFound"))?
        .pools();
    let mut items = Vec::new();
    for pool in pools {
        let tamper = state
            .world
            .nodes
            .get(&format!("{key}/{}", pool.name))
            .cloned()
            .unwrap_or_default();
        let mut nodes: Vec<Json> = (0..pool.count + tamper.orphans).map(&pool.node).collect();
        for orphan in nodes
            .iter_mut()
            .rev()
            .take(usize::try_from(tamper.orphans).unwrap_or(0))
        {
            orphan["status"]["conditions"][1] =
                json!({ "type": "Ready", "status": "Unknown", "reason": "NodeStatusUnknown" });
        }
        if let Some(first) = nodes.first_mut() {
            tamper
                .labels
                .iter()
                .for_each(|key| first["metadata"]["labels"].unset(key));
            let taints = first["spec"]["taints"]
                .list()
                .iter()
                .filter(|it| !tamper.taints.iter().any(|key| it["key"] == **key));
            first["spec"]["taints"] = taints.cloned().collect();
            if let Some(version) = &tamper.kubelet {
                first["status"]["nodeInfo"]["kubeletVersion"] = format!("v{version}").into();
            }
        }
        items.extend(nodes);
    }
    let number = |name| {
        call.parameter(name)
            .and_then(|text| text.parse::<usize>().ok())
    };
    let (start, limit) = (
        number("continue").unwrap_or(0),
        number("limit").filter(|it| *it > 0).unwrap_or(usize::MAX),
    );
    let next = Some(start.saturating_add(limit))
        .filter(|next| *next < items.len())
        .map(|next| next.to_string());
    let page: Json = items.into_iter().skip(start).take(limit).collect();
    Ok(Answer::new(
        200,
        json!({ "kind": "NodeList", "apiVersion": "v1", "metadata": { "continue": next }, "items": page }),
    ))
}

//! From an object as it is and as it should be to what server-side apply is sent.

use serde_json::{Map, Value as Json, json};

use super::objects::REPLICAS_MANAGED_BY;
use crate::backend::wire::{items_at, put};

pub const MANAGER: &str = "kubepool";

/// The fields of `live` that our applies own, in Kubernetes' `f:` notation.
pub fn owned(live: &Json) -> &Json {
    let is_ours = |entry: &&Json| {
        entry["manager"] == MANAGER
            && entry["operation"] == "Apply"
            && entry["subresource"].is_null()
    };
    items_at(live, "metadata.managedFields")
        .iter()
        .find(is_ours)
        .map_or(&Json::Null, |entry| &entry["fieldsV1"])
}

/// What changes, with what we own already, since leaving that out would delete it. Others' fields
/// stay theirs.
pub fn manifest(live: &Json, after: &Json) -> Json {
    let mut manifest = extract(live, after, owned(live));
    for key in ["apiVersion", "kind"] {
        put(&mut manifest, key, after[key].clone());
    }

    // An apply would re-create an object that has gone, or overwrite one that has moved on. The
    // last two forbid it.
    for key in ["name", "namespace", "uid", "resourceVersion"] {
        put(
            &mut manifest,
            &format!("metadata.{key}"),
            after["metadata"][key].clone(),
        );
    }

    manifest
}

fn extract(live: &Json, after: &Json, owned: &Json) -> Json {
    let mut kept = Map::new();
    for (key, value) in after
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(_, value)| !value.is_null())
    {
        let owned = &owned[format!("f:{key}")];
        if *value == live[key] && owned.is_null() {
            continue;
        }

        // A reference may be atomic, and sending half of one would lose the rest.
        let is_whole = !value.is_object()
            || !live[key].is_object()
            || *owned == json!({})
            || value["kind"].is_string();
        let value = if is_whole {
            value.clone()
        } else {
            extract(&live[key], value, owned)
        };

        if is_whole || value != json!({}) {
            kept.insert(key.clone(), value);
        }
    }

    kept.into()
}

/// A merge patch that takes a MachinePool's size back from its cloud, if `after` does so.
///
/// An apply could not remove the annotation where CAPA owns it, and CAPA undoes any size that it
/// sees beside that annotation. So both change in one write.
pub fn takeback(live: &Json, after: &Json) -> Option<Json> {
    let follows_cloud = |it: &Json| !it["metadata"]["annotations"][REPLICAS_MANAGED_BY].is_null();
    (follows_cloud(live) && !follows_cloud(after)).then(|| {
        let metadata = json!({
            "annotations": { REPLICAS_MANAGED_BY: null },
            "resourceVersion": live["metadata"]["resourceVersion"],
        });
        let mut patch = json!({ "metadata": metadata });
        put(
            &mut patch,
            "spec.replicas",
            after["spec"]["replicas"].clone(),
        );
        patch
    })
}

/// A merge patch for what should go and is still in `applied`, because somebody else owns it.
pub fn leftovers(live: &Json, after: &Json, applied: &Json) -> Option<Json> {
    let entry = |(key, before): (&String, &Json)| match (&after[key], &applied[key]) {
        (_, Json::Null) => None,
        (Json::Null, _) => Some((key.clone(), Json::Null)),
        (wanted @ Json::Array(_), now)
            if wanted != before
                && now.as_array().map(Vec::len) > wanted.as_array().map(Vec::len) =>
        {
            Some((key.clone(), wanted.clone()))
        }
        (wanted, now) => Some((key.clone(), leftovers(before, wanted, now)?)),
    };
    Some(
        live.as_object()?
            .iter()
            .filter_map(entry)
            .collect::<Map<_, _>>(),
    )
    .filter(|patch| !patch.is_empty())
    .map(Json::Object)
}

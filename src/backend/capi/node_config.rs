//! How labels, taints and kubeadm's configuration reach the nodes of a MachineDeployment.
//!
//! Cluster API copies only a few label prefixes to running nodes. Every other label, and every
//! taint, is given to the kubelet when it joins, so changing one takes a new bootstrap template and
//! a rollout.

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};

use crate::backend::wire::{self, at, items_at, put, put_key, text_at};
use crate::model::field::document;
use crate::model::{Taint, Tree, labels};

const BOOTSTRAP_SPEC: &str = "bootstrap.spec.template.spec";
const KUBELET_ARGUMENTS: &str =
    "bootstrap.spec.template.spec.joinConfiguration.nodeRegistration.kubeletExtraArgs";
const JOIN_TAINTS: &str = "bootstrap.spec.template.spec.joinConfiguration.nodeRegistration.taints";
const NATIVE_TAINTS: &str = "owner.spec.template.spec.taints";
const MACHINE_LABELS: &str = "owner.spec.template.metadata.labels";
const ANNOTATIONS: &str = "owner.metadata.annotations";

/// What the user called the cloud provider's Secret, which we rename along with its template.
const SECRET_ALIAS: &str = "kubepool/azure-json";

pub fn is_propagated(key: &str) -> bool {
    key.starts_with("node-role.kubernetes.io/")
        || labels::is_under(key, "node-restriction.kubernetes.io")
        || labels::is_under(key, "node.cluster.x-k8s.io")
}

/// A rotation's mark is about the pool, and must come off without rolling it.
fn is_for_kubelet(key: &str) -> bool {
    !is_propagated(key) && key != labels::REPLACES
}

pub fn only_propagated_differ(from: &Tree, to: &Tree) -> bool {
    let for_kubelet = |all: &Tree| {
        all.string_map()
            .into_iter()
            .filter(|(key, _)| is_for_kubelet(key))
            .collect::<Vec<_>>()
    };
    to.is_wholly_known() && for_kubelet(from) == for_kubelet(to)
}

pub fn node_labels(arguments: &[Json]) -> Option<&Json> {
    arguments
        .iter()
        .find(|argument| argument["name"] == "node-labels")
}

pub fn read_labels(graph: &Json) -> Tree {
    let joined = node_labels(items_at(graph, KUBELET_ARGUMENTS))
        .and_then(|it| text_at(it, "value"))
        .unwrap_or_default();
    let mut all: BTreeMap<String, String> = Tree::from(at(graph, MACHINE_LABELS)).string_map();
    all.retain(|key, _| is_propagated(key));
    all.extend(
        joined
            .split(',')
            .filter_map(|pair| pair.split_once('='))
            .map(|(key, value)| (key.trim().to_owned(), value.trim().to_owned())),
    );

    all.extend(
        at(graph, ANNOTATIONS)[labels::REPLACES]
            .as_str()
            .map(|name| (labels::REPLACES.to_owned(), name.to_owned())),
    );
    all.into()
}

fn joined(labels: impl IntoIterator<Item = (String, String)>) -> Option<String> {
    // Valid keys and values have no commas or equals signs, so nothing here can add an argument of
    // its own.
    Some(
        labels
            .into_iter()
            .map(|(key, value)| format!("{key}={value}"))
            .collect::<Vec<_>>()
            .join(","),
    )
    .filter(|it| !it.is_empty())
}

pub fn write_labels(wanted: &Tree, graph: &mut Json) {
    let (before, wanted_map) = (read_labels(graph), wanted.string_map());
    for key in before
        .string_map()
        .keys()
        .chain(wanted_map.keys())
        .filter(|key| is_propagated(key))
    {
        put_key(graph, MACHINE_LABELS, key, wanted_map.get(key).cloned());
    }

    put_key(
        graph,
        ANNOTATIONS,
        labels::REPLACES,
        wanted_map.get(labels::REPLACES).cloned(),
    );

    if !only_propagated_differ(&before, wanted) {
        let mut arguments = items_at(graph, KUBELET_ARGUMENTS).to_vec();
        arguments.retain(|argument| argument["name"] != "node-labels");

        let value = joined(
            wanted_map
                .into_iter()
                .filter(|(key, _)| is_for_kubelet(key)),
        );
        arguments.extend(value.map(|value| json!({ "name": "node-labels", "value": value })));
        put(
            graph,
            KUBELET_ARGUMENTS,
            (!arguments.is_empty()).then_some(arguments),
        );
    }
}

pub fn read_taints(graph: &Json) -> Tree {
    let all = [JOIN_TAINTS, NATIVE_TAINTS]
        .map(|path| Taint::all_in(&(wire::TAINT_OBJECTS.decode)(at(graph, path))));
    Tree::list(
        all.into_iter()
            .flatten()
            .collect::<std::collections::BTreeSet<_>>(),
    )
}

/// Native taints need a feature gate, so none is added, but one that is there and still wanted
/// stays as it is.
pub fn write_taints(wanted: &Tree, graph: &mut Json) {
    let mut wanted = Taint::all_in(wanted);
    let mut native = items_at(graph, NATIVE_TAINTS).to_vec();
    native.retain(|item| {
        let before = wanted.len();
        wanted.retain(|taint| !Taint::all_in(&Tree::list([item])).contains(taint));
        wanted.len() < before
    });
    put(graph, NATIVE_TAINTS, (!native.is_empty()).then_some(native));
    put(
        graph,
        JOIN_TAINTS,
        (!wanted.is_empty()).then(|| (wire::TAINT_OBJECTS.encode)(&wanted.into())),
    );
}

/// The autoscaler does not read bootstrap configuration, and needs these to scale a pool up from
/// zero.
pub fn advertise(graph: &mut Json, autoscaling: &Tree) {
    let labels = joined(
        read_labels(graph)
            .string_map()
            .into_iter()
            .filter(|(key, _)| key != labels::REPLACES),
    );

    let taints: Vec<_> = Taint::all_in(&read_taints(graph))
        .iter()
        .map(|it| format!("{}={}:{}", it.key, it.value, it.effect))
        .collect();
    for (name, value) in [
        ("labels", labels),
        ("taints", (!taints.is_empty()).then(|| taints.join(","))),
    ] {
        put_key(
            graph,
            ANNOTATIONS,
            &format!("capacity.cluster-autoscaler.kubernetes.io/{name}"),
            if autoscaling.is_set() { value } else { None },
        );
    }
}

pub fn spec_path(graph: &Json) -> &'static str {
    if graph["cluster"].is_null() {
        BOOTSTRAP_SPEC
    } else {
        "owner.spec.kubeadmConfigSpec"
    }
}

fn secret_names(spec: &mut Json) -> impl Iterator<Item = &mut Json> {
    let files = spec
        .get_mut("files")
        .and_then(Json::as_array_mut)
        .into_iter()
        .flatten();
    files.filter_map(|file| file.pointer_mut("/contentFrom/secret/name"))
}

fn template_secret(graph: &Json) -> String {
    format!(
        "{}-azure-json",
        text_at(graph, "infra.metadata.name").unwrap_or_default()
    )
}

pub fn read_spec(graph: &Json) -> Tree {
    let (mut spec, own) = (at(graph, spec_path(graph)).clone(), template_secret(graph));
    if let Some(alias) = at(graph, ANNOTATIONS)[SECRET_ALIAS].as_str() {
        for name in secret_names(&mut spec).filter(|name| **name == own) {
            *name = alias.into();
        }
    }
    spec.is_object().then(|| spec.to_string()).into()
}

pub fn write_spec(patch: &Tree, graph: &mut Json) {
    let (path, labels) = (
        spec_path(graph),
        node_labels(items_at(graph, KUBELET_ARGUMENTS)).cloned(),
    );
    let mut spec = at(graph, path).clone();
    json_patch::merge(&mut spec, &document::of(patch));
    put(graph, path, spec);

    // A merge patch replaces a list whole, and the pool's labels are in this one.
    let arguments = items_at(graph, KUBELET_ARGUMENTS);
    if let Some(labels) = labels
        && node_labels(arguments).is_none()
    {
        put(
            graph,
            KUBELET_ARGUMENTS,
            arguments.iter().cloned().chain([labels]).collect::<Json>(),
        );
    }
}

/// CAPZ makes a Secret for each machine template, under the template's name, and deletes it with
/// the template. So files that name any such Secret are pointed at the current template's.
/// `previous` is the one it had before.
pub fn follow_template_secret(graph: &mut Json, cluster: &str, previous: &Json) {
    let (path, own, old) = (
        spec_path(graph),
        template_secret(graph),
        template_secret(previous),
    );
    let mut spec = at(graph, path).clone();

    let mut alias = None;
    for name in secret_names(&mut spec) {
        let text = name.as_str().unwrap_or_default().to_owned();
        if text.ends_with("-azure-json") && text != format!("{cluster}-azure-json") {
            if text != old || at(previous, ANNOTATIONS)[SECRET_ALIAS].is_null() {
                alias = Some(text);
            }
            *name = own.as_str().into();
        }
    }

    put(graph, path, spec);
    if let Some(alias) = alias
        && alias != own
    {
        put_key(graph, ANNOTATIONS, SECRET_ALIAS, alias);
    }
}

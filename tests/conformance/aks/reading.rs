//! The back end reads what AKS really answered.

use std::collections::BTreeMap;

use kubepool::backend::aks::Aks;
use kubepool::backend::aks::decode::{self, OperationState};
use kubepool::backend::http::Reply;
use kubepool::backend::{Backend, Error, Refusal};
use kubepool::model::{Health, LivePool, Observed, Taint, Tree, Version};
use serde_json::{Value as Json, json};

use super::{exchanges, list, recordings, route, text};
use crate::reference_json;

const POOL: &[(&str, &str)] = &[
    ("machine_type", "/vmSize"),
    ("disk_size_gb", "/osDiskSizeGB"),
    ("labels", "/nodeLabels"),
    ("tags", "/tags"),
    ("zones", "/availabilityZones"),
    ("autoscaling.min_count", "/minCount"),
    ("autoscaling.max_count", "/maxCount"),
    ("upgrade_settings.max_surge", "/upgradeSettings/maxSurge"),
    (
        "upgrade_settings.max_unavailable",
        "/upgradeSettings/maxUnavailable",
    ),
    ("aks.mode", "/mode"),
    ("aks.os_type", "/osType"),
    ("aks.os_sku", "/osSKU"),
    ("aks.os_disk_type", "/osDiskType"),
    ("aks.kubelet_disk_type", "/kubeletDiskType"),
    ("aks.max_pods", "/maxPods"),
    ("aks.fips_enabled", "/enableFIPS"),
    ("aks.node_public_ip_enabled", "/enableNodePublicIP"),
    ("aks.scale_down_mode", "/scaleDownMode"),
    ("aks.workload_runtime", "/workloadRuntime"),
];

const CLUSTER: &[(&str, &str)] = &[
    ("name", "/name"),
    ("tags", "/tags"),
    ("orchestrator_version", "/properties/kubernetesVersion"),
    ("aks.location", "/location"),
    ("aks.sku_tier", "/sku/tier"),
    ("aks.identity.type", "/identity/type"),
    ("aks.principal_id", "/identity/principalId"),
    ("aks.dns_prefix", "/properties/dnsPrefix"),
    ("aks.fqdn", "/properties/fqdn"),
    ("aks.support_plan", "/properties/supportPlan"),
    ("aks.node_resource_group", "/properties/nodeResourceGroup"),
    (
        "aks.role_based_access_control_enabled",
        "/properties/enableRBAC",
    ),
    (
        "aks.oidc_issuer_enabled",
        "/properties/oidcIssuerProfile/enabled",
    ),
    (
        "aks.node_os_upgrade_channel",
        "/properties/autoUpgradeProfile/nodeOSUpgradeChannel",
    ),
    (
        "aks.linux_profile.admin_username",
        "/properties/linuxProfile/adminUsername",
    ),
    (
        "aks.linux_profile.ssh_key.key_data",
        "/properties/linuxProfile/ssh/publicKeys/0/keyData",
    ),
    (
        "aks.kubelet_object_id",
        "/properties/identityProfile/kubeletidentity/objectId",
    ),
    (
        "aks.network_profile.network_plugin",
        "/properties/networkProfile/networkPlugin",
    ),
    (
        "aks.network_profile.pod_cidr",
        "/properties/networkProfile/podCidr",
    ),
    (
        "aks.network_profile.service_cidr",
        "/properties/networkProfile/serviceCidr",
    ),
    (
        "aks.network_profile.outbound_type",
        "/properties/networkProfile/outboundType",
    ),
    (
        "aks.auto_scaler_profile.scan_interval",
        "/properties/autoScalerProfile/scan-interval",
    ),
];

fn check_settings(table: &[(&str, &str)], settings: &Tree, body: &Json) {
    for (path, pointer) in table {
        if let Some(value) = body
            .pointer(pointer)
            .filter(|value| !value.is_null() && **value != "")
        {
            assert_eq!(&settings[path].to_json(), value, "{path} of {body}");
        }
    }
}

fn check_state(observed: &Observed, properties: &Json, version: &str) {
    let state = text(&properties["provisioningState"]);
    match (state, text(&properties["powerState"]["code"])) {
        ("Succeeded", "Stopped") => assert_eq!(observed.health, Health::Stopped),
        ("Succeeded", _) => assert_eq!(observed.health, Health::Ready),
        ("Creating", _) => assert_eq!(observed.health, Health::Creating),
        ("Deleting", _) => assert_eq!(observed.health, Health::Deleting),
        ("Canceled", _) => assert!(matches!(observed.health, Health::Failed(_))),
        _ => assert_eq!(observed.health, Health::Busy(state.to_owned())),
    }
    assert_eq!(
        observed.version.as_ref().unwrap().to_string(),
        text(&properties[version])
    );
    assert_eq!(observed.version_is_settled, state == "Succeeded");
}

fn check_pool(pool: &LivePool, properties: &Json) {
    let settings = &pool.observed.settings;
    check_state(&pool.observed, properties, "currentOrchestratorVersion");
    check_settings(POOL, settings, properties);
    assert_eq!(pool.node_count, properties["count"].as_i64());
    assert_eq!(
        settings["spot"].is_set(),
        properties["scaleSetPriority"] == "Spot"
    );
    assert_eq!(
        settings["autoscaling"].is_set(),
        properties["enableAutoScaling"] == true
    );
    if pool.observed.health == Health::Ready && settings["autoscaling"].is_null() {
        assert_eq!(settings["node_count"].int(), pool.node_count);
    }
    let taints = Taint::all_in(&settings["taints"]);
    let mut taints: Vec<_> = taints
        .iter()
        .map(|it| format!("{}={}:{}", it.key, it.value, it.effect))
        .collect();
    let mut recorded: Vec<_> = list(&properties["nodeTaints"]).iter().map(text).collect();
    taints.sort();
    recorded.sort();
    assert_eq!(taints, recorded);
}

fn check_cluster(body: &Json) {
    let (id, _) = Aks.parse_id(text(&body["id"])).unwrap();
    let (cluster, properties) = (decode::cluster(&id, body).unwrap(), &body["properties"]);
    check_state(&cluster.observed, properties, "currentKubernetesVersion");
    check_settings(CLUSTER, &cluster.observed.settings, body);
    assert!(
        cluster.observed.settings["aks.service_principal"].is_null() || body["identity"].is_null()
    );
    assert_eq!(
        cluster.endpoint.clone().unwrap(),
        format!("https://{}:443", text(&properties["fqdn"]))
    );
    assert_eq!(
        cluster.pools.len(),
        list(&properties["agentPoolProfiles"]).len()
    );
    for profile in list(&properties["agentPoolProfiles"]) {
        check_pool(cluster.pool(text(&profile["name"])).unwrap(), profile);
    }
}

fn check_operation(body: &Json) {
    match (text(&body["status"]), decode::progress(body).unwrap()) {
        ("Succeeded", OperationState::Ended(Ok(()))) => {}
        ("Failed" | "Canceled", OperationState::Ended(Err(Error::Failed { code, message }))) => {
            assert_eq!(
                (code.as_str(), message.as_str()),
                (
                    text(&body["error"]["code"]),
                    text(&body["error"]["message"])
                )
            );
        }
        (status, OperationState::Running(reported)) => {
            assert!(status == reported && !["Succeeded", "Failed", "Canceled"].contains(&status))
        }
        _ => panic!("misread: {body}"),
    }
}

fn check_versions(body: &Json) {
    let catalogue = decode::catalogue(list(&body["values"]), decode::Support::LongTerm);
    let patches: Vec<_> = list(&body["values"])
        .iter()
        .flat_map(|it| it["patchVersions"].as_object().unwrap())
        .collect();
    assert_eq!(catalogue.releases().len(), patches.len());
    for (version, details) in patches {
        let upgrades = &catalogue
            .release(&version.parse().unwrap())
            .unwrap()
            .upgrades;
        assert_eq!(
            upgrades.iter().map(Version::to_string).collect::<Json>(),
            json!(list(&details["upgrades"]))
        );
    }
}

fn check_upgrades(body: &Json) {
    let listed = list(&body["properties"]["controlPlaneProfile"]["upgrades"]);
    let read: Vec<_> = decode::upgrades(body)
        .iter()
        .map(Version::to_string)
        .collect();
    assert!(!read.is_empty());
    assert_eq!(
        read,
        listed
            .iter()
            .map(|it| text(&it["kubernetesVersion"]))
            .collect::<Vec<_>>()
    );
}

fn refusal(status: u64, body: &Json) -> Refusal {
    decode::refusal(&Reply {
        status: status as u16,
        headers: Default::default(),
        body: body.to_string().into(),
    })
}

fn check_refusal(status: u64, body: &Json) {
    let (refusal, error) = (refusal(status, body), body.get("error").unwrap_or(body));
    assert!(
        !refusal.code.is_empty() && refusal.code == text(&error["code"]),
        "{body}"
    );
    assert!(
        !refusal.message.is_empty() && refusal.message.starts_with(text(&error["message"])),
        "{body}"
    );
    assert_eq!(
        (decode::is_not_found(&refusal), decode::is_busy(&refusal)),
        (status == 404, false),
        "{body}"
    );
}

#[test]
fn every_recorded_response_is_read_to_its_values() {
    let recorded = recordings()
        .into_iter()
        .flat_map(|(_, exchanges)| exchanges);
    let mut seen = BTreeMap::<_, usize>::new();
    for exchange in recorded
        .chain(exchanges("errors-recorded"))
        .chain(exchanges("kubernetes-versions"))
    {
        let (status, body) = (
            exchange["status"].as_u64().unwrap(),
            &exchange["response_body"],
        );
        let route = route(text(&exchange["url"]));
        let items = body.get("value").map_or(std::slice::from_ref(body), list);
        let (kind, check): (_, &dyn Fn(&Json)) =
            match route.iter().map(String::as_str).collect::<Vec<_>>()[..] {
                _ if status >= 400 => ("error", &|body| check_refusal(status, body)),
                _ if !body.is_object() => continue,
                ["locations", _, "operations", _] => ("operation", &check_operation),
                ["locations", _, "kubernetesversions"] => ("versions", &check_versions),
                ["managedclusters"] | ["managedclusters", _] => ("cluster", &check_cluster),
                [_, _, "agentpools"]
                | [_, _, "agentpools", _]
                | [_, _, "agentpools", _, "abort"] => ("pool", &|pool| {
                    check_pool(
                        &decode::pool(text(&pool["name"]), &pool["properties"]),
                        &pool["properties"],
                    );
                }),
                [_, _, "upgradeprofiles", _] => ("upgrades", &check_upgrades),
                // `decode` has no reader for these.
                [.., "upgradeprofiles", "default"] | [.., "machines"] | [.., "machines", _] => {
                    continue;
                }
                [
                    ..,
                    "listclusterusercredential" | "listclusteradmincredential",
                ] => continue,
                _ => panic!("nothing reads {route:?}"),
            };
        items.iter().for_each(check);
        *seen.entry(kind).or_default() += items.len();
    }
    for (kind, least) in [
        ("cluster", 80),
        ("pool", 100),
        ("operation", 150),
        ("error", 40),
        ("versions", 5),
        ("upgrades", 1),
    ] {
        assert!(seen[kind] >= least, "{seen:?}");
    }
}

#[test]
fn a_spot_price_is_exact_and_a_stopped_pools_count_is_not_taken_for_its_size() {
    let settings = |file: &str, index: usize| {
        decode::pool("it", &exchanges(file)[index]["response_body"]["properties"])
            .observed
            .settings
    };
    let spot = settings("recordings/pool-spot-create", 9)["spot"].to_json();
    assert_eq!(
        spot,
        json!({ "max_price": "88.88888", "eviction_policy": "Delete" })
    );
    for index in [12, 15, 18] {
        assert!(settings("recordings/pool-stop-start", index)["node_count"].is_unknown());
    }
}

#[test]
fn long_term_versions_are_withheld_from_other_clusters() {
    let body = exchanges("kubernetes-versions")[0]["response_body"].take();
    for (support, oldest) in [
        (decode::Support::Community, "1.31"),
        (decode::Support::LongTerm, "1.28"),
    ] {
        let catalogue = decode::catalogue(list(&body["values"]), support);
        assert_eq!(
            catalogue
                .offered()
                .next()
                .unwrap()
                .version
                .minor()
                .to_string(),
            oldest
        );
        assert_eq!(
            catalogue
                .release(&"1.30".parse().unwrap())
                .unwrap()
                .version
                .to_string(),
            "1.30.100"
        );
        assert_eq!(
            catalogue
                .offered()
                .rfind(|it| it.is_default)
                .unwrap()
                .version
                .to_string(),
            "1.32.7"
        );
    }
}

#[test]
fn of_the_reported_errors_only_conflicts_are_waited_out() {
    let reported = reference_json("aks/errors-reported.json");
    let mut conflicts = 0;
    for error in list(&reported) {
        let is_conflict = ["write during", "writes race"]
            .iter()
            .any(|words| text(&error["case"]).contains(words));
        let body = json!({ "code": error["code"], "message": error["message"] });
        let refusal = refusal(error["http_status"].as_u64().unwrap_or(400), &body);
        assert_eq!(
            (decode::is_busy(&refusal), decode::is_not_found(&refusal)),
            (is_conflict, false),
            "{error}"
        );
        assert_eq!(refusal.message, text(&error["message"]));
        conflicts += usize::from(is_conflict);
    }
    assert_eq!(conflicts, 5);
}

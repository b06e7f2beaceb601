//! What a PUT makes of a cluster.

use serde_json::{Value as Json, json};

use super::Cluster;
use super::errors::{flat, immutable, invalid};
use super::versions::{self, Versions};
use crate::sandbox::exchange::{Loose, Outcome};
use crate::sandbox::identity::{CLIENT, TENANT};

const FIXED: &[&str] = &[
    "/location",
    "/properties/dnsPrefix",
    "/properties/fqdnSubdomain",
    "/properties/nodeResourceGroup",
    "/properties/enableRBAC",
    "/properties/diskEncryptionSetID",
    "/properties/apiServerAccessProfile/enablePrivateCluster",
    "/properties/networkProfile/serviceCidr",
    "/properties/networkProfile/dnsServiceIP",
    "/properties/linuxProfile/adminUsername",
];

const READ_ONLY: &[&str] = &[
    "provisioningState",
    "powerState",
    "currentKubernetesVersion",
    "fqdn",
    "maxAgentPools",
    "resourceUID",
    "agentPoolProfiles",
];

impl Cluster {
    /// `id` is in the caller's spelling.
    pub(super) fn new(versions: &Versions, id: &str, request: &Json) -> Outcome<Self> {
        let parts: Vec<&str> = id.split('/').collect();
        let (subscription, group, name) = (parts[2], parts[4], parts[8]);
        let mut body = tidy(request);
        let (location, asked) = (body["location"].text().to_owned(), &request["properties"]);
        let prefix = asked["dnsPrefix"]
            .as_str()
            .or(asked["fqdnSubdomain"].as_str())
            .unwrap_or_default();
        let is_word = |text: &str, inner: &str, longest| {
            let is_edge = |c: char| c.is_ascii_alphanumeric();
            text.len() <= longest
                && text.starts_with(is_edge)
                && text.ends_with(is_edge)
                && text.chars().all(|c| is_edge(c) || inner.contains(c))
        };

        for (holds, target) in [
            (is_word(name, "-_", 63), "name"),
            (is_word(prefix, "-", 54), "dnsPrefix"),
            (!location.is_empty(), "location"),
        ] {
            if !holds {
                return Err(invalid(target, "It is missing or breaks the naming rules."));
            }
        }

        if body["identity"]["type"].is_null()
            && asked["servicePrincipalProfile"]["secret"].is_null()
        {
            return Err(invalid(
                "servicePrincipalProfile",
                "A cluster needs an identity or a service principal with its secret.",
            ));
        }

        // The answer spells `resourcegroups` in lower case, whatever the request did.
        let own_id = format!(
            "/subscriptions/{subscription}/resourcegroups/{group}/providers\
             /Microsoft.ContainerService/managedClusters/{name}"
        );
        body["id"] = own_id.into();
        body["name"] = name.into();
        body["type"] = "Microsoft.ContainerService/ManagedClusters".into();
        body.fill(json!({ "sku": { "name": "Base", "tier": "Free" }, "kind": "Base" }));

        let properties = &mut body["properties"];
        let host = if asked["apiServerAccessProfile"]["enablePrivateCluster"] == true {
            "privateFQDN"
        } else {
            "fqdn"
        };
        properties.fill(json!({
            "kubernetesVersion": versions.default_alias(),
            "powerState": { "code": "Running" },
            "enableRBAC": true,
            "maxAgentPools": 100,
            host: format!("{prefix}-5andb0x.hcp.{location}.azmk8s.invalid"),
            "nodeResourceGroup": format!("MC_{group}_{name}_{location}"),
            "supportPlan": "KubernetesOfficial",
            "servicePrincipalProfile": { "clientId": "msi" },
            "securityProfile": {},
            "oidcIssuerProfile": { "enabled": false },
            "storageProfile": {
                "diskCSIDriver": { "enabled": true },
                "fileCSIDriver": { "enabled": true },
                "snapshotController": { "enabled": true },
            },
        }));

        if properties["networkProfile"]["networkPlugin"]
            .text()
            .is_empty()
        {
            properties["networkProfile"].fill(json!({ "networkPluginMode": "overlay" }));
        }

        let has_lts = properties["supportPlan"] == "AKSLongTermSupport";
        if has_lts {
            properties["autoUpgradeProfile"].fill(json!({ "upgradeChannel": "patch" }));
        }

        let running = versions.choose(
            properties["kubernetesVersion"].text(),
            has_lts,
            "K8sVersionNotSupported",
        )?;
        properties["currentKubernetesVersion"] = running.clone().into();

        let mut cluster = Self {
            body,
            running,
            ..Self::default()
        };
        cluster.renew_uid();
        cluster.complete()?;
        cluster.add_first_pools(versions, asked["agentPoolProfiles"].list())?;
        Ok(cluster)
    }

    fn add_first_pools(&mut self, versions: &Versions, profiles: &[Json]) -> Outcome<()> {
        for profile in profiles {
            let (pool, _) = self.pool_after(versions, profile["name"].text(), profile)?;
            if pool.running != self.running {
                return Err(flat(
                    400,
                    "NodePoolMcVersionIncompatible",
                    "Pools given at creation must have the control plane's version.",
                ));
            }
            self.pools.insert(profile["name"].text().to_owned(), pool);
        }

        if !self
            .pools
            .values()
            .any(|pool| pool.properties["mode"] == "System")
        {
            return Err(flat(
                400,
                "MustDefineAtLeastOneSystemPool",
                "Must define at least one system pool.",
            ));
        }
        Ok(())
    }

    /// The recordings have 24 hexadecimal digits.
    pub(super) fn renew_uid(&mut self) {
        let uid = format!("{:024x}", fastrand::u128(..1 << 96));
        self.body["properties"]["resourceUID"] = uid.into();
    }

    /// The cluster that the request makes of this one, and the provisioning state on the way there.
    pub(super) fn changed(
        &self,
        versions: &Versions,
        request: &Json,
    ) -> Outcome<(Self, &'static str)> {
        let mut body = tidy(request);
        let is_changed = |pointer: &&&str| {
            body.pointer(pointer)
                .is_some_and(|new| *new != *self.body.pointer(pointer).unwrap_or(&json!(false)))
        };
        if let Some(pointer) = FIXED.iter().find(is_changed) {
            return Err(immutable(&pointer[1..].replace('/', ".")));
        }

        if self.body["properties"]["oidcIssuerProfile"]["enabled"] == true
            && body["properties"]["oidcIssuerProfile"]["enabled"] == false
        {
            return Err(flat(
                400,
                "OIDCIssuerFeatureCannotBeDisabled",
                "The OIDC issuer cannot be disabled.",
            ));
        }

        for key in ["id", "name", "type"] {
            body.unset(key);
        }

        body["properties"].fill(self.body["properties"].clone());
        body["properties"]["networkProfile"]
            .fill(self.body["properties"]["networkProfile"].clone());
        let mut kept = self.body.clone();
        kept.unset("tags");
        body.fill(kept);

        let mut cluster = Self {
            body,
            ..self.clone()
        };
        cluster.complete()?;

        let (asked, current) = (
            cluster.body["properties"]["kubernetesVersion"]
                .text()
                .to_owned(),
            self.current_version(),
        );
        let is_upgrade = !versions::is_same(&asked, current);
        if is_upgrade {
            let target = versions.choose(&asked, cluster.has_lts(), "K8sVersionNotSupported")?;
            if !versions.upgrades(current).contains(&&target) {
                return Err(flat(
                    400,
                    "OperationNotAllowed",
                    format!("Upgrading Kubernetes version {current} to {target} is not allowed."),
                ));
            }
            cluster.body["properties"]["currentKubernetesVersion"] = target.into();
        }

        cluster.take_profiles(versions, request["properties"]["agentPoolProfiles"].list())?;
        if is_upgrade {
            cluster.check_pools_follow()?;
        }

        let state = if cluster.current_version() == cluster.running {
            "Updating"
        } else {
            "Upgrading"
        };
        Ok((cluster, state))
    }

    fn take_profiles(&mut self, versions: &Versions, profiles: &[Json]) -> Outcome<()> {
        let given = profiles
            .iter()
            .filter(|profile| !profile["orchestratorVersion"].text().is_empty())
            .count();
        for profile in profiles {
            let (name, version) = (
                profile["name"].text(),
                profile["orchestratorVersion"].text(),
            );
            let old = self.pools.get(name).ok_or_else(|| {
                flat(
                    400,
                    "BadRequest",
                    "A new agent pool was introduced. Use the agent pool operations.",
                )
            })?;

            let is_allowed = [
                old.properties["currentOrchestratorVersion"].text(),
                self.current_version(),
            ]
            .iter()
            .any(|it| versions::is_same(version, it));

            if given > 0 && (given < profiles.len() || !is_allowed) {
                let message = "All agent pools' versions must be all specified or all unspecified, \
                               and unchanged or the control plane's.";
                return Err(flat(
                    400,
                    "NotAllAgentPoolOrchestratorVersionSpecifiedAndUnchanged",
                    message,
                ));
            }
            let (pool, _) = self.pool_after(versions, name, profile)?;
            self.pools.insert(name.to_owned(), pool);
        }
        Ok(())
    }

    fn check_pools_follow(&self) -> Outcome<()> {
        let has_channel = ["patch", "stable", "rapid"]
            .contains(&self.body["properties"]["autoUpgradeProfile"]["upgradeChannel"].text());
        for version in self
            .pools
            .values()
            .map(|pool| pool.properties["currentOrchestratorVersion"].text())
        {
            versions::check_skew(version, self.current_version())?;
            if has_channel && version != self.current_version() {
                return Err(flat(
                    400,
                    "OperationNotAllowed",
                    "The control plane cannot be upgraded alone while an auto-upgrade channel is \
                     set.",
                ));
            }
        }
        Ok(())
    }

    /// Adds what AKS adds, drops the secrets, and refuses what does not go together.
    fn complete(&mut self) -> Outcome<()> {
        let (id, has_lts) = (self.body["id"].text().to_owned(), self.has_lts());
        if has_lts && self.body["sku"]["tier"] != "Premium" {
            return Err(invalid(
                "supportPlan",
                "Long-term support needs the Premium tier.",
            ));
        }

        let (subscription, cluster) = (
            id.split('/').nth(2).unwrap_or_default(),
            self.body["name"].text().to_owned(),
        );
        let group = self.body["properties"]["nodeResourceGroup"].text();
        let identities = format!(
            "/subscriptions/{subscription}/resourcegroups/{group}/providers\
             /Microsoft.ManagedIdentity/userAssignedIdentities"
        );

        let identity = |name: String| {
            json!({
                "resourceId": format!("{identities}/{name}"),
                "clientId": CLIENT,
                "objectId": TENANT,
            })
        };
        if self.body["identity"]["type"] == "SystemAssigned" {
            self.body["identity"].fill(json!({ "principalId": CLIENT, "tenantId": TENANT }));
        }

        let has_identity = !self.body["identity"]["type"].is_null();
        let properties = &mut self.body["properties"];
        if has_identity {
            properties["servicePrincipalProfile"] = json!({ "clientId": "msi" });
            properties.fill(json!({
                "identityProfile": {
                    "kubeletidentity": identity(format!("{cluster}-agentpool")),
                },
            }));
        }

        for (profile, secret) in [
            ("servicePrincipalProfile", "secret"),
            ("windowsProfile", "adminPassword"),
        ] {
            if let Some(profile) = properties.get_mut(profile) {
                profile.unset(secret);
            }
        }
        properties["autoUpgradeProfile"].fill(json!({ "nodeOSUpgradeChannel": "NodeImage" }));
        complete_network(&mut properties["networkProfile"]);

        if properties["oidcIssuerProfile"]["enabled"] == true {
            properties["oidcIssuerProfile"]["issuerURL"] =
                format!("https://oic.prod-aks.invalid/{TENANT}/").into();
        } else if properties["securityProfile"]["workloadIdentity"]["enabled"] == true {
            return Err(flat(
                400,
                "BadRequest",
                "Workload identity needs the OIDC issuer.",
            ));
        }

        if properties["disableLocalAccounts"] == true && properties["aadProfile"]["managed"] != true
        {
            return Err(flat(
                400,
                "BadRequest",
                "Local accounts can be disabled only with Entra integration.",
            ));
        }

        let addons = properties
            .get_mut("addonProfiles")
            .and_then(Json::as_object_mut)
            .into_iter()
            .flatten();
        for (name, addon) in addons.filter(|(_, addon)| addon["enabled"] == true && has_identity) {
            addon["identity"] = identity(format!("{}-{cluster}", name.to_lowercase()));
        }
        Ok(())
    }

    pub(super) fn render(&self) -> Json {
        let mut body = self.body.clone();
        let profiles = self.pools.iter().map(|(name, pool)| {
            let mut profile = pool.properties.clone();
            profile["name"] = name.as_str().into();
            profile
        });
        body["properties"]["agentPoolProfiles"] = profiles.collect();

        if body["properties"]["provisioningState"] == "Creating" {
            body["properties"].unset("identityProfile");
        }
        body
    }

    pub(super) fn render_pool(&self, name: &str) -> Option<Json> {
        let (id, properties) = (
            format!("{}/agentPools/{name}", self.body["id"].text()),
            &self.pools.get(name)?.properties,
        );
        Some(json!({
            "id": id,
            "name": name,
            "type": "Microsoft.ContainerService/managedClusters/agentPools",
            "properties": properties,
        }))
    }
}

fn complete_network(network: &mut Json) {
    let has_pod_cidr =
        network["networkPlugin"] == "kubenet" || network["networkPluginMode"] == "overlay";
    network.fill(json!({
        "networkPlugin": "azure",
        "networkPolicy": "none",
        "networkDataplane": "azure",
        "loadBalancerSku": "standard",
        "podCidr": has_pod_cidr.then_some("10.244.0.0/16"),
        "serviceCidr": "10.0.0.0/16",
        "dnsServiceIP": "10.0.0.10",
        "outboundType": "loadBalancer",
        "ipFamilies": ["IPv4"],
        "loadBalancerProfile": { "managedOutboundIPs": { "count": 1 } },
    }));

    for (one, all) in [("podCidr", "podCidrs"), ("serviceCidr", "serviceCidrs")] {
        let ranges = network[one].as_str().map(|range| json!([range]));
        network.fill(json!({ all: ranges }));
    }
}

/// The request without what a client cannot set, or has left blank.
fn tidy(request: &Json) -> Json {
    let mut body = request.clone();
    body["location"] = body["location"]
        .text()
        .replace(' ', "")
        .to_lowercase()
        .into();
    body["properties"].fill(json!({}));

    if let Some(properties) = body["properties"].as_object_mut() {
        properties.retain(|key, value| {
            !value.is_null() && *value != "" && !READ_ONLY.contains(&key.as_str())
        });
    }
    body
}

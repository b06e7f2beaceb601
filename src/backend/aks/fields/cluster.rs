use serde_json::{Value as Json, json};

use super::ids::{RESOURCE_ID, resource_id};
use super::{autoscaler, network};
use crate::backend::aks::maintenance;
use crate::backend::wire::{AS_TEXT, at, put, text_at};
use crate::model::field::{Codec, Field, Format, Kind, Removal};
use crate::model::{Tree, arguments};
use crate::tree;

pub fn fields() -> Vec<Field> {
    let own = [
        placement(),
        behaviour(),
        access(),
        identities(),
        addons(),
        maintenance::fields(),
        outputs(),
    ];

    let extra = arguments::extra_properties("the cluster's ARM `properties`").at("properties");
    let own = own.into_iter().flatten().chain([extra]).collect();
    vec![
        arguments::tags().at("tags"),
        Field::block("aks", "Makes this an AKS cluster.", own),
    ]
}

fn location() -> Field {
    let region = Format::Checked(|text| match text.replace(' ', "").to_lowercase() {
        name if !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric()) => Ok(name),
        _ => Err(format!(
            "{text:?} is not an Azure region. Write it like \"westeurope\" or \"West Europe\"."
        )),
    });
    Field::formatted("location", region, "The Azure region.").required()
}

fn placement() -> Vec<Field> {
    let group = Format::CheckedCaseless(|text| {
        let is_valid = text
            .chars()
            .all(|c| c.is_alphanumeric() || "-_.()".contains(c))
            && !text.ends_with('.');
        if !is_valid || text.chars().count() > 90 {
            return Err(format!(
                "{text:?} is not a resource group's name: up to 90 letters, digits and -_.(), with \
                 no final dot."
            ));
        }

        Ok(text.to_owned())
    });

    let subscription = Format::CheckedCaseless(|text| {
        let id = uuid::Uuid::try_parse(text.trim());
        id.map(|id| id.to_string())
            .map_err(|_| format!("{text:?} is not a subscription id, which is a UUID."))
    });

    let dns = Format::Pattern(
        "^[a-zA-Z0-9]([a-zA-Z0-9-]{0,52}[a-zA-Z0-9])?$",
        "up to 54 letters, digits and hyphens, with a letter or digit at both ends",
    );
    let fields = [
        Field::formatted(
            "resource_group_name",
            group,
            "The resource group, which must exist.",
        )
        .required(),
        location().at("location"),
        Field::formatted(
            "subscription_id",
            subscription,
            "The subscription. Default: the provider's.",
        )
        .reported(),
        Field::formatted(
            "dns_prefix",
            dns,
            "The start of the API server's host name. Default: from the name.",
        )
        .at("properties.dnsPrefix")
        .reported(),
        Field::formatted(
            "dns_prefix_private_cluster",
            dns,
            "The host name in a private DNS zone of your own.",
        )
        .at("properties.fqdnSubdomain"),
        Field::formatted(
            "node_resource_group",
            group,
            "The resource group that AKS makes for the nodes.",
        )
        .at("properties.nodeResourceGroup")
        .reported(),
        resource_id(
            "disk_encryption_set_id",
            "The key set for the nodes' disks.",
        )
        .at("properties.diskEncryptionSetID"),
    ];

    fields.into_iter().map(Field::fixed).collect()
}

fn behaviour() -> Vec<Field> {
    let channels = &["none", "patch", "stable", "rapid", "node-image"];
    let os_channels = &["NodeImage", "SecurityPatch", "Unmanaged", "None"];
    vec![
        Field::choice(
            "sku_tier",
            &["Free", "Standard", "Premium"],
            "The pricing tier.",
        )
        .at("sku.tier")
        .default("Free"),
        Field::choice(
            "support_plan",
            &["KubernetesOfficial", "AKSLongTermSupport"],
            "Long-term support needs Premium.",
        )
        .at("properties.supportPlan")
        .default("KubernetesOfficial"),
        Field::choice(
            "automatic_upgrade_channel",
            channels,
            "Lets AKS upgrade the cluster and all its pools itself.",
        )
        .at("properties.autoUpgradeProfile.upgradeChannel")
        .default("none"),
        Field::choice(
            "node_os_upgrade_channel",
            os_channels,
            "How nodes get operating system updates.",
        )
        .at("properties.autoUpgradeProfile.nodeOSUpgradeChannel")
        .default("NodeImage"),
        network::network_profile(),
        autoscaler::auto_scaler_profile(),
    ]
}

fn access() -> Vec<Field> {
    let entra = vec![
        Field::set(
            "admin_group_object_ids",
            Format::Caseless,
            "Groups that administer the cluster.",
        )
        .at("adminGroupObjectIDs"),
        Field::flag("azure_rbac_enabled", "Authorizes with Azure roles.")
            .at("enableAzureRBAC")
            .default(false),
        Field::formatted(
            "tenant_id",
            Format::Caseless,
            "The tenant. Default: the subscription's.",
        )
        .at("tenantID"),
    ];

    let range = Format::Checked(|text| {
        let is_range = Kind::Text(Format::Cidr).clean(&text.into()).is_ok();
        if !is_range && text.trim().parse::<std::net::IpAddr>().is_err() {
            return Err(format!(
                "{text:?} is not an IP address or a range. Write it like \"192.0.2.0/24\"."
            ));
        }
        Ok(text.trim().to_owned())
    });
    let ranges = Field::set(
        "authorized_ip_ranges",
        range,
        "The addresses and ranges that may connect.",
    );

    let key = Field::text("key_data", "The public key.").required();
    let linux = vec![
        Field::text("admin_username", "The administrator's name.")
            .at("adminUsername")
            .required()
            .fixed(),
        Field::block(
            "ssh_key",
            "The administrator's SSH key.",
            vec![key.coded("ssh.publicKeys", SSH_KEYS)],
        ),
    ];

    vec![
        Field::flag(
            "private_cluster_enabled",
            "Gives the API server a private address only.",
        )
        .at("properties.apiServerAccessProfile.enablePrivateCluster")
        .default(false)
        .fixed(),
        Field::formatted(
            "private_dns_zone_id",
            Format::Caseless,
            "A private DNS zone's id, `System` or `None`.",
        )
        .at("properties.apiServerAccessProfile.privateDNSZone")
        .fixed(),
        Field::block(
            "api_server_access_profile",
            "Who may reach the API server.",
            vec![ranges.at("authorizedIPRanges")],
        )
        .at("properties.apiServerAccessProfile"),
        Field::flag(
            "role_based_access_control_enabled",
            "Turns on Kubernetes RBAC.",
        )
        .at("properties.enableRBAC")
        .default(true)
        .fixed(),
        Field::switch(
            "azure_active_directory_role_based_access_control",
            "Signs users in with Entra ID.",
            entra,
        )
        .flagged("properties.aadProfile", "managed")
        .on_removal(Removal::Stays),
        Field::flag(
            "local_account_disabled",
            "Leaves Entra ID as the only way in.",
        )
        .at("properties.disableLocalAccounts")
        .default(false),
        Field::block("linux_profile", "The administrator of Linux nodes.", linux)
            .at("properties.linuxProfile"),
        windows_profile(),
    ]
}

const SSH_KEYS: Codec = Codec {
    decode: |keys| keys.get(0).and_then(|key| text_at(key, "keyData")).into(),
    encode: |key| json!([{ "keyData": key.text() }]),
};

fn secret_version(name: &'static str) -> Field {
    Field::text(
        name,
        "Any text. Change it to send the write-only secret again.",
    )
    .on_removal(Removal::Releases)
}

fn windows_profile() -> Field {
    let gmsa = vec![
        Field::text("dns_server", "The domain's DNS server.").at("dnsServer"),
        Field::text("root_domain", "The root domain.").at("rootDomainName"),
    ];
    let fields = vec![
        Field::text("admin_username", "The administrator's name.")
            .at("adminUsername")
            .usual(&["azureuser"])
            .required()
            .fixed(),
        Field::formatted(
            "admin_password",
            Format::Any,
            "The administrator's password.",
        )
        .at("adminPassword")
        .secret(),
        secret_version("admin_password_version"),
        Field::choice(
            "license",
            &["Windows_Server", "None"],
            "Uses Azure Hybrid Benefit.",
        )
        .at("licenseType")
        .default("None"),
        Field::switch("gmsa", "Turns on group managed service accounts.", gmsa)
            .flagged("gmsaProfile", "enabled"),
    ];

    Field::block(
        "windows_profile",
        "The administrator of Windows nodes.",
        fields,
    )
    .at("properties.windowsProfile")
}

fn identities() -> Vec<Field> {
    let identity = vec![
        // Not required: only an optional value is left alone when a configuration omits it after an
        // import.
        Field::choice(
            "type",
            &["SystemAssigned", "UserAssigned"],
            "The kind of identity. Default: `SystemAssigned`.",
        )
        .at("type")
        .usual(&["SystemAssigned"])
        .on_removal(Removal::Resets("SystemAssigned".into())),
        Field::set("identity_ids", RESOURCE_ID, "The user-assigned identity.")
            .coded("userAssignedIdentities", IDENTITIES),
        Field::text("principal_id", "The system-assigned identity's principal.")
            .at("principalId")
            .computed_from(IDENTITY),
        Field::text("tenant_id", "The system-assigned identity's tenant.")
            .at("tenantId")
            .computed_from(IDENTITY),
    ];

    let kubelet = vec![
        Field::formatted("client_id", Format::Caseless, "The identity's client id.").at("clientId"),
        Field::formatted("object_id", Format::Caseless, "The identity's object id.").at("objectId"),
        resource_id("user_assigned_identity_id", "The identity's resource id.").at("resourceId"),
    ];

    let principal = vec![
        Field::formatted("client_id", Format::Caseless, "The application's id.").required(),
        Field::formatted("client_secret", Format::Any, "The application's secret.").secret(),
        secret_version("client_secret_version"),
    ];
    vec![
        Field::block(
            "identity",
            "The control plane's identity. Default: system-assigned.",
            identity,
        )
        .at("identity"),
        Field::switch(
            "service_principal",
            "Uses a service principal instead of an identity.",
            principal,
        )
        .mapped(read_principal, write_principal),
        Field::block(
            "kubelet_identity",
            "An identity of your own for the kubelets.",
            kubelet
                .into_iter()
                .map(|field| field.usual(&["*"]).required())
                .collect(),
        )
        .at("properties.identityProfile.kubeletidentity")
        .fixed(),
        Field::flag("oidc_issuer_enabled", "Publishes an OIDC issuer.")
            .at("properties.oidcIssuerProfile.enabled")
            .default(false)
            .fixed_unless(|_, to| to.is_true(), "when turning it on"),
        Field::flag(
            "workload_identity_enabled",
            "Turns on workload identity, which needs the OIDC issuer.",
        )
        .at("properties.securityProfile.workloadIdentity.enabled")
        .default(false),
    ]
}

const IDENTITY: &[&str] = &["aks.identity", "aks.service_principal"];

const IDENTITIES: Codec = Codec {
    decode: |json| {
        Tree::list(
            json.as_object()
                .into_iter()
                .flatten()
                .map(|(id, _)| id.as_str()),
        )
    },
    encode: |ids| match ids.items() {
        [] => Json::Null,
        ids => ids.iter().map(|id| (id.text(), json!({}))).collect(),
    },
};

const PRINCIPAL: &str = "properties.servicePrincipalProfile";

/// A cluster with an identity has a profile too, with the client id `msi`.
fn read_principal(cluster: &Json) -> Tree {
    let has_identity = text_at(cluster, "identity.type").is_some_and(|kind| kind != "None");
    let client =
        text_at(at(cluster, PRINCIPAL), "clientId").filter(|id| !has_identity && *id != "msi");
    client
        .map(|id| tree! { "client_id" => id, "client_secret_version" => Tree::Unknown })
        .into()
}

fn write_principal(principal: &Tree, cluster: &mut Json) {
    if principal.is_set() {
        let profile = tree! {
            "clientId" => &principal["client_id"],
            "secret" => &principal["client_secret"],
        };
        put(cluster, PRINCIPAL, profile.to_json());
    } else if !read_principal(cluster).is_null() {
        put(cluster, PRINCIPAL, json!({ "clientId": "msi" }));
        put(cluster, "identity.type", "SystemAssigned");
    }
}

fn addons() -> Vec<Field> {
    let monitoring = vec![
        resource_id("log_analytics_workspace_id", "The workspace for logs.")
            .at("config.logAnalyticsWorkspaceResourceID")
            .required(),
        Field::flag(
            "msi_auth_for_monitoring_enabled",
            "Signs in with the cluster's identity.",
        )
        .coded("config.useAADAuth", AS_TEXT)
        .default(false),
    ];

    let secrets = vec![
        Field::flag(
            "secret_rotation_enabled",
            "Keeps mounted secrets up to date.",
        )
        .coded("config.enableSecretRotation", AS_TEXT)
        .default(false),
        Field::formatted(
            "secret_rotation_interval",
            Format::Duration,
            "How often to look for changes.",
        )
        .at("config.rotationPollInterval")
        .default("2m"),
        Field::text("client_id", "The client id of the add-on's identity.")
            .at("identity.clientId")
            .computed_from(IDENTITY),
        Field::text("object_id", "The object id of the add-on's identity.")
            .at("identity.objectId")
            .computed_from(IDENTITY),
    ];

    vec![
        Field::switch("oms_agent", "Turns on Container insights.", monitoring)
            .flagged("properties.addonProfiles.omsagent", "enabled"),
        Field::switch(
            "key_vault_secrets_provider",
            "Turns on the Key Vault secrets driver.",
            secrets,
        )
        .flagged(
            "properties.addonProfiles.azureKeyvaultSecretsProvider",
            "enabled",
        ),
    ]
}

fn outputs() -> Vec<Field> {
    let output = |name, wire, doc| Field::text(name, doc).at(wire).computed();
    let kubelet = |name, wire, doc| output(name, wire, doc).computed_from(IDENTITY);
    vec![
        output(
            "fqdn",
            "properties.fqdn",
            "The API server's public host name.",
        ),
        output(
            "private_fqdn",
            "properties.privateFQDN",
            "The API server's private host name.",
        ),
        output(
            "oidc_issuer_url",
            "properties.oidcIssuerProfile.issuerURL",
            "The OIDC issuer's URL.",
        )
        .computed_from(&["aks.oidc_issuer_enabled", "aks.extra_properties"]),
        kubelet(
            "principal_id",
            "identity.principalId",
            "The system-assigned identity's principal, for role assignments.",
        ),
        kubelet(
            "kubelet_client_id",
            "properties.identityProfile.kubeletidentity.clientId",
            "The kubelets' client id.",
        ),
        kubelet(
            "kubelet_object_id",
            "properties.identityProfile.kubeletidentity.objectId",
            "The kubelets' object id.",
        ),
        Field::text(
            "node_resource_group_id",
            "The id of the nodes' resource group.",
        )
        .computed(),
    ]
}

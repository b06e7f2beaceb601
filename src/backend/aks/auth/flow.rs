//! Choosing a way to sign in: the first whose settings are complete, as azurerm does.

use base64::Engine;

use super::certificate::Certificate;
use crate::backend::http::{Url, secure_url};
use crate::backend::settings::{read_file, read_text, variable};
use crate::backend::{Error, Result};
use crate::model::Tree;

/// Has no `Debug`, so that it cannot end up in a log.
pub enum Flow {
    Application {
        tenant: String,
        client: String,
        proof: ClientEvidence,
    },
    ManagedIdentity {
        endpoint: Url,
        api_version: String,
        client: Option<String>,
    },
    Cli {
        tenant: Option<String>,
        subscription: Option<String>,
        tried: String,
    },
}

pub enum ClientEvidence {
    Certificate(Box<Certificate>),
    Secret(String),
    Token(String),
    TokenFile(String),
    AzurePipelines {
        url: Url,
        bearer: String,
        connection: String,
    },
    GitHub {
        url: Url,
        bearer: String,
    },
}

impl Flow {
    pub fn choose(settings: &Tree) -> Result<Self> {
        let text = |name: &str| settings[name].str().map(|text| text.trim().to_owned());
        let of_pod = |name: &str| pod_variable(settings, name);
        let tenant = text("tenant_id").or_else(|| of_pod("AZURE_TENANT_ID"));
        let client = inline_or_file(settings, "client_id")?.or_else(|| of_pod("AZURE_CLIENT_ID"));
        let proof = proof(settings)?;
        let tried = tried(proof.as_ref());

        if let (Some(tenant), Some(client), Some(proof)) = (tenant.clone(), client.clone(), proof) {
            return Ok(Self::Application {
                tenant,
                client,
                proof,
            });
        }

        if settings["use_msi"].is_true() {
            let machine = "http://169.254.169.254/metadata/identity/oauth2/token";
            let endpoint = Url::parse(text("msi_endpoint").as_deref().unwrap_or(machine))
                .map_err(|_| Error::Blocked("msi_endpoint is not a URL.".to_owned()))?;
            let api_version = text("msi_api_version").unwrap_or_else(|| "2018-02-01".to_owned());
            return Ok(Self::ManagedIdentity {
                endpoint,
                api_version,
                client,
            });
        }

        if settings["use_cli"].bool() == Some(false) {
            return Err(no_credentials(&tried, "use_cli (ARM_USE_CLI) is false"));
        }

        Ok(Self::Cli {
            tenant,
            subscription: text("subscription_id"),
            tried,
        })
    }
}

/// A variable that workload identity sets in a pod, if signing in that way is allowed.
fn pod_variable(settings: &Tree, name: &str) -> Option<String> {
    if settings["use_aks_workload_identity"].is_true() {
        variable(name)
    } else {
        None
    }
}

fn proof(settings: &Tree) -> Result<Option<ClientEvidence>> {
    let text = |name: &str| settings[name].str().map(|text| text.trim().to_owned());
    let decoded = text("client_certificate").map(|encoded| {
        let bundle = base64::engine::general_purpose::STANDARD
            .decode(encoded.replace(char::is_whitespace, ""));
        bundle.map_err(|_| Error::SignIn("client_certificate is not base64.".to_owned()))
    });

    let from_file =
        || text("client_certificate_path").map(|path| read_file(&path, "the client certificate"));
    if let Some(bundle) = decoded.or_else(from_file).transpose()? {
        let certificate =
            Certificate::open(&bundle, settings["client_certificate_password"].text())?;
        return Ok(Some(ClientEvidence::Certificate(Box::new(certificate))));
    }
    if let Some(secret) = inline_or_file(settings, "client_secret")? {
        return Ok(Some(ClientEvidence::Secret(secret)));
    }

    let in_pod = settings["use_aks_workload_identity"].is_true();
    if !in_pod && !settings["use_oidc"].is_true() {
        return Ok(None);
    }

    let file = text("oidc_token_file_path")
        .or_else(|| pod_variable(settings, "AZURE_FEDERATED_TOKEN_FILE"));
    if let Some(proof) = text("oidc_token")
        .map(ClientEvidence::Token)
        .or(file.map(ClientEvidence::TokenFile))
    {
        return Ok(Some(proof));
    }

    let Some((url, bearer)) = text("oidc_request_url").zip(text("oidc_request_token")) else {
        return Ok(None);
    };

    let url = secure_url(&url, "oidc_request_url")?;
    Ok(Some(match text("ado_pipeline_service_connection_id") {
        Some(connection) => ClientEvidence::AzurePipelines {
            url,
            bearer,
            connection,
        },
        None => ClientEvidence::GitHub { url, bearer },
    }))
}

fn inline_or_file(settings: &Tree, name: &str) -> Result<Option<String>> {
    let inline = settings[name].str().map(|text| text.trim().to_owned());
    let in_file = settings[&format!("{name}_file_path")]
        .str()
        .map(|path| read_text(path, name))
        .transpose()?;
    match (inline, in_file) {
        (Some(inline), Some(in_file)) if inline != in_file => Err(Error::SignIn(format!(
            "{name} and {name}_file_path disagree. Set only one of them."
        ))),
        (inline, in_file) => Ok(inline.or(in_file)),
    }
}

fn tried(proof: Option<&ClientEvidence>) -> String {
    let lines = [
        "a client certificate: needs ARM_CLIENT_CERTIFICATE or ARM_CLIENT_CERTIFICATE_PATH",
        "a client secret: needs ARM_CLIENT_SECRET or ARM_CLIENT_SECRET_FILE_PATH",
        "OIDC: needs ARM_USE_OIDC=true and a token, a token file, GitHub Actions or Azure \
         Pipelines",
        "workload identity: needs ARM_USE_AKS_WORKLOAD_IDENTITY=true in a pod that has one",
        "managed identity: needs ARM_USE_MSI=true",
    ];

    let hint = if proof.is_some() {
        "A credential is set, but ARM_TENANT_ID or ARM_CLIENT_ID is not. "
    } else {
        ""
    };
    format!(
        "{hint}These were tried in order:\n  - {}",
        lines.join("\n  - ")
    )
}

pub fn no_credentials(tried: &str, cli_problem: &str) -> Error {
    Error::SignIn(format!(
        "No Azure credentials were found. {tried}\n  - the az CLI: {cli_problem}\n\nEach variable \
         has an argument in the provider's aks block."
    ))
}

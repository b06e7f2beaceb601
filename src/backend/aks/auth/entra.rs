//! Getting a token by the chosen flow. `azure_identity` speaks to Entra and the az CLI, over our
//! own HTTP client. It has no flow for GitHub, and fixes the endpoints of managed identity and
//! Azure Pipelines, which azurerm's users set.

use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use azure_core::cloud::CustomConfiguration;
use azure_core::credentials::TokenCredential;
use azure_core::error::ErrorKind;
use azure_core::http::{
    self as sdk, AsyncRawResponse, ClientMethodOptions, ClientOptions, RetryOptions, Transport,
};
use azure_identity as identity;

use super::flow::{ClientEvidence, Flow, no_credentials};
use crate::backend::http::{Http, Method, Request, SignIn, Token, Url, ask, field};
use crate::backend::settings::read_text;
use crate::backend::{Error, Op, Result};
use crate::model::Tree;

#[derive(Clone)]
pub struct Entra {
    pub http: Arc<Http>,
    pub login: Url,
    pub flow: Arc<Flow>,
    pub audience: String,
}

#[async_trait]
impl SignIn for Entra {
    async fn token(&self, op: &Op) -> Result<Token> {
        match &*self.flow {
            Flow::Application {
                tenant,
                client,
                proof,
            } => self.as_application(op, tenant, client, proof).await,
            Flow::ManagedIdentity {
                endpoint,
                api_version,
                client,
            } => {
                let mut url = endpoint.clone();
                url.query_pairs_mut()
                    .extend_pairs([("api-version", api_version), ("resource", &self.audience)])
                    .extend_pairs(client.iter().map(|client| ("client_id", client)));

                let reply = ask(
                    &self.http,
                    op,
                    Request::get(url).header("metadata", "true"),
                    "Managed identity",
                )
                .await?;
                let seconds = Tree::from(&reply["expires_in"])
                    .decimal()
                    .and_then(|it| u64::try_from(it).ok());

                Ok(Token {
                    secret: field(&reply, "access_token")?,
                    lifetime: Duration::from_secs(seconds.unwrap_or(600)),
                })
            }
            Flow::Cli {
                tenant,
                subscription,
                tried,
            } => {
                // The CLI refuses to be given both.
                let tenant_id = if subscription.is_some() {
                    None
                } else {
                    tenant.clone()
                };
                let options = identity::AzureCliCredentialOptions {
                    subscription: subscription.clone(),
                    tenant_id,
                    executor: None,
                };

                let credential = identity::AzureCliCredential::new(Some(options))
                    .map(|it| it as Arc<dyn TokenCredential>);
                self.fetch(op, credential)
                    .await?
                    .map_err(|problem| no_credentials(tried, &problem))
            }
        }
    }
}

impl Entra {
    async fn as_application(
        &self,
        op: &Op,
        tenant: &str,
        client: &str,
        proof: &ClientEvidence,
    ) -> Result<Token> {
        let transport = Arc::new(OurTransport {
            http: self.http.clone(),
            op: op.clone(),
            failure: Mutex::default(),
        });

        let mut cloud = CustomConfiguration::default();
        cloud.authority_host = self.login.to_string();

        let client_options = ClientOptions {
            cloud: Some(Arc::new(cloud.into())),
            transport: Some(Transport::new(transport.clone())),
            retry: RetryOptions::none(),
            ..Default::default()
        };
        let credential = match proof {
            ClientEvidence::Secret(secret) => {
                let options = identity::ClientSecretCredentialOptions { client_options };
                identity::ClientSecretCredential::new(
                    tenant,
                    client.to_owned(),
                    secret.clone().into(),
                    Some(options),
                )
                .map(|it| it as Arc<dyn TokenCredential>)
            }
            _ => {
                let assertion = Assertion(self.assertion(op, tenant, client, proof).await?);
                let options = identity::ClientAssertionCredentialOptions { client_options };
                identity::ClientAssertionCredential::new(
                    tenant.to_owned(),
                    client.to_owned(),
                    assertion,
                    Some(options),
                )
                .map(|it| it as Arc<dyn TokenCredential>)
            }
        };

        self.fetch(op, credential).await?.map_err(|problem| {
            let ours = transport
                .failure
                .lock()
                .ok()
                .and_then(|mut failure| failure.take());
            ours.unwrap_or_else(|| Error::SignIn(format!("Signing in to Azure failed: {problem}")))
        })
    }

    async fn fetch(
        &self,
        op: &Op,
        credential: azure_core::Result<Arc<dyn TokenCredential>>,
    ) -> Result<Result<Token, String>> {
        let scope = format!("{}/.default", self.audience);
        let token = op
            .run("sign-in", async {
                credential?.get_token(&[&scope], None).await
            })
            .await?;
        Ok(token.map_err(|error| error.to_string()).map(|token| Token {
            secret: token.token.secret().to_owned(),
            lifetime: (token.expires_on - azure_core::time::OffsetDateTime::now_utc())
                .try_into()
                .unwrap_or_default(),
        }))
    }

    /// Fetched anew for each renewal, since federated tokens live for minutes.
    async fn assertion(
        &self,
        op: &Op,
        tenant: &str,
        client: &str,
        proof: &ClientEvidence,
    ) -> Result<String> {
        let with_query = |url: &Url, pairs: &[(&str, &str)]| {
            let mut extended = url.clone();
            let is_new =
                |(key, _): &&(&str, &str)| !url.query_pairs().any(|(present, _)| present == *key);
            extended
                .query_pairs_mut()
                .extend_pairs(pairs.iter().filter(is_new));
            extended
        };
        match proof {
            ClientEvidence::Secret(token) | ClientEvidence::Token(token) => Ok(token.clone()),
            ClientEvidence::TokenFile(path) => read_text(path, "the federated token"),
            ClientEvidence::Certificate(certificate) => certificate.assertion(
                client,
                &format!(
                    "{}/{tenant}/oauth2/v2.0/token",
                    self.login.origin().ascii_serialization()
                ),
            ),
            ClientEvidence::GitHub { url, bearer } => {
                let request = Request::get(with_query(
                    url,
                    &[("audience", "api://AzureADTokenExchange")],
                ));
                let request = request.header("authorization", &format!("Bearer {bearer}"));
                field(
                    &ask(&self.http, op, request, "GitHub Actions").await?,
                    "value",
                )
            }
            ClientEvidence::AzurePipelines {
                url,
                bearer,
                connection,
            } => {
                let url = with_query(
                    url,
                    &[("api-version", "7.1"), ("serviceConnectionId", connection)],
                );
                let request =
                    Request::new(Method::POST, url).header("content-type", "application/json");
                let request = request.header("authorization", &format!("Bearer {bearer}"));

                field(
                    &ask(&self.http, op, request, "Azure Pipelines").await?,
                    "oidcToken",
                )
            }
        }
    }
}

struct Assertion(String);

impl fmt::Debug for Assertion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Assertion")
    }
}

#[async_trait]
impl identity::ClientAssertion for Assertion {
    async fn secret(&self, _: Option<ClientMethodOptions<'_>>) -> azure_core::Result<String> {
        Ok(self.0.clone())
    }
}

/// Gives the library our trust, proxy, limits and retries, and keeps our typed error, which it
/// would flatten.
struct OurTransport {
    http: Arc<Http>,
    op: Op,
    failure: Mutex<Option<Error>>,
}

impl fmt::Debug for OurTransport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("OurTransport")
    }
}

#[async_trait]
impl sdk::HttpClient for OurTransport {
    async fn execute_request(
        &self,
        request: &sdk::Request,
    ) -> azure_core::Result<AsyncRawResponse> {
        let form = azure_core::Bytes::from(request.body());
        let post = Request::new(Method::POST, request.url().clone())
            .body("application/x-www-form-urlencoded", form);
        match ask(&self.http, &self.op, post, "Entra").await {
            Ok(token) => Ok(AsyncRawResponse::from_bytes(
                sdk::StatusCode::Ok,
                Default::default(),
                token.to_string(),
            )),
            Err(error) => {
                if let Ok(mut failure) = self.failure.lock() {
                    *failure = Some(error);
                }
                Err(azure_core::Error::with_message(
                    ErrorKind::Credential,
                    "the request failed",
                ))
            }
        }
    }
}

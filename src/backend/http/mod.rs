//! HTTP for every back end: limits, retries, and tokens that go to one host only.

mod api;
mod tls;
mod token;

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

pub use reqwest::Method;
use reqwest::header::HeaderMap;
use serde_json::Value as Json;
pub use url::Url;

pub use api::Api;
pub use tls::{Trust, certificates};
pub use token::{Authorize, Renewing, SignIn, Token, ask, field};

use super::{Error, Op, Result};

/// Five thousand Nodes with their image lists come in pages far below this.
const LARGEST_REPLY: usize = 64 << 20;
/// A connection that has gone quiet is tried again, rather than left to eat the whole timeout.
const LONGEST_EXCHANGE: Duration = Duration::from_secs(120);
/// A host that has never answered is more likely misspelt than down.
const TRIES_BEFORE_FIRST_ANSWER: u32 = 4;
/// A reply that keeps breaking off is malformed, not unlucky.
const TRIES_FOR_A_WHOLE_REPLY: u32 = 6;

#[derive(Clone)]
pub struct Request {
    method: Method,
    url: Url,
    headers: Vec<(String, String)>,
    body: Option<Vec<u8>>,
    is_write: bool,
}

impl Request {
    pub fn new(method: Method, url: Url) -> Self {
        Self {
            is_write: method != Method::GET,
            method,
            url,
            headers: Vec::new(),
            body: None,
        }
    }

    pub fn get(url: Url) -> Self {
        Self::new(Method::GET, url)
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    pub fn body(self, content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        Self {
            body: Some(body.into()),
            ..self.header("content-type", content_type)
        }
    }

    pub fn json(self, body: &Json) -> Self {
        self.body("application/json", body.to_string())
    }

    /// Marks a request that changes nothing whatever its method, so that it can simply be repeated.
    pub fn harmless(self) -> Self {
        Self {
            is_write: false,
            ..self
        }
    }

    /// The query is left out: it may be signed.
    fn summary(&self) -> String {
        format!("{} {}", self.method, self.url.path())
    }
}

pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Reply {
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// The body as a JSON object. The parser refuses nesting deeper than 128.
    pub fn json(&self) -> Result<Json> {
        match serde_json::from_slice(
            self.body
                .strip_prefix(b"\xef\xbb\xbf")
                .unwrap_or(&self.body),
        ) {
            Ok(object @ Json::Object(_)) => Ok(object),
            Ok(_) => Err(Error::Malformed("it is not a JSON object.".to_owned())),
            Err(error) if error.to_string().starts_with("recursion limit") => Err(
                Error::Malformed("it is nested deeper than the limit of 128 levels.".to_owned()),
            ),
            Err(error) => Err(Error::Malformed(format!("it is not valid JSON ({error})."))),
        }
    }

    pub fn retry_after(&self) -> Option<Duration> {
        let text = self.header("retry-after")?.trim();
        let until_date = || {
            httpdate::parse_http_date(text)
                .ok()?
                .duration_since(SystemTime::now())
                .ok()
        };
        text.parse::<u32>()
            .ok()
            .map(|seconds| Duration::from_secs(seconds.into()))
            .or_else(until_date)
    }

    fn is_passing_fault(&self) -> bool {
        matches!(self.status, 408 | 429 | 500 | 502 | 503 | 504)
    }
}

enum Fault {
    /// Nothing was sent.
    Connecting(String),
    NoReply(String),
    BrokenOff(String),
    Permanent(Error),
}

pub struct Http {
    tls: rustls::ClientConfig,
    proxy: Option<reqwest::Proxy>,
    direct: OnceLock<reqwest::Result<reqwest::Client>>,
    proxied: OnceLock<reqwest::Result<reqwest::Client>>,
    has_answered: AtomicBool,
}

impl Http {
    pub fn new(tls: rustls::ClientConfig) -> Self {
        Self {
            tls,
            proxy: None,
            direct: OnceLock::new(),
            proxied: OnceLock::new(),
            has_answered: false.into(),
        }
    }

    /// Uses this proxy rather than the environment's.
    pub fn through(self, proxy: &str) -> Result<Self> {
        let proxy = reqwest::Proxy::all(proxy)
            .map_err(|_| Error::Blocked("The proxy's URL is not valid.".into()))?;
        Ok(Self {
            proxy: Some(proxy),
            ..self
        })
    }

    /// Sends a request. Reads are repeated through passing faults. A write is sent once and gives [`Error::Again`],
    /// because its body may be stale by then and it may have landed.
    pub async fn send(&self, op: &Op, request: &Request) -> Result<Reply> {
        self.send_unless(op, request, |_| false).await
    }

    /// Like [`Self::send`], for a service that also uses a 5xx status for refusals that `is_final` recognises.
    async fn send_unless(
        &self,
        op: &Op,
        request: &Request,
        is_final: fn(&Reply) -> bool,
    ) -> Result<Reply> {
        let (mut waiter, mut tries) = (op.waiter(), 0);
        let (summary, had_written) = (request.summary(), op.has_written());
        let awaited = format!("the reply to {summary}");
        loop {
            tries += 1;
            let outcome = op.run(&awaited, async {
                op.set_written(had_written || request.is_write);
                self.exchange(request).await
            });
            let (cause, after, is_repeatable) = match outcome.await? {
                Ok(reply) => {
                    tracing::debug!(status = reply.status, write = request.is_write, "{summary}");
                    self.has_answered.store(true, Ordering::Relaxed);
                    if (300..500).contains(&reply.status) || is_final(&reply) {
                        op.set_written(had_written);
                    }
                    if !reply.is_passing_fault() || is_final(&reply) {
                        return Ok(reply);
                    }
                    let said: String = String::from_utf8_lossy(&reply.body)
                        .chars()
                        .take(400)
                        .collect();
                    (
                        format!("HTTP {} {said}", reply.status),
                        reply.retry_after(),
                        !request.is_write,
                    )
                }
                Err(Fault::Permanent(error)) => return Err(error),
                Err(Fault::Connecting(cause) | Fault::NoReply(cause))
                    if tries >= TRIES_BEFORE_FIRST_ANSWER
                        && !self.has_answered.load(Ordering::Relaxed) =>
                {
                    op.set_written(had_written);
                    return Err(unreachable(&request.url, cause));
                }
                Err(Fault::BrokenOff(cause)) if tries >= TRIES_FOR_A_WHOLE_REPLY => {
                    return Err(Error::Malformed(format!(
                        "it keeps breaking off ({cause})."
                    )));
                }
                Err(Fault::Connecting(cause)) => {
                    op.set_written(had_written);
                    (cause, None, true)
                }
                Err(Fault::NoReply(cause) | Fault::BrokenOff(cause)) => {
                    (cause, None, !request.is_write)
                }
            };
            let reason = format!("{summary} to get through (last answer: {})", cause.trim());
            if !is_repeatable {
                return Err(Error::Again { reason, after });
            }
            waiter.wait_at_least(&reason, after).await?;
        }
    }

    async fn exchange(&self, request: &Request) -> Result<Reply, Fault> {
        let mut builder = self
            .client(&request.url)?
            .request(request.method.clone(), request.url.clone());
        for (name, value) in &request.headers {
            builder = builder.header(name, value);
        }
        builder = match &request.body {
            Some(body) => builder.body(body.clone()),
            // Azure's gateway answers 411 to a POST that does not state its length.
            None if request.method == Method::POST => builder.header("content-length", "0"),
            None => builder,
        };
        let mut response = builder.send().await.map_err(classify)?;
        let mut body = Vec::new();
        let announced = response.content_length().unwrap_or(0);
        while let Some(chunk) = response
            .chunk()
            .await
            .map_err(|error| Fault::BrokenOff(causes(error)))?
        {
            body.extend_from_slice(&chunk);
            if body.len() > LARGEST_REPLY || announced > LARGEST_REPLY as u64 {
                let limit = format!(
                    "it is larger than the limit of {} MiB.",
                    LARGEST_REPLY >> 20
                );
                return Err(Fault::Permanent(Error::Malformed(limit)));
            }
        }
        Ok(Reply {
            status: response.status().as_u16(),
            headers: std::mem::take(response.headers_mut()),
            body,
        })
    }

    fn client(&self, url: &Url) -> Result<&reqwest::Client, Fault> {
        let is_direct = is_local(url) && self.proxy.is_none();
        let build = || {
            let builder = reqwest::Client::builder()
                .tls_backend_preconfigured(self.tls.clone())
                .user_agent(concat!(
                    "terraform-provider-kubepool/",
                    env!("CARGO_PKG_VERSION")
                ))
                // A redirect could lead a token or a secret elsewhere.
                .redirect(reqwest::redirect::Policy::none())
                .connect_timeout(Duration::from_secs(15))
                .timeout(LONGEST_EXCHANGE);
            match &self.proxy {
                Some(proxy) => builder.proxy(proxy.clone()).build(),
                None if is_direct => builder.no_proxy().build(),
                None => builder.build(),
            }
        };
        let client = if is_direct {
            &self.direct
        } else {
            &self.proxied
        }
        .get_or_init(build);
        client
            .as_ref()
            .map_err(|error| Fault::Permanent(unreachable(url, error.to_string())))
    }
}

/// No proxy can reach this machine's loopback or its link-local metadata service.
fn is_local(url: &Url) -> bool {
    match url.host() {
        Some(url::Host::Ipv4(address)) => address.is_loopback() || address.is_link_local(),
        Some(url::Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(url::Host::Domain("localhost")),
    }
}

/// Reads the URL of a service that will be sent a secret.
pub fn secure_url(text: &str, setting: &str) -> Result<Url> {
    match Url::parse(text.trim()) {
        Ok(url) if url.scheme() == "https" || (url.scheme() == "http" && is_local(&url)) => Ok(url),
        _ => Err(Error::Blocked(format!(
            "{setting} must be an https:// URL."
        ))),
    }
}

fn unreachable(url: &Url, cause: String) -> Error {
    Error::Unreachable {
        host: url.origin().ascii_serialization(),
        cause,
    }
}

fn classify(error: reqwest::Error) -> Fault {
    match (error.is_builder(), error.is_connect()) {
        (true, _) => Fault::Permanent(Error::Blocked(format!(
            "The request is not valid: {}.",
            causes(error)
        ))),
        (_, true) => Fault::Connecting(causes(error)),
        _ => Fault::NoReply(causes(error)),
    }
}

fn causes(error: reqwest::Error) -> String {
    let error = error.without_url();
    let chain = std::iter::successors(Some(&error as &dyn std::error::Error), |error| {
        error.source()
    });
    chain
        .map(ToString::to_string)
        .collect::<Vec<_>>()
        .join(": ")
}

//! A proxy before the API server that gives Cluster API the sandbox's latency and faults.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use kubepool::sandbox::{Conditions, FaultKind, Logged, Weather};
use serde_json::{Value as Json, json};

use super::{Namespace, PROVIDER_TOKEN, READER_TOKEN, SERVER};
use crate::support::mock::{Answer, Asked, Mock};

/// A credential plugin that gives a new token each time.
const PLUGIN: &str = r#"echo "{\"apiVersion\": \"client.authentication.k8s.io/v1\", \"kind\": \"ExecCredential\", \"status\": {\"token\": \"link-$$\"}}""#;

pub struct Link(Arc<Shared>);

struct Shared {
    weather: Mutex<Weather>,
    /// Whether each token seen so far still works.
    tokens: Mutex<HashMap<String, bool>>,
    log: Mutex<Vec<Logged>>,
}

impl Link {
    /// Also writes the kubeconfig that leads through it.
    pub fn start(kubeconfig: &Path) -> Self {
        let weather = Weather::new(Conditions::default()).into();
        let link = Self(Arc::new(Shared {
            weather,
            tokens: Mutex::default(),
            log: Mutex::default(),
        }));
        let shared = link.0.clone();
        let server = Mock::start("http", move |asked| shared.answer(asked));
        let exec = json!({ "apiVersion": "client.authentication.k8s.io/v1", "command": "sh", "args": ["-c", PLUGIN] });
        std::fs::write(
            kubeconfig,
            Namespace::kubeconfig(&server.url, &json!({ "exec": exec })),
        )
        .unwrap();
        link
    }

    pub fn weather(&self) -> MutexGuard<'_, Weather> {
        self.0.weather.lock().unwrap()
    }

    pub fn take_log(&self) -> Vec<Logged> {
        std::mem::take(&mut self.0.log.lock().unwrap())
    }
}

impl Shared {
    fn answer(&self, asked: &Asked) -> Answer {
        let conditions = self.weather.lock().unwrap().conditions.clone();
        std::thread::sleep(Duration::from_millis(conditions.latency_ms));
        // A fault that is meant for a write must not be used up by the plan's dry run of it.
        let method = if asked.target.contains("dryRun") {
            "DRY-RUN"
        } else {
            &asked.method
        };
        let is_write = !["GET", "DRY-RUN"].contains(&method);
        let path = asked.target.split('?').next().unwrap();
        let fault = self
            .weather
            .lock()
            .unwrap()
            .fault(method, path, is_write)
            .map(|(kind, _)| kind);
        let is_signed_in = self.accepts(
            &asked.headers["authorization"],
            fault == Some(FaultKind::ExpiredToken),
        );
        let pass_on = || {
            forward(
                asked,
                if conditions.read_only {
                    READER_TOKEN
                } else {
                    PROVIDER_TOKEN
                },
            )
        };
        let hang_up = || (0, String::new(), String::new());
        let answer = match fault {
            Some(FaultKind::Dropped) => hang_up(),
            Some(FaultKind::Html) => (
                404,
                String::new(),
                "<html><body>Not Found</body></html>".into(),
            ),
            Some(FaultKind::BadGateway) => (502, String::new(), String::new()),
            Some(FaultKind::Throttled) => refusal(429, "TooManyRequests", "retry-after: 1\r\n"),
            Some(FaultKind::Busy) => refusal(409, "Conflict", ""),
            _ if !is_signed_in => refusal(401, "Unauthorized", ""),
            Some(FaultKind::LostReply) => (pass_on(), hang_up()).1,
            // Kubernetes has no operations that fail. The nearest thing is a write that lands after etcd gave up on it.
            Some(FaultKind::FailedOperation) => (pass_on(), refusal(500, "InternalError", "")).1,
            Some(FaultKind::Truncated) => {
                let (status, headers, body) = pass_on();
                (status, headers, body.chars().take(body.len() / 2).collect())
            }
            Some(FaultKind::ExpiredToken) | None => pass_on(),
        };
        let (method, target, body) = (asked.method.clone(), asked.target.clone(), Json::Null);
        self.log.lock().unwrap().push(Logged {
            method,
            target,
            body,
            status: answer.0,
            answer: Json::Null,
            fault,
        });
        answer
    }

    fn accepts(&self, token: &str, all_expire: bool) -> bool {
        let mut tokens = self.tokens.lock().unwrap();
        tokens.entry(token.to_owned()).or_insert(true);
        tokens.values_mut().for_each(|works| *works &= !all_expire);
        tokens[token]
    }
}

fn refusal(code: u16, reason: &str, headers: &str) -> Answer {
    let status = json!({ "kind": "Status", "status": "Failure", "code": code, "reason": reason, "message": reason });
    (code, headers.to_owned(), status.to_string())
}

fn forward(asked: &Asked, token: &str) -> Answer {
    let mut request = SERVER.request_as(token, asked.method.parse().unwrap(), &asked.target[1..]);
    if let Some(kind) = asked.headers.get("content-type") {
        request = request
            .header("content-type", kind)
            .body(asked.body.clone());
    }
    let reply = request.send().unwrap();
    let headers = format!(
        "audit-id: {}\r\n",
        reply.headers()["audit-id"].to_str().unwrap()
    );
    (reply.status().as_u16(), headers, reply.text().unwrap())
}

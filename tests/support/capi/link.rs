//! A proxy before the API server that gives Cluster API the sandbox's latency and faults.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use kubepool::sandbox::{Conditions, FaultKind, Logged, RequestKind, Weather};
use serde_json::{Value as Json, json};

use super::{Namespace, PROVIDER_TOKEN, READER_TOKEN, SERVER};
use crate::support::mock::{Answer, Asked, Mock};

/// A credential plugin that gives a new token each time.
const PLUGIN: &str = r#"echo "{\"apiVersion\": \"client.authentication.k8s.io/v1\", \"kind\": \"ExecCredential\", \"status\": {\"token\": \"link-$$\"}}""#;

pub struct Link(Arc<Shared>);

struct Shared {
    ns: Namespace,
    weather: Mutex<Weather>,
    /// Whether each token seen so far still works.
    tokens: Mutex<HashMap<String, bool>>,
    log: Mutex<Vec<Logged>>,
}

impl Link {
    /// Also writes the kubeconfig that leads through it.
    pub fn start(kubeconfig: &Path, ns: &Namespace) -> Self {
        let weather = Weather::new(Conditions::default()).into();
        let link = Self(Arc::new(Shared {
            ns: ns.clone(),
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
        let path = asked.target.split('?').next().unwrap();
        let is_owner = ["/clusters", "/machinedeployments", "/machinepools"]
            .iter()
            .any(|it| path.contains(it));
        let effect = match method {
            "GET" | "DRY-RUN" => RequestKind::Reads,
            _ if is_owner && is_creation(asked) => RequestKind::Creates,
            _ => RequestKind::Changes,
        };
        let fault = self
            .weather
            .lock()
            .unwrap()
            .fault(method, path, effect)
            .map(|(kind, _)| kind);
        let is_signed_in = self.accepts(
            &asked.headers["authorization"],
            fault == Some(FaultKind::ExpiredToken),
        );
        let pass_on = || {
            if let Some(refusal) = self.vetoed(asked) {
                return refusal;
            }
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
            Some(FaultKind::ThrottledBare) => refusal(429, "TooManyRequests", ""),
            Some(FaultKind::NotFound) => refusal(404, "NotFound", ""),
            Some(FaultKind::Forbidden) => refusal(403, "Forbidden", ""),
            Some(FaultKind::Forestalled) => {
                self.ns
                    .forestall(serde_json::from_slice(&asked.body).unwrap());
                refusal(503, "ServiceUnavailable", "")
            }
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

    /// An admission webhook's refusal. A managed pool meets a late veto in the controller instead.
    fn vetoed(&self, asked: &Asked) -> Option<Answer> {
        let veto = self.ns.veto(&String::from_utf8_lossy(&asked.body))?;
        let is_spared = ["dryRun", "machinepools"]
            .iter()
            .any(|it| asked.target.contains(it));
        if (veto.late && is_spared) || !is_creation(asked) {
            return None;
        }

        let message = format!(
            "admission webhook \"policy.test\" denied the request: {}",
            veto.reason()
        );
        Some((400, String::new(), status(400, "BadRequest", &message)))
    }

    fn accepts(&self, token: &str, all_expire: bool) -> bool {
        let mut tokens = self.tokens.lock().unwrap();
        tokens.entry(token.to_owned()).or_insert(true);
        tokens.values_mut().for_each(|works| *works &= !all_expire);
        tokens[token]
    }
}

/// A server-side apply creates its object if there is none.
fn is_creation(asked: &Asked) -> bool {
    let is_apply = asked
        .headers
        .get("content-type")
        .is_some_and(|it| it.contains("apply-patch"));
    let path = asked.target[1..].split('?').next().unwrap();
    asked.method == "POST" || (is_apply && SERVER.get(path).is_null())
}

fn status(code: u16, reason: &str, message: &str) -> String {
    let status = json!({
        "kind": "Status", "status": "Failure", "code": code, "reason": reason, "message": message,
    });
    status.to_string()
}

fn refusal(code: u16, reason: &str, headers: &str) -> Answer {
    (code, headers.to_owned(), status(code, reason, reason))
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

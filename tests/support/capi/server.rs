//! A real kube-apiserver and etcd, shared by the tests of one process. Each test has a namespace.

use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use aws_lc_rs::encoding::AsDer;
use base64::Engine;
use reqwest::Method;
use reqwest::blocking::{Client, RequestBuilder};
use serde_json::{Value as Json, json};

use crate::support::tool;

pub const TEST_TOKEN: &str = "test-token";
pub const PROVIDER_TOKEN: &str = "provider-token-5e1f";
/// May only read.
pub const READER_TOKEN: &str = "reader-token-77aa";

pub struct Server {
    pub url: String,
    pub certificate: String,
    /// Signs client certificates.
    pub client_authority: rcgen::CertifiedIssuer<'static, rcgen::KeyPair>,
    pub audit_log: PathBuf,
    /// Goes when the servers do.
    pub folder: PathBuf,
    client: Client,
    _keeper: Child,
}

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port()
}

pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(180);
    while !holds() {
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(100));
    }
}

impl Server {
    pub fn start() -> Self {
        let folder = tempfile::tempdir().unwrap().keep();
        let own = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        let mut authority = rcgen::CertificateParams::default();
        authority.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
        let client_authority =
            rcgen::CertifiedIssuer::self_signed(authority, rcgen::KeyPair::generate().unwrap())
                .unwrap();
        let signing_key = aws_lc_rs::rsa::KeyPair::generate(aws_lc_rs::rsa::KeySize::Rsa2048)
            .unwrap()
            .as_der()
            .unwrap();
        let signing_key = base64::engine::general_purpose::STANDARD.encode(signing_key.as_ref());
        let audit = json!({ "apiVersion": "audit.k8s.io/v1", "kind": "Policy", "omitStages": ["RequestReceived"], "rules": [{ "level": "Metadata", "users": ["provider", "reader"] }] });
        for (name, content) in [
            ("tls.crt", own.cert.pem()),
            ("tls.key", own.signing_key.serialize_pem()),
            ("clients.crt", client_authority.pem()),
            (
                "sa.key",
                format!("-----BEGIN PRIVATE KEY-----\n{signing_key}\n-----END PRIVATE KEY-----\n"),
            ),
            (
                "tokens.csv",
                format!(
                    "{TEST_TOKEN},test,1,system:masters\n{PROVIDER_TOKEN},provider,2,system:masters\n{READER_TOKEN},reader,3\n"
                ),
            ),
            ("audit.json", audit.to_string()),
        ] {
            std::fs::write(folder.join(name), content).unwrap();
        }
        let port = free_port();
        let certificate = reqwest::Certificate::from_der(own.cert.der()).unwrap();
        let server = Self {
            url: format!("https://127.0.0.1:{port}"),
            certificate: own.cert.pem(),
            client_authority,
            audit_log: folder.join("audit.log"),
            client: Client::builder()
                .tls_certs_only([certificate])
                .no_proxy()
                .timeout(None)
                .build()
                .unwrap(),
            _keeper: keep_running(&folder, port),
            folder,
        };
        eventually("the API server", || {
            server
                .request(Method::GET, "readyz")
                .send()
                .is_ok_and(|reply| reply.status().is_success())
        });
        server
    }

    /// A kubeconfig that trusts this server, which it reaches at `url`.
    pub fn kubeconfig(&self, url: &str, user: &Json) -> String {
        let authority = base64::engine::general_purpose::STANDARD.encode(&self.certificate);
        format!(
            "apiVersion: v1\nkind: Config\ncurrent-context: test\nclusters:\n- name: test\n  cluster:\n    server: {url}\n    \
             certificate-authority-data: {authority}\ncontexts:\n- name: test\n  context: {{cluster: test, user: test}}\n\
             users:\n- name: test\n  user: {user}\n"
        )
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.request_as(TEST_TOKEN, method, path)
    }

    pub fn request_as(&self, token: &str, method: Method, path: &str) -> RequestBuilder {
        self.client
            .request(method, format!("{}/{path}", self.url))
            .bearer_auth(token)
    }

    /// Null if there is no such object.
    pub fn get(&self, path: &str) -> Json {
        let reply = self.request(Method::GET, path).send().unwrap();
        if reply.status().is_success() {
            reply.json().unwrap()
        } else {
            Json::Null
        }
    }

    fn patch(&self, path: &str, kind: &str, body: String) -> Result<(), String> {
        let reply = self
            .request(Method::PATCH, path)
            .header("content-type", format!("application/{kind}"))
            .body(body)
            .send()
            .unwrap();
        if reply.status().is_success() {
            Ok(())
        } else {
            Err(format!("{path}: {}", reply.text().unwrap()))
        }
    }

    /// Applies an object under the name that its path ends in.
    pub fn apply(&self, path: &str, mut object: Json) -> Result<(), String> {
        object["metadata"]["name"] = path.rsplit('/').next().into();
        self.apply_text(path, object.to_string())
    }

    pub fn apply_text(&self, path: &str, manifest: String) -> Result<(), String> {
        self.patch(
            &format!("{path}?fieldManager=test&force=true"),
            "apply-patch+yaml",
            manifest,
        )
    }

    pub fn merge(&self, path: &str, patch: &Json) -> Result<(), String> {
        self.patch(
            &format!("{path}?fieldManager=outsider"),
            "merge-patch+json",
            patch.to_string(),
        )
    }

    pub fn delete(&self, path: &str) {
        self.request(Method::DELETE, path).send().unwrap();
    }
}

/// Runs both servers under a shell that ends them, and removes their folder, when this process closes its input.
fn keep_running(folder: &Path, port: u16) -> Child {
    let (client, peer) = (
        format!("http://127.0.0.1:{}", free_port()),
        format!("http://127.0.0.1:{}", free_port()),
    );
    let script = format!(
        r#""$1" --data-dir data --unsafe-no-fsync --listen-client-urls {client} --advertise-client-urls {client} --listen-peer-urls {peer} \
            --initial-advertise-peer-urls {peer} --initial-cluster default={peer} &
        etcd=$!
        "$2" --etcd-servers={client} --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --secure-port={port} \
            --endpoint-reconciler-type=none --tls-cert-file=tls.crt --tls-private-key-file=tls.key --token-auth-file=tokens.csv \
            --client-ca-file=clients.crt --authorization-mode=RBAC --service-account-issuer=https://127.0.0.1:{port} \
            --service-account-key-file=sa.key --service-account-signing-key-file=sa.key --service-cluster-ip-range=10.0.0.0/24 \
            --disable-admission-plugins=ServiceAccount,TaintNodesByCondition --feature-gates=WatchList=false \
            --audit-policy-file=audit.json --audit-log-path=audit.log &
        server=$!
        read -r _
        kill -9 $server $etcd
        wait
        rm -rf "$3""#
    );
    let mut shell = Command::new("/bin/sh");
    shell
        .args(["-c", &script, "keeper"])
        .args([tool("etcd"), tool("kube-apiserver"), folder.into()])
        .current_dir(folder)
        .env_clear()
        .env("PATH", "/usr/bin:/bin");
    shell
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap()
}

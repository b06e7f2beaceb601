use std::os::unix::fs::PermissionsExt;

use base64::Engine;
use serde_json::json;

use super::{kubeadm_cluster, project};
use crate::support::capi::{Namespace, PROVIDER_TOKEN, SERVER};

#[test]
fn every_way_of_the_kubernetes_provider_works() {
    let p = project();
    kubeadm_cluster(&p, "v1.33.7");
    p.set_env("KUBE_CONFIG_PATH", None);
    let with = |capi: &str| {
        let source = format!(
            "data \"kubepool_cluster\" \"it\" {{\nid = \"{}\"\n}}",
            p.cluster_id()
        );
        p.write(&[
            format!("provider \"kubepool\" {{\ncapi {{\n{capi}\n}}\n}}"),
            source,
        ])
        .plan()
    };
    with("").fails(&["No management cluster", "KUBECONFIG", "in-cluster"]);

    let address = format!(
        "host = {:?}\ncluster_ca_certificate = {:?}\n",
        SERVER.url, SERVER.certificate
    );
    with(&format!("{address}token = \"{PROVIDER_TOKEN}\"")).succeeds();
    with(&format!("{address}token = \"wrong\"")).fails(&["401"]);
    with(&format!(
        "host = {:?}\ntoken = \"{PROVIDER_TOKEN}\"",
        SERVER.url
    ))
    .fails(&["Could not reach", "certificate"]);

    let (key, mut reader) = (
        rcgen::KeyPair::generate().unwrap(),
        rcgen::CertificateParams::default(),
    );
    reader
        .distinguished_name
        .push(rcgen::DnType::CommonName, "reader");
    let certificate = reader
        .signed_by(&key, &SERVER.client_authority)
        .unwrap()
        .pem();
    with(&format!(
        "{address}client_certificate = {certificate:?}\nclient_key = {:?}",
        key.serialize_pem()
    ))
    .succeeds();

    let credential = json!({ "apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": { "token": "TOKEN" } });
    let plugin = p.file(
        "bin/login",
        &format!("#!/bin/sh\necho '{credential}' | sed \"s/TOKEN/$1$REST/\"\n"),
    );
    std::fs::set_permissions(plugin, std::fs::Permissions::from_mode(0o755)).unwrap();
    let (start, rest) = PROVIDER_TOKEN.split_at(5);
    let exec = format!(
        "exec {{\napi_version = \"client.authentication.k8s.io/v1\"\ncommand = \"login\"\nargs = [\"{start}\"]\nenv = {{ REST = \"{rest}\" }}\n}}"
    );
    with(&format!("{address}{exec}")).succeeds();

    // As saved on Windows, in two files of which one refers to a third, and with a file that is not there.
    let whole = Namespace::kubeconfig(
        &SERVER.url,
        &json!({ "client-certificate": "reader.crt", "client-key-data": base64::engine::general_purpose::STANDARD.encode(key.serialize_pem()) }),
    );
    let (clusters, users) = whole.split_at(whole.find("users:").unwrap());
    p.file("kube/reader.crt", &certificate);
    let files = [
        p.path("absent"),
        p.file(
            "one",
            &format!(
                "\u{feff}{}",
                clusters
                    .replace("current-context: test", "current-context: other")
                    .replace('\n', "\r\n")
            ),
        ),
        p.file("kube/two", users),
    ];
    p.set_env("KUBECONFIG", std::env::join_paths(files).unwrap().to_str());
    with("").fails(&["no context \"other\"", "It has: test"]);
    with("config_context = \"test\"").succeeds();

    // A pod's token and authority are at fixed paths, which a test may not write to.
    p.set_env("KUBECONFIG", None);
    p.set_env("KUBERNETES_SERVICE_HOST", Some("127.0.0.1"));
    with("").fails(&["in-cluster:"]);
}

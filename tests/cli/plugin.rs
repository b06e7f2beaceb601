//! The plugin process itself.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::process::Child;

use base64::Engine;
use kubepool::backend::http::Trust;
use rustls::pki_types::PrivatePkcs8KeyDer;
use serde_json::Value as Json;

use crate::support::{Cli, Cloud, Project};

const COOKIE: (&str, &str) = (
    "TF_PLUGIN_MAGIC_COOKIE",
    "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2",
);
/// The HTTP/2 preface and an empty SETTINGS frame, which any gRPC server answers.
const HELLO: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\x04\0\0\0\0\0";

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

impl Running {
    fn line_with(&mut self, word: &str) -> String {
        BufReader::new(self.0.stdout.as_mut().unwrap())
            .lines()
            .map(Result::unwrap)
            .find(|line| line.contains(word))
            .unwrap()
    }
}

fn is_answered(mut stream: impl Read + Write) -> bool {
    let mut frame = [0; 9];
    stream
        .write_all(HELLO)
        .and_then(|()| stream.read_exact(&mut frame))
        .is_ok()
        && frame[3] == 4
}

#[test]
fn only_the_client_with_the_clis_certificate_is_answered() {
    let p = Project::new(Cli::Terraform, Cloud::Aks);
    let [cli, stranger] =
        [(); 2].map(|()| rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap());
    let mut plugin = Running(
        p.program(crate::support::provider())
            .env(COOKIE.0, COOKIE.1)
            .env("PLUGIN_CLIENT_CERT", cli.cert.pem())
            .env("TMPDIR", p.path(""))
            .spawn()
            .unwrap(),
    );
    let line = plugin.line_with("|grpc|");
    let ["1", "6", "unix", socket, "grpc", certificate] = line.split('|').collect::<Vec<_>>()[..]
    else {
        panic!("{line}")
    };
    assert_eq!(
        std::path::Path::new(socket)
            .parent()
            .unwrap()
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o700
    );
    let connect = |identity: Option<&rcgen::CertifiedKey<rcgen::KeyPair>>| {
        let trust = Trust::only(vec![
            base64::engine::general_purpose::STANDARD_NO_PAD
                .decode(certificate)
                .unwrap()
                .into(),
        ]);
        let builder = rustls::ClientConfig::builder_with_provider(
            rustls::crypto::aws_lc_rs::default_provider().into(),
        )
        .with_safe_default_protocol_versions()
        .unwrap()
        .dangerous()
        .with_custom_certificate_verifier(std::sync::Arc::new(trust));
        let config = match identity {
            Some(it) => builder
                .with_client_auth_cert(
                    vec![it.cert.der().clone()],
                    PrivatePkcs8KeyDer::from(it.signing_key.serialize_der()).into(),
                )
                .unwrap(),
            None => builder.with_no_client_auth(),
        };
        rustls::StreamOwned::new(
            rustls::ClientConnection::new(config.into(), "localhost".try_into().unwrap()).unwrap(),
            UnixStream::connect(socket).unwrap(),
        )
    };
    assert!(!is_answered(UnixStream::connect(socket).unwrap()));
    assert!(!is_answered(connect(None)));
    assert!(!is_answered(connect(Some(&stranger))));
    assert!(is_answered(connect(Some(&cli))));
}

#[test]
fn it_does_not_start_without_a_client_certificate_or_outside_a_cli() {
    let p = Project::new(Cli::Terraform, Cloud::Aks);
    for (cookie, words) in [(COOKIE.1, "mutual TLS"), ("", "-debug")] {
        let output = p
            .program(crate::support::provider())
            .env(COOKIE.0, cookie)
            .output()
            .unwrap();
        assert!(
            !output.status.success()
                && output.stdout.is_empty()
                && String::from_utf8_lossy(&output.stderr).contains(words)
        );
    }
}

crate::on_both_clis!(Aks:
    one_debug_process_serves_many_commands_and_logs_json,
    state_from_a_newer_release_is_refused_and_missing_attributes_are_filled_in,
    an_unknown_provider_setting_skips_the_look_ups,
    a_request_over_four_mebibytes_is_served,
    every_attribute_has_a_description,
);

fn one_debug_process_serves_many_commands_and_logs_json(p: &Project) {
    let log = std::fs::File::create(p.path("provider.log")).unwrap();
    let mut plugin = Running(
        p.program(crate::support::provider())
            .arg("-debug")
            .env("TF_LOG", "debug")
            .env("TMPDIR", p.path(""))
            .stderr(log)
            .spawn()
            .unwrap(),
    );
    let line = plugin.line_with("TF_REATTACH_PROVIDERS=");
    p.file("cli.tfrc", "");
    p.set_env("TF_REATTACH_PROVIDERS", line.split('\'').nth(1));
    p.write(&[p.cluster(&p.at(0)), p.pool("apps", "")]).apply();
    p.write(&[p.cluster(&p.at(1)), p.pool("apps", "")]).apply();
    let log = std::fs::read_to_string(p.path("provider.log")).unwrap();
    assert!(log.contains("waiting for apps"));
    for line in log
        .lines()
        .map(|line| serde_json::from_str::<Json>(line).unwrap())
    {
        assert!(
            ["debug", "info"].contains(&line["@level"].as_str().unwrap())
                && line["@message"].is_string()
        );
        assert_eq!(
            line["@timestamp"].as_str().unwrap().len(),
            "2026-12-25T00:00:00.000000Z".len()
        );
    }
}

fn state_from_a_newer_release_is_refused_and_missing_attributes_are_filled_in(p: &Project) {
    p.write(&[p.cluster(&p.at(0))]).apply();
    let edited = |edit: &dyn Fn(&mut Json)| {
        let mut state = p.state_file();
        edit(&mut state["resources"][0]["instances"][0]);
        p.file("terraform.tfstate", &state.to_string());
    };
    edited(&|instance| {
        drop(
            instance["attributes"]["aks"]
                .as_object_mut()
                .unwrap()
                .remove("sku_tier"),
        )
    });
    p.is_settled();
    edited(&|instance| {
        instance["private"] = base64::engine::general_purpose::STANDARD
            .encode(r#"{"format":2}"#)
            .into()
    });
    p.plan().fails(&["format 2", "Upgrade the provider"]);
    edited(&|instance| instance["schema_version"] = 2.into());
    p.plan().fails(&["newer"]);
}

fn an_unknown_provider_setting_skips_the_look_ups(p: &Project) {
    let late = "resource \"terraform_data\" \"late\" {\ninput = \"kubepool-sandbox-secret\"\n}";
    let provider = "provider \"kubepool\" {\naks { client_secret = terraform_data.late.output }\n}";
    p.write(&[
        late.into(),
        provider.into(),
        p.cluster(&p.at(0)),
        p.pool("apps", "spot {}"),
    ])
    .plan()
    .succeeds();
    assert!(p.requests().is_empty());
    p.apply_saved().succeeds();
    p.is_settled();
}

fn a_request_over_four_mebibytes_is_served(p: &Project) {
    p.file(
        "big.json",
        &format!("{{\"padding\": \"{}\"}}", "x".repeat(5 << 20)),
    );
    p.write(&[
        p.cluster(&p.at(0)),
        p.pool("apps", "aks { extra_properties = file(\"big.json\") }"),
    ])
    .run(&["plan", "-json"])
    .succeeds();
}

fn every_attribute_has_a_description(p: &Project) {
    fn check(path: &str, json: &Json) -> usize {
        let children = json.as_object().into_iter().flatten();
        let own = json["attributes"]
            .as_object()
            .into_iter()
            .flatten()
            .inspect(|(name, attribute)| {
                assert!(
                    attribute["description"]
                        .as_str()
                        .is_some_and(|text| text.ends_with('.')),
                    "{path}/{name}"
                );
            });
        own.count()
            + children
                .map(|(name, child)| check(&format!("{path}/{name}"), child))
                .sum::<usize>()
    }
    let schemas: Json =
        serde_json::from_str(&p.write(&[]).run(&["providers", "schema", "-json"]).stdout).unwrap();
    assert!(check("", &schemas) > 300);
}

//! Where a token may go.

use std::sync::{Arc, Mutex};

use serde_json::json;

use super::{client, file, set, token};
use crate::aks_arguments::project;
use crate::support::mock::{Mock, ok};

#[test]
fn no_link_or_redirect_leads_a_token_or_a_secret_to_another_server() {
    let p = &project();
    let elsewhere = Mock::start("https", |_| ok(json!({})));
    let (client, sandbox, token, away) = (
        client(p),
        p.sandbox.url().to_owned(),
        token(p),
        elsewhere.url.clone(),
    );
    let trick = Arc::new(Mutex::new(""));
    let current = trick.clone();
    // It stands in for Entra and ARM, and passes ARM's requests on to the sandbox.
    let front = Mock::start("https", move |asked| {
        let (trick, origin) = (
            *current.lock().unwrap(),
            format!("https://{}", asked.headers["host"]),
        );
        match &asked.target {
            target if target.contains(trick) => {
                (307, format!("location: {away}{target}\r\n"), String::new())
            }
            target if target.starts_with("/metadata") => {
                ok(json!({ "authentication": { "loginEndpoint": origin } }))
            }
            target if target.ends_with("/token") => {
                ok(json!({ "access_token": token, "expires_in": 3600, "token_type": "Bearer" }))
            }
            target if trick == "a next page" && target.contains("kubernetesVersions") => {
                ok(json!({ "values": [], "nextLink": away }))
            }
            target => {
                let request =
                    client.request(asked.method.parse().unwrap(), format!("{sandbox}{target}"));
                let request = request
                    .header("authorization", &asked.headers["authorization"])
                    .body(asked.body.clone());
                let reply = request
                    .header("content-type", "application/json")
                    .send()
                    .unwrap();
                let poll = reply
                    .headers()
                    .get("azure-asyncoperation")
                    .map(|it| it.to_str().unwrap().replace(&sandbox, &away));
                let lines =
                    poll.map(|url| format!("azure-asyncoperation: {url}\r\nlocation: {url}\r\n"));
                (
                    reply.status().as_u16(),
                    lines.unwrap_or_default(),
                    reply.text().unwrap(),
                )
            }
        }
    });
    let trusted = file(
        p,
        "trusted.pem",
        &format!("{}{}", front.certificate, elsewhere.certificate),
    );
    set(
        p,
        &[
            ("SSL_CERT_FILE", &trusted),
            (
                "ARM_METADATA_HOSTNAME",
                front.url.trim_start_matches("https://"),
            ),
        ],
    );
    p.write(&[p.cluster(&p.at(0))]);
    for (what, words) in [
        ("/token", "307"),
        ("managedClusters", "307"),
        ("a next page", "next page is not on"),
    ] {
        *trick.lock().unwrap() = what;
        p.plan().fails(&[words]);
    }
    *trick.lock().unwrap() = "only the poll URL";
    p.apply();
    p.destroy();
    assert!(
        front
            .asked()
            .iter()
            .any(|it| it.method == "DELETE" && it.headers.contains_key("authorization"))
    );
    assert!(elsewhere.asked().is_empty());
}

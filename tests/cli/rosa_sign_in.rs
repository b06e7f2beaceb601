//! Signing in to OCM.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::{Value as Json, json};

use crate::rosa::{ocm, project};
use crate::support::Project;

fn jwt(claims: &Json) -> String {
    ["{}", &claims.to_string(), "unsigned"]
        .map(|part| URL_SAFE_NO_PAD.encode(part))
        .join(".")
}

/// A project whose plan needs OCM, and whose environment has the sandbox's URLs but no credentials.
fn signed_out() -> Project {
    let p = project();
    p.write(&[p.cluster(&p.at(0))]);
    p.set_env("RHCS_CLIENT_ID", None);
    p.set_env("RHCS_CLIENT_SECRET", None);
    p
}

/// The forms that have reached the token endpoint.
fn grants(p: &Project) -> Vec<Json> {
    p.requests()
        .into_iter()
        .filter(|it| it.target.ends_with("/token"))
        .map(|it| it.body)
        .collect()
}

#[test]
fn a_service_account_signs_in_once_and_a_wrong_secret_is_tried_once() {
    let p = project();
    p.write(&[p.cluster(&p.at(0)), p.pool("apps", "")])
        .plan()
        .succeeds();
    let client = &p.sandbox.environment()["RHCS_CLIENT_ID"];
    assert_eq!(
        grants(&p),
        [json!({ "grant_type": "client_credentials", "scope": "openid", "client_id": client })]
    );
    p.file(
        "provider.tf",
        "variable \"secret\" {}\nprovider \"kubepool\" {\nrosa { client_secret = var.secret }\n}",
    );
    p.set_env("TF_VAR_secret", Some("not-the-secret"));
    let plan = p.plan();
    plan.fails(&["refused the sign-in", "401"]);
    assert_eq!(
        (grants(&p).len(), plan.stdout.contains("not-the-secret")),
        (1, false)
    );
}

#[test]
fn an_offline_token_is_exchanged_from_either_variable() {
    let p = signed_out();
    let token = jwt(&json!({ "typ": "Offline" }));
    for variable in ["RHCS_TOKEN", "RHCS_REFRESH_TOKEN"] {
        p.set_env(variable, Some(&format!("{token}\n")));
        p.plan().succeeds();
        let form = json!({ "grant_type": "refresh_token", "refresh_token": token, "client_id": "cloud-services" });
        assert_eq!(grants(&p), [form]);
        p.set_env(variable, None);
    }
}

#[test]
fn an_access_token_is_used_as_it_is_until_it_expires() {
    let p = signed_out();
    p.set_env("RHCS_TOKEN", Some(&ocm::access_token(&p)));
    p.requests();
    p.plan().succeeds();
    assert_eq!(grants(&p).len(), 0);
    p.control("fault expired-token --on clusters_mgmt");
    p.plan().fails(&["401"]);
    p.set_env(
        "RHCS_TOKEN",
        Some(&jwt(&json!({ "typ": "Bearer", "exp": 1 }))),
    );
    p.plan()
        .fails(&["access token has expired", "service account"]);
}

#[test]
fn the_login_file_is_found_in_each_of_its_places_in_order() {
    let p = signed_out();
    p.set_env("RHCS_URL", None);
    p.set_env("RHCS_TOKEN_URL", None);
    let in_config = if cfg!(target_os = "macos") {
        "Library/Application Support"
    } else {
        ".config"
    };
    for place in [
        &format!("{in_config}/ocm/ocm.json"),
        ".ocm.json",
        "elsewhere.json",
    ] {
        let login = json!({
            "url": p.sandbox.url(), "token_url": format!("{}/sso/token", p.sandbox.url()), "client_id": "ocm-cli",
            "access_token": jwt(&json!({ "typ": "Bearer", "exp": 1 })), "refresh_token": place, "scopes": ["openid"],
        });
        let path = p.file(place, &login.to_string());
        p.set_env(
            "OCM_CONFIG",
            path.to_str().filter(|_| place == "elsewhere.json"),
        );
        p.plan().succeeds();
        assert_eq!(
            grants(&p),
            [
                json!({ "grant_type": "refresh_token", "refresh_token": place, "client_id": "ocm-cli" })
            ]
        );
    }
    p.file("elsewhere.json", "{");
    p.plan().fails(&["elsewhere.json is not JSON", "ocm login"]);
}

#[test]
fn a_token_is_renewed_before_it_expires_and_after_it_is_revoked() {
    let p = signed_out();
    p.set_env("RHCS_TOKEN", Some(&jwt(&json!({ "typ": "Offline" }))));
    p.control("fault expired-token --on clusters_mgmt");
    p.plan().succeeds();
    assert_eq!(grants(&p).len(), 2);
    p.control("conditions --token-seconds 12 --operation-ms 13000");
    p.apply_saved().succeeds();
    let requests = p.requests();
    assert!(
        requests
            .iter()
            .filter(|it| it.target.ends_with("/token"))
            .count()
            > 1
    );
    assert!(requests.iter().all(|it| it.status != 401));
}

#[test]
fn without_credentials_the_error_names_every_way_in() {
    let p = signed_out();
    p.plan().fails(&[
        "No OCM credentials",
        "RHCS_CLIENT_SECRET",
        "RHCS_TOKEN",
        "ocm.json",
        "ocm login",
    ]);
    assert_eq!(p.requests().len(), 0);
}

//! Requests that the provider would not send, put to the sandbox directly.

use kubepool::sandbox::Logged;
use reqwest::blocking::Client;
use serde_json::{Value as Json, json};

use crate::support::{Cli, Cloud, Project};

/// A client that is signed in as the provider was, with the requests that made a cluster and a pool.
struct Direct {
    p: Project,
    client: Client,
    token: String,
    creations: [Logged; 2],
}

impl Direct {
    fn new(cloud: Cloud) -> Self {
        let p = Project::new(Cli::Terraform, cloud);
        let pool = "node_count = 1\nspot {}\nlabels = { a = \"b\" }\ntags = { a = \"b\" }";
        p.write(&[p.cluster(&p.at(0)), p.pool("apps", pool)])
            .try_apply(&[])
            .succeeds();
        p.control("conditions --operation-ms 0");
        let log = p.requests();

        let pem = std::fs::read(p.sandbox.certificate_file()).unwrap();
        let certificate = reqwest::Certificate::from_pem(&pem).unwrap();
        let client = Client::builder()
            .no_proxy()
            .tls_certs_only([certificate])
            .build()
            .unwrap();
        let url = format!("{}/sso/token", p.sandbox.url());
        let scope = if cloud == Cloud::Aks {
            p.sandbox.url()
        } else {
            "openid"
        };
        let form = [
            ("grant_type", "refresh_token"),
            ("refresh_token", "any"),
            ("scope", scope),
        ];
        let grant: Json = client.post(url).form(&form).send().unwrap().json().unwrap();

        let creations: Vec<_> = log.into_iter().filter(|it| it.status == 201).collect();
        Self {
            p,
            client,
            token: grant["access_token"].as_str().unwrap().to_owned(),
            creations: creations.try_into().unwrap(),
        }
    }

    fn send(&self, method: &str, target: &str, body: &Json) -> (u16, Json) {
        let url = format!("{}{target}", self.p.sandbox.url());
        let request = self.client.request(method.parse().unwrap(), url);
        let reply = request.bearer_auth(&self.token).json(body).send().unwrap();
        (reply.status().as_u16(), reply.json().unwrap_or_default())
    }

    /// Sends the pool's creation again under another name, with a patch.
    fn create_pool(&self, name: &str, patch: Json) -> (u16, Json) {
        let Logged {
            method,
            target,
            body,
            ..
        } = &self.creations[1];
        let mut body = serde_json::from_str(&body.to_string().replace("apps", name)).unwrap();
        json_patch::merge(&mut body, &patch);
        self.send(method, &target.replace("apps", name), &body)
    }
}

/// The pointer of every value in a body.
fn pointers(prefix: &str, body: &Json) -> Vec<String> {
    let children: Vec<_> = match body {
        Json::Object(map) => map
            .iter()
            .map(|(key, it)| (key.replace('/', "~1"), it))
            .collect(),
        Json::Array(items) => items
            .iter()
            .enumerate()
            .map(|(index, it)| (index.to_string(), it))
            .collect(),
        _ => Vec::new(),
    };
    let below = children
        .iter()
        .flat_map(|(key, it)| pointers(&format!("{prefix}/{key}"), it));
    below.chain([prefix.to_owned()]).collect()
}

#[test]
fn no_value_of_a_wrong_shape_makes_the_sandbox_panic() {
    for cloud in [Cloud::Aks, Cloud::Rosa] {
        let direct = Direct::new(cloud);
        let wrong = [
            json!("x"),
            json!([]),
            json!([1]),
            json!({ "0": 1 }),
            json!(i64::MAX),
            json!(null),
        ];
        let shown = ["show main", "show main apps"].map(|line| direct.p.control(line));

        // The pool goes first, while its cluster stands. What the service adds may be sent too.
        for (index, name) in [(1, "apps"), (0, "main")] {
            let Logged {
                method,
                target,
                body,
                ..
            } = &direct.creations[index];
            let mut whole = shown[index].clone();
            json_patch::merge(&mut whole, body);

            for (pointer, value) in pointers("", &whole)
                .iter()
                .flat_map(|it| wrong.iter().map(move |value| (it, value)))
            {
                let mut body = whole.clone();
                *body.pointer_mut(pointer).unwrap() = value.clone();
                let remove = if index == 0 {
                    "delete-cluster main"
                } else {
                    "delete-pool main apps"
                };
                let census = direct.p.census();
                if census.is_some_and(|it| index == 0 || it.pool(name).is_some()) {
                    direct.p.control(remove);
                }

                let (status, answer) = direct.send(method, target, &body);
                assert!(status < 500, "{pointer} = {value}: {answer}");
            }
        }
    }
}

#[test]
fn a_preflight_gives_the_verdict_of_a_put_and_writes_nothing() {
    let direct = Direct::new(Cloud::Aks);
    let p = &direct.p;
    let scope = p
        .cluster_id()
        .split("/providers")
        .next()
        .unwrap()
        .to_owned();
    let validate = |kind: &str, patch: Json| {
        let mut resource = direct.creations[0].body.clone();
        json_patch::merge(
            &mut resource,
            &json!({ "name": "next", "apiVersion": "2025-10-01" }),
        );
        json_patch::merge(&mut resource, &patch);
        let body = json!({
            "provider": "Microsoft.ContainerService", "type": kind, "scope": scope,
            "location": "westeurope", "resources": [resource],
        });
        let target = "/providers/Microsoft.Resources/validateResources?api-version=2022-06-01";
        direct.send("POST", target, &body).1
    };
    let validated = |answer: Json| answer["properties"]["validatedResources"].clone();
    let cause = |answer: Json| answer["error"]["details"][0]["details"][0]["code"].clone();

    let id = p.cluster_id().replace("/main", "/next");
    assert_eq!(
        validated(validate("managedClusters", json!({}))),
        json!([id])
    );
    assert_eq!(validated(validate("snapshots", json!({}))), json!([]));
    let moved = json!({ "name": "main", "location": "northeurope" });
    assert_eq!(
        cause(validate("managedClusters", moved)),
        "PropertyChangeNotAllowed"
    );

    p.refuse_late(p.machine(false));
    assert_eq!(
        validated(validate("managedClusters", json!({}))),
        json!([id])
    );
    p.refuse(p.machine(false));
    assert_eq!(cause(validate("managedClusters", json!({}))), "BadRequest");

    p.sent_nothing();
    assert_eq!(p.sandbox.census().len(), 1);
}

#[test]
fn aks_refuses_a_subnet_outside_the_clusters_network() {
    let direct = Direct::new(Cloud::Aks);
    let subnet = |id: &str| json!({ "properties": { "vnetSubnetID": id } });

    let (_, answer) = direct.create_pool("a", subnet("/one/subnets/a"));
    assert!(
        answer.to_string().contains("using a managed subnet"),
        "{answer}"
    );

    direct
        .p
        .control(r#"edit-pool main workers {"vnetSubnetID": "/one/subnets/system"}"#);
    assert_eq!(direct.create_pool("a", subnet("/two/subnets/a")).0, 400);
    assert_eq!(direct.create_pool("a", subnet("/One/subnets/a")).0, 201);
}

#[test]
fn ocm_refuses_tags_outside_its_limits() {
    let direct = Direct::new(Cloud::Rosa);
    let create = |tags: Json| {
        direct
            .create_pool("a", json!({ "aws_node_pool": { "tags": tags } }))
            .0
    };

    assert_eq!(create(json!({ "team": "R&D, #1" })), 400);
    assert_eq!(create(json!({ "k".repeat(129): "v" })), 400);
    assert_eq!(create(json!({ "k": "v".repeat(257) })), 400);
    assert_eq!(
        create((0..26).map(|it| (it.to_string(), "v")).collect()),
        400
    );
    assert_eq!(create(json!({ "k".repeat(128): "a _.:/=+-@" })), 201);
}

//! Large fleets on AKS, made by copying one cluster, which is much faster than applying the rest.

use kubepool::sandbox::Logged;
use serde_json::Value as Json;

use super::Project;

impl Project {
    /// Writes one of the configurations in `benches/fleet`, for clusters of 100 pools, the default pool included.
    pub fn write_fleet(&self, configuration: &str, clusters: usize) {
        self.file("main.tf", configuration);
        self.file(
            "versions.tf",
            &format!("locals {{\nclusters = {clusters}\npools = 99\n}}"),
        );
    }

    /// Copies the cluster `fleet0` and its pools, in the sandbox and in state. `creation` is the requests that made it.
    pub fn multiply(&self, clusters: usize, creation: &[Logged]) {
        self.copy_in_sandbox(clusters, creation);
        self.copy_in_state(clusters);
    }

    fn copy_in_sandbox(&self, clusters: usize, creation: &[Logged]) {
        let certificate = reqwest::Certificate::from_pem(
            &std::fs::read(self.sandbox.certificate_file()).unwrap(),
        );
        let client = reqwest::blocking::Client::builder()
            .no_proxy()
            .tls_certs_only([certificate.unwrap()]);
        let client = client.build().unwrap();
        let Some(sign_in) = creation
            .iter()
            .find(|request| request.target.ends_with("/token"))
        else {
            return;
        };
        let grant = client
            .post(format!("{}{}", self.sandbox.url(), sign_in.target))
            .form(&sign_in.body)
            .send();
        let grant: Json = grant.unwrap().json().unwrap();
        let token = grant["access_token"].as_str().unwrap();
        self.control("conditions --operation-ms 0");
        for copy in 1..clusters {
            for put in creation
                .iter()
                .filter(|request| request.method == "PUT" && request.status < 300)
            {
                let body: Json =
                    serde_json::from_str(&renamed(&put.body.to_string(), copy)).unwrap();
                let url = format!("{}{}", self.sandbox.url(), renamed(&put.target, copy));
                client
                    .put(url)
                    .bearer_auth(token)
                    .json(&body)
                    .send()
                    .unwrap()
                    .error_for_status()
                    .unwrap();
                self.control("finish");
            }
        }
    }

    fn copy_in_state(&self, clusters: usize) {
        let mut state = self.state_file();
        for resource in state["resources"].as_array_mut().unwrap() {
            let first = resource["instances"].to_string();
            let copies = (0..clusters).flat_map(|copy| {
                serde_json::from_str::<Vec<Json>>(&renamed(&first, copy)).unwrap()
            });
            let numbered = copies.enumerate().map(|(index, mut instance)| {
                instance["index_key"] = index.into();
                // Each copy has a uid of its own, which it learns at its first read.
                let attributes = &mut instance["attributes"];
                attributes["uid"] = Json::Null;
                if let Some(uid) = attributes.pointer_mut("/default_node_pool/uid") {
                    *uid = Json::Null;
                }
                instance
            });
            resource["instances"] = numbered.collect();
        }
        self.file("terraform.tfstate", &state.to_string());
    }
}

fn renamed(text: &str, copy: usize) -> String {
    text.replace("fleet0", &format!("fleet{copy}"))
}

//! The same fleet in each contender's words: clusters of 100 pools, the default pool included.

use kubepool::sandbox::Logged;
use serde_json::Value as Json;

use crate::support::{Cli, Cloud, Project};

const ADDED_POOLS: usize = 99;

#[derive(Clone, Copy, PartialEq)]
pub enum Contender {
    Kubepool,
    Azurerm,
    /// As many `terraform_data`: what the CLI costs by itself.
    Floor,
}

impl Contender {
    pub fn name(self) -> &'static str {
        match self {
            Self::Kubepool => "kubepool",
            Self::Azurerm => "azurerm",
            Self::Floor => "terraform_data",
        }
    }

    fn configuration(self) -> &'static str {
        match self {
            Self::Kubepool => include_str!("kubepool.tf"),
            Self::Azurerm => include_str!("azurerm.tf"),
            Self::Floor => include_str!("floor.tf"),
        }
    }
}

pub struct Estate {
    pub project: Project,
}

impl Estate {
    pub fn new(contender: Contender) -> Self {
        let project = Project::new(Cli::Terraform, Cloud::Aks);
        std::fs::remove_file(project.path("versions.tf")).unwrap();
        project.use_providers(&["azurerm"]);
        project.file("main.tf", contender.configuration());
        let estate = Self { project };
        estate.ask_for(1);
        estate
    }

    fn ask_for(&self, clusters: usize) {
        self.project.file("size.tf", &format!("locals {{\nclusters = {clusters}\npools = {ADDED_POOLS}\n}}"));
    }

    /// Copies the first cluster in the sandbox and in state, which is much faster than applying the rest.
    pub fn multiply(&self, clusters: usize, creation: &[Logged]) {
        self.copy_in_sandbox(clusters, creation);
        self.copy_in_state(clusters);
        self.ask_for(clusters);
    }

    fn copy_in_sandbox(&self, clusters: usize, creation: &[Logged]) {
        let project = &self.project;
        let certificate = reqwest::Certificate::from_pem(&std::fs::read(project.sandbox.certificate_file()).unwrap());
        let client = reqwest::blocking::Client::builder().no_proxy().tls_certs_only([certificate.unwrap()]);
        let client = client.build().unwrap();
        let Some(sign_in) = creation.iter().find(|request| request.target.ends_with("/token")) else { return };
        let grant = client.post(format!("{}{}", project.sandbox.url(), sign_in.target)).form(&sign_in.body).send();
        let grant: Json = grant.unwrap().json().unwrap();
        let token = grant["access_token"].as_str().unwrap();
        project.control("conditions --operation-ms 0");
        for copy in 1..clusters {
            for put in creation.iter().filter(|request| request.method == "PUT" && request.status < 300) {
                let body: Json = serde_json::from_str(&renamed(&put.body.to_string(), copy)).unwrap();
                let url = format!("{}{}", project.sandbox.url(), renamed(&put.target, copy));
                client.put(url).bearer_auth(token).json(&body).send().unwrap().error_for_status().unwrap();
                project.control("finish");
            }
        }
    }

    fn copy_in_state(&self, clusters: usize) {
        let project = &self.project;
        let mut state = project.state_file();
        for resource in state["resources"].as_array_mut().unwrap() {
            let first = resource["instances"].to_string();
            let copies =
                (0..clusters).flat_map(|copy| serde_json::from_str::<Vec<Json>>(&renamed(&first, copy)).unwrap());
            let numbered = copies.enumerate().map(|(index, mut instance)| {
                instance["index_key"] = index.into();
                instance
            });
            resource["instances"] = numbered.collect();
        }
        project.file("terraform.tfstate", &state.to_string());
    }
}

fn renamed(text: &str, copy: usize) -> String {
    text.replace("fleet0", &format!("fleet{copy}"))
}

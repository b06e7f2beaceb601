//! The same fleet in each contender's words.

use crate::support::{Cli, Cloud, Project};

#[derive(Clone, Copy, PartialEq)]
pub enum Contender {
    Kubepool,
    /// The cloud's own provider.
    Peer,
    /// As many `terraform_data`: what the CLI costs by itself.
    Floor,
}

impl Contender {
    pub fn name(self, cloud: Cloud) -> &'static str {
        match (self, cloud) {
            (Self::Kubepool, _) => "kubepool",
            (Self::Floor, _) => "terraform_data",
            (Self::Peer, Cloud::Eks) => "aws",
            (Self::Peer, Cloud::Gke) => "google",
            (Self::Peer, _) => "azurerm",
        }
    }

    /// On AKS, clusters of 100 pools, the default pool included. Elsewhere, one cluster of 30.
    pub fn configuration(self, cloud: Cloud) -> &'static str {
        match (self, cloud) {
            (Self::Floor, _) => include_str!("aks/floor.tf"),
            (Self::Kubepool, Cloud::Eks) => include_str!("eks/kubepool.tf"),
            (Self::Kubepool, Cloud::Gke) => include_str!("gke/kubepool.tf"),
            (Self::Kubepool, _) => include_str!("aks/kubepool.tf"),
            (Self::Peer, Cloud::Eks) => include_str!("eks/aws.tf"),
            (Self::Peer, Cloud::Gke) => include_str!("gke/google.tf"),
            (Self::Peer, _) => include_str!("aks/azurerm.tf"),
        }
    }

    pub fn project(self, cloud: Cloud) -> Project {
        let project = untuned(cloud);
        project.use_providers(&[Self::Peer.name(cloud)]);
        if cloud == Cloud::Gke {
            project.sign_in_with_google_token();
        }
        project.write_fleet(self.configuration(cloud), 1);
        project
    }
}

/// The tests tune Go's collector, and users do not.
pub fn untuned(cloud: Cloud) -> Project {
    let project = Project::new(Cli::Terraform, cloud);
    project.set_env("GOGC", None);
    project
}

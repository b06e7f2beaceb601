//! The same fleet in each contender's words: clusters of 100 pools, the default pool included.

use crate::support::{Cli, Cloud, Project};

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

    pub fn configuration(self) -> &'static str {
        match self {
            Self::Kubepool => include_str!("kubepool.tf"),
            Self::Azurerm => include_str!("azurerm.tf"),
            Self::Floor => include_str!("floor.tf"),
        }
    }

    pub fn project(self) -> Project {
        let project = Project::new(Cli::Terraform, Cloud::Aks);
        project.use_providers(&["azurerm"]);
        project.write_fleet(self.configuration(), 1);
        project
    }
}

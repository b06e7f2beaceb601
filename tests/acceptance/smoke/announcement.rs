//! What the journey says before it creates anything. It asks no service.

use super::steps::{self, Work};
use super::{cleanup, site};
use crate::support::Cloud;

/// For a run without TF_ACC=1.
pub fn preview() -> String {
    const NAME: &str = "acc and six random characters";
    let journeys = if std::env::var_os("KUBEPOOL_ACC_CLUSTER").is_some() {
        of(Cloud::of_account(), NAME)
    } else {
        let all = Cloud::ALL.iter().map(|cloud| creations(*cloud, NAME));
        all.collect::<Vec<_>>().join("\n")
            + "\nKUBEPOOL_ACC_CLUSTER chooses one. docs/guides/first-run.md has the settings.\n"
    };
    format!(
        "{journeys}\n\
         Nothing was created. This makes real clusters, which cost money. Set TF_ACC=1 to go on."
    )
}

pub fn of(cloud: Cloud, name: &str) -> String {
    let steps = steps::of(cloud);
    let taken = steps
        .iter()
        .filter(|step| !matches!(step.work, Work::OutOfReach(_)));
    let names = taken.map(|step| step.name).chain([cleanup::NAME]);
    let list: String = names.map(|name| format!("  - {name}\n")).collect();
    let creations = creations(cloud, name);
    let caution = "The clean-up needs your credentials too, so use ones that renew themselves.";
    format!("\n{creations}Its steps are:\n{list}{caution}\n{}", sequel())
}

fn sequel() -> &'static str {
    let versions = std::env::var("KUBEPOOL_ACC_VERSIONS").unwrap_or_default();
    if versions.split_whitespace().count() < 3 {
        return "";
    }
    "\nKUBEPOOL_ACC_VERSIONS has three versions, so the suite follows, unless TEST_FLAGS=smoke.\n\
     It makes a larger cluster for nearly every scenario, and takes many hours.\n"
}

fn creations(cloud: Cloud, name: &str) -> String {
    let title = kubepool::backend::named(&cloud.block_name())
        .unwrap()
        .title();
    let machine =
        site::machine(cloud).unwrap_or_else(|| "the type in KUBEPOOL_ACC_MACHINES".into());

    let mut lines = vec![format!("one cluster, called {name}")];
    lines.extend(match cloud {
        Cloud::Aks => {
            Some("the resource group, load balancer and address that AKS makes for it".into())
        }
        Cloud::Capi => {
            Some("the control plane and the infrastructure that your capi block describes".into())
        }
        Cloud::Gke => Some(
            "only if GKE refuses a cluster without nodes, a default pool of one node in each zone"
                .into(),
        ),
        Cloud::Eks | Cloud::Rosa => None,
    });
    lines.extend(
        site::default_nodes(cloud).map(|count| format!("a default pool of {count} x {machine}")),
    );
    lines.push(format!("a pool of 1 x {machine}, which is replaced once"));
    lines.push("the spare nodes that the service adds while it upgrades a pool".into());
    if cloud != Cloud::Capi {
        lines.push("a few pools with no nodes, one at a time".into());
    }

    let list: String = lines.iter().map(|line| format!("  - {line}\n")).collect();
    format!("On {title}, the smoke journey creates, and then deletes:\n{list}")
}

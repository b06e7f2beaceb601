//! What is kept of a Machine, to tell which Node it is and which pool it belongs to.

use serde::Deserialize;
use serde_json::Value as Json;

use super::objects::{DEPLOYMENT_LABEL, name_of};
use crate::backend::kubernetes::Summary;
use crate::backend::wire::text_at;

#[derive(Deserialize)]
#[serde(from = "Json")]
pub struct Machine {
    pub name: String,
    pub provider_id: Option<String>,
    /// The name of its MachineDeployment or MachinePool.
    pub owner: Option<String>,
}

impl From<Json> for Machine {
    fn from(machine: Json) -> Self {
        let owner = [DEPLOYMENT_LABEL, "cluster.x-k8s.io/pool-name"]
            .iter()
            .find_map(|key| machine["metadata"]["labels"][key].as_str());

        Self {
            name: name_of(&machine).to_owned(),
            provider_id: text_at(&machine, "spec.providerID").map(str::to_owned),
            owner: owner.map(str::to_owned),
        }
    }
}

impl Summary for Machine {
    fn weight(&self) -> usize {
        let optional = [&self.provider_id, &self.owner].into_iter().flatten();
        size_of::<Self>() + self.name.len() + optional.map(String::len).sum::<usize>()
    }
}

//! Private state. Only what stays put belongs here: a change makes `plan -refresh-only` report drift.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::versions;
use crate::model::arguments::DEFAULT_POOL;
use crate::model::field::Adopted;
use crate::model::{LiveCluster, Tree, Version};

/// Raise it when a field changes its meaning, and convert older ones where they are read.
const FORMAT: u32 = 1;

/// What the CLI keeps of one resource.
#[derive(Clone, Debug, Default)]
pub struct Stored {
    /// Null if the resource does not exist.
    pub state: Tree,
    pub memory: Memory,
}

impl Stored {
    pub fn new(state: Tree) -> Self {
        Self {
            state,
            memory: Memory::default(),
        }
    }

    /// What is stored of a resource that does not exist.
    pub fn none() -> &'static Self {
        static NONE: LazyLock<Stored> = LazyLock::new(Stored::default);
        &NONE
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    format: FormatNumber,
    /// The control plane's version at a pool's last read or apply.
    #[serde(skip_serializing_if = "is_default")]
    pub control_plane: Option<String>,
    /// Every id of the cluster.
    #[serde(skip_serializing_if = "is_default")]
    pub cluster_ids: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub origin: Origin,
    #[serde(skip_serializing_if = "is_default")]
    pub adopted: Adopted,
    #[serde(skip_serializing_if = "is_default")]
    pub default_pool_adopted: Adopted,
    /// The pools that `default_node_pool` stands for.
    #[serde(skip_serializing_if = "is_default")]
    pub default_pools: Vec<String>,
    /// From a plan to its apply. Every plan sets it anew.
    #[serde(skip_serializing_if = "is_default")]
    pub intent: Intent,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// A configuration has been applied to it.
    #[default]
    Applied,
    /// Imported or moved, and only its id is known.
    Stub,
    /// Imported or moved, and read.
    Imported,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Intent {
    pub upgrades_cluster: bool,
    pub upgrades_pool: bool,
    pub rotates_pool: bool,
    /// The ids of the existing cluster that a new pool joins. The CLIs also hand this to the delete of the pool that it
    /// replaces, which thus knows that its cluster stays.
    pub joins: Vec<String>,
    /// What the plan claimed in the ledger, to be handed on if a replacement's plan follows.
    pub claims: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "u32", into = "u32")]
struct FormatNumber;

impl TryFrom<u32> for FormatNumber {
    type Error = String;

    fn try_from(format: u32) -> Result<Self, String> {
        let newer = || {
            format!(
                "It has format {format}, from a newer release of kubepool. Upgrade the provider"
            )
        };
        (format <= FORMAT).then_some(Self).ok_or_else(newer)
    }
}

impl From<FormatNumber> for u32 {
    fn from(_: FormatNumber) -> Self {
        FORMAT
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Memory {
    pub fn stub() -> Self {
        Self {
            origin: Origin::Stub,
            ..Self::default()
        }
    }

    pub fn control_plane(&self) -> Option<Version> {
        self.control_plane.as_ref()?.parse().ok()
    }

    pub fn remember_ids(&mut self, cluster: &LiveCluster) {
        self.cluster_ids.clear();
        if !cluster.aliases.is_empty() {
            self.cluster_ids
                .extend(cluster.ids().map(ToString::to_string));
        }
    }

    /// Records what a pool's read or apply has seen of its cluster.
    pub fn remember_host(&mut self, cluster: &LiveCluster) {
        let version = versions::trusted(&cluster.observed, self.control_plane());
        self.control_plane = version.map(|version| version.to_string());
        self.remember_ids(cluster);
    }

    pub fn intending(self, intent: Intent) -> Self {
        Self { intent, ..self }
    }

    /// What to store after an apply that failed.
    pub fn unapplied(self) -> Self {
        Self {
            intent: Intent::default(),
            ..self
        }
    }

    /// What to store once `config` has been applied. Whatever it sets or state has dropped is no longer merely adopted.
    pub fn applied(mut self, config: &Tree, state: &Tree) -> Self {
        self.adopted
            .retain(|path| config[path].is_null() && state[path].is_set());
        let (config, state) = (&config[DEFAULT_POOL], &state[DEFAULT_POOL]);
        self.default_pool_adopted
            .retain(|path| config[path].is_null() && state[path].is_set());
        Self {
            origin: Origin::Applied,
            ..self.unapplied()
        }
    }
}

//! Private state. Only what stays put belongs here: a change makes `plan -refresh-only` report
//! drift.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::intent::{Candidate, Intent};
use super::versions;
use crate::backend;
use crate::model::arguments::DEFAULT_POOL;
use crate::model::field::{Adopted, document};
use crate::model::{ClusterId, LiveCluster, Tree, Version};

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
    /// The version in the cluster's configuration at a pool's last read, where the service moves
    /// past that by itself.
    #[serde(skip_serializing_if = "is_default")]
    pub cluster_pin: Option<Version>,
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
    /// What was applied to a cluster's fixed arguments that have been changed outside, by path.
    #[serde(skip_serializing_if = "is_default")]
    pub overtaken: BTreeMap<String, Tree>,
    /// The pools that were made to take over from a deposed one whose delete then failed.
    #[serde(skip_serializing_if = "is_default")]
    pub heirs: Vec<Candidate>,

    /// The arguments and blocks that are in state only because `strict_drift` found drift there.
    #[serde(skip_serializing_if = "is_default")]
    pub exposed: BTreeSet<String>,
    /// The imported values that it keeps out of `adopted` for the same reason.
    #[serde(skip_serializing_if = "is_default")]
    pub disowned: BTreeSet<String>,

    /// Whether it had failed before it was imported, and still has.
    #[serde(skip_serializing_if = "is_default")]
    pub has_inherited_failure: bool,

    // Each read sets these three anew, for the plan and the apply that follow it.
    #[serde(skip_serializing_if = "is_default")]
    pub foreseen: Option<Foreseen>,
    /// Whether the plan deletes the pool's cluster.
    #[serde(skip_serializing_if = "is_default")]
    pub cluster_goes: bool,
    /// Whether state that had no uid seems to have meant another cluster.
    #[serde(skip_serializing_if = "is_default")]
    pub is_in_doubt: bool,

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

/// A move of a pool's control plane that was planned before the pool was read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Foreseen {
    /// `None` while it is unknown.
    pub control_plane: Option<Version>,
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

fn is_still_adopted(config: &Tree, state: &Tree) -> bool {
    let parsed = |value: &Tree| document::parse(value.str()?).ok();
    match (parsed(config), parsed(state)) {
        (Some(given), Some(stored)) => given != stored,
        _ => config.is_null() && state.is_set(),
    }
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

    pub fn known_cluster_ids(&self) -> impl Iterator<Item = ClusterId> {
        let addresses = self.cluster_ids.iter().map(|text| backend::parse_id(text));
        addresses.flatten().map(|it| it.cluster)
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
            foreseen: None,
            cluster_goes: false,
            ..self
        }
    }

    /// What to store once `config` has been applied. Whatever it sets or state has dropped is no
    /// longer merely adopted, unless state still has the whole of an imported document.
    pub fn applied(mut self, config: &Tree, state: &Tree) -> Self {
        self.adopted
            .retain(|path| is_still_adopted(&config[path], &state[path]));
        let (config, state) = (&config[DEFAULT_POOL], &state[DEFAULT_POOL]);
        self.default_pool_adopted
            .retain(|path| is_still_adopted(&config[path], &state[path]));
        Self {
            origin: Origin::Applied,
            has_inherited_failure: false,
            exposed: BTreeSet::new(),
            disowned: BTreeSet::new(),
            ..self.unapplied()
        }
    }
}

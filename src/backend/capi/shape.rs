//! `infrastructure.kind` decides which objects make up a pool, and whose rules judge it.

use crate::backend::{NameRule, rules};
use crate::model::field::document;
use crate::model::{PoolSteps, SkewPolicy, Tree};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    AzureMachines,
    AwsMachines,
    /// Any other machine template, which is configured through `spec` alone.
    OtherMachines,
    Aks,
    Rosa,
}

/// The webhooks check no skew. This is what the preflight checks hold new machines back for.
const SKEW: SkewPolicy = SkewPolicy {
    service: "Cluster API",
    minors_allowed: 3,
    before: None,
    patch_counts: false,
    pool_steps: PoolSteps::Direct,
};

impl Shape {
    pub const ALL: [Self; 5] = [
        Self::AzureMachines,
        Self::AwsMachines,
        Self::OtherMachines,
        Self::Aks,
        Self::Rosa,
    ];

    /// While the kind is unknown, the shape with the most arguments stands in, so that none is
    /// refused too early.
    pub fn of(pool: &Tree) -> Self {
        pool["capi.infrastructure.kind"]
            .str()
            .map_or(Self::AzureMachines, Self::of_kind)
    }

    pub fn of_kind(kind: &str) -> Self {
        Self::ALL
            .into_iter()
            .find(|shape| shape.title() == kind.trim())
            .unwrap_or(Self::OtherMachines)
    }

    /// The kind itself, for every shape that has only one.
    pub fn title(self) -> &'static str {
        match self {
            Self::AzureMachines => "AzureMachineTemplate",
            Self::AwsMachines => "AWSMachineTemplate",
            Self::OtherMachines => "other machine templates",
            Self::Aks => "AzureManagedMachinePool",
            Self::Rosa => "ROSAMachinePool",
        }
    }

    /// Whether the pool is a MachinePool, which a cloud scales and rolls, and not a
    /// MachineDeployment.
    pub fn is_managed(self) -> bool {
        matches!(self, Self::Aks | Self::Rosa)
    }

    pub fn skew_policy(self) -> SkewPolicy {
        match self {
            Self::Aks => SkewPolicy {
                pool_steps: PoolSteps::Direct,
                ..rules::aks::SKEW
            },
            Self::Rosa => SkewPolicy {
                pool_steps: PoolSteps::Direct,
                ..rules::rosa::SKEW
            },
            _ => SKEW,
        }
    }

    pub fn name_rule(self, pool: &Tree) -> NameRule {
        match self {
            Self::Aks => rules::aks::name_rule(
                document::of(&pool["capi.infrastructure.spec"])["osType"]
                    .as_str()
                    .unwrap_or_default(),
            ),
            Self::Rosa => rules::rosa::NAMES,
            _ => NameRule {
                longest: 40,
                allows_hyphens: true,
                reserved: &[],
            },
        }
    }
}

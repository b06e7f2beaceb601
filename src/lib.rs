//! kubepool: a Terraform and OpenTofu provider for Kubernetes clusters and node pools.
//!
//! `provider` uses `planner`, `backend`, `gate` and `plugin`; `backend` uses `gate`; and all but
//! `plugin` use `model`. `sandbox` uses none of them, so that one mistake cannot pass on both sides
//! of a test.

pub mod backend;
pub mod gate;
pub mod model;
pub mod planner;
pub mod plugin;
pub mod provider;
pub mod sandbox;

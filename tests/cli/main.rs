//! Behaviour that users see, through real Terraform and OpenTofu.

#[path = "../support/mod.rs"]
mod support;

mod acceptance;
mod aks;
mod aks_arguments;
mod aks_mistakes;
mod aks_sign_in;
mod capi;
mod data;
mod day_two;
mod drift;
mod examples;
mod failures;
mod lifecycle;
mod plan_consistency;
mod plugin;
mod pools;
mod released;
mod rosa;
mod rosa_sign_in;
mod sandbox;
mod versions;

//! The rules that a managed service applies to a pool, whichever API the pool is made through.
//!
//! They stand apart from the back ends because Cluster API drives the same services.

pub mod aks;
mod common;
pub mod rosa;

pub use common::*;

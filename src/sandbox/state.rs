//! All that a running sandbox holds. Only the world outlives it.

use serde_json::Value as Json;

use super::address::SandboxAddress;
use super::conditions::{FaultKind, Weather};
use super::identity::Tokens;
use super::journal::Deletion;
use super::world::World;

#[derive(Clone, Debug)]
pub struct Logged {
    pub method: String,
    /// With its query.
    pub target: String,
    /// The JSON body, or the fields of a form.
    pub body: Json,
    pub status: u16,
    pub answer: Json,
    pub fault: Option<FaultKind>,
}

pub struct State {
    pub address: SandboxAddress,
    pub world: World,
    pub weather: Weather,
    pub tokens: Tokens,
    pub log: Vec<Logged>,
    pub deletions: Vec<Deletion>,
    pub panics: Vec<String>,
}

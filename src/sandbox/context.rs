//! What a service may use, besides its own clusters, to answer a request.

use super::address::SandboxAddress;
use super::conditions::Weather;
use super::identity::Tokens;
use super::journal::Deletion;
use super::veto::Veto;

pub struct Context<'a> {
    pub address: &'a SandboxAddress,
    pub weather: &'a mut Weather,
    pub tokens: &'a mut Tokens,
    pub vetoes: &'a [Veto],
    pub deletions: &'a mut Vec<Deletion>,
}

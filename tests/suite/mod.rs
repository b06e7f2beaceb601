//! The scenarios that need nothing but a CLI and a service. `make test` runs them on every back end's test server, and
//! `make testacc` on an account. Each binary says which with its own `suite!`.

mod lifecycle;
mod plan_consistency;
mod pools;
mod replacement;
mod versions;

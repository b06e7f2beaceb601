//! Pure functions from versions and a policy to steps or typed refusals. No network, no clock, no
//! wording.

mod intent;
mod path;
mod skew;
mod upgrade;

pub use intent::{Move, following, pinned};
pub use path::{VersionRefusal, pool_path, resolve, resolve_pool};
pub use skew::{Skew, Violation, violation};
pub use upgrade::{PoolState, Step, Upgrade};

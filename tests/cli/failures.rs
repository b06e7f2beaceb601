//! No failure loses a pool.

mod limits;
mod memory;
mod polls;
mod retries;
mod unfinished;

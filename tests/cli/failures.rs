//! No failure loses a pool.

mod limits;
mod retries;
mod unfinished;

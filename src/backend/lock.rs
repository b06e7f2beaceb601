//! Locking that outlives a panic.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// For values that are whole between statements, so that a panic elsewhere leaves them usable.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

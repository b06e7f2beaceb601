//! A seeded model test.

//! HTTP for every back end: limits, retries, and tokens that go to one host only.

mod api;
mod client;
mod message;
mod tls;
mod token;

pub use reqwest::Method;
pub use url::Url;

pub use api::Api;
pub use client::{Http, secure_url};
pub use message::{Reply, Request};
pub use tls::{Trust, certificates};
pub use token::{Authorize, Renewing, SignIn, Token, ask, field};

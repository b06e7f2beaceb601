//! Listing a collection, whole or as summaries.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use crate::backend::http::{Api, Page, Reply, Url};
use crate::backend::wire::text_at;
use crate::backend::{Op, Result};

const PAGE: &str = "500";

/// The little that is used of an object of which a cluster has thousands. With
/// `#[serde(from = "Json")]`, only one object at a time is parsed whole.
pub trait Summary: DeserializeOwned + Send {
    /// Roughly the bytes that it takes in memory.
    fn weight(&self) -> usize;
}

#[derive(Deserialize)]
#[serde(bound = "T: DeserializeOwned")]
struct ListBody<T> {
    #[serde(default)]
    metadata: Json,
    /// It may be null, but a reply without it is no list.
    #[serde(deserialize_with = "Option::deserialize")]
    items: Option<Vec<T>>,
}

fn page_url(collection: &Url, token: Option<&str>) -> Url {
    let mut url = collection.clone();
    url.query_pairs_mut().append_pair("limit", PAGE);
    if let Some(token) = token {
        url.query_pairs_mut().append_pair("continue", token);
    }
    url
}

fn next_page(collection: &Url, metadata: &Json) -> Option<Url> {
    text_at(metadata, "continue").map(|token| page_url(collection, Some(token)))
}

/// Every item of a collection.
pub async fn list(api: &Api, op: &Op, collection: Url) -> Result<Vec<Json>> {
    let next = |page: &mut Json| Ok(next_page(&collection, &page["metadata"]));
    api.pages(op, page_url(&collection, None), "items", next)
        .await
}

/// A summary of every item of a collection.
pub async fn summaries<T: Summary>(api: &Api, op: &Op, collection: Url) -> Result<Vec<T>> {
    let read = |reply: &Reply| {
        let body: ListBody<T> = reply.parse()?;
        let items = body.items.unwrap_or_default();
        Ok(Page {
            weight: items.iter().map(T::weight).sum(),
            next: next_page(&collection, &body.metadata),
            items,
        })
    };
    api.gather(op, page_url(&collection, None), read).await
}

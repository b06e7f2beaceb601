//! Lists that come in pages, within limits that no reply can talk us out of.

use serde_json::Value as Json;
use url::Url;

use super::api::Api;
use super::message::{Reply, Request};
use super::weight::{self, HEAVIEST};
use crate::backend::{Error, Op, Result};

/// Far more than any list needs, and few enough that a loop of links ends soon.
const MOST_PAGES: usize = 500;
/// Five times the Nodes that Kubernetes supports. It ends a list of endless full pages early.
const MOST_ITEMS: usize = 25_000;

/// What is kept of one page.
pub struct Page<T> {
    pub items: Vec<T>,
    /// Roughly the bytes that the items take in memory.
    pub weight: usize,
    pub next: Option<Url>,
}

impl Api {
    /// Gathers the items under `key` from every page. `next` gives the page after one, or `None`
    /// after the last.
    pub async fn pages(
        &self,
        op: &Op,
        first: Url,
        key: &str,
        mut next: impl FnMut(&mut Json) -> Result<Option<Url>> + Send,
    ) -> Result<Vec<Json>> {
        let read = |reply: &Reply| {
            let mut body = reply.json()?;
            let next = next(&mut body)?;
            let items = match body.get_mut(key).map(Json::take) {
                Some(Json::Array(items)) => items,
                Some(Json::Null) => Vec::new(),
                _ => return Err(Error::Malformed(format!("a list has no {key:?}."))),
            };
            Ok(Page {
                items,
                weight: weight::of(&reply.body),
                next,
            })
        };
        self.gather(op, first, read).await
    }

    /// Gathers what `read` keeps of each page. One page at a time is in memory.
    pub async fn gather<T>(
        &self,
        op: &Op,
        first: Url,
        mut read: impl FnMut(&Reply) -> Result<Page<T>> + Send,
    ) -> Result<Vec<T>> {
        let (mut items, mut weight, mut url) = (Vec::new(), 0, first);
        for _ in 0..MOST_PAGES {
            let page = read(&self.call(op, Request::get(url.clone())).await?)?;

            weight += page.weight;
            if weight > HEAVIEST {
                return Err(beyond(&format!("{} MiB of memory", HEAVIEST >> 20)));
            }
            if items.len() + page.items.len() > MOST_ITEMS {
                return Err(beyond(&format!("{MOST_ITEMS} items")));
            }
            items.extend(page.items);

            match page.next {
                Some(next) if next != url => url = next,
                Some(_) => break,
                None => return Ok(items),
            }
        }

        Err(beyond(&format!("{MOST_PAGES} pages")))
    }
}

fn beyond(limit: &str) -> Error {
    Error::Malformed(format!("a list does not end within the limit of {limit}."))
}

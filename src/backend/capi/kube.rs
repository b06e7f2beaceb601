//! Objects of any kind in the management cluster.

use std::sync::Arc;

use serde_json::{Value as Json, json};

use super::manifest::{self, MANAGER};
use super::objects::{BOOTSTRAP, CORE, group_of, name_of, uid_of};
use super::{baseline, conditions};
use crate::backend::http::{Api, Method, Request, Url};
use crate::backend::op::persist;
use crate::backend::wire::{at, items_at, put, text_at};
use crate::backend::{Cache, Error, Op, Result, kubernetes};

#[derive(Clone, Copy, PartialEq)]
pub enum WriteMode {
    Real,
    /// The server judges the write and stores nothing.
    DryRun,
}

pub struct Kube {
    api: Api,
    /// Discovery documents by path.
    discovered: Cache<Arc<Json>>,
}

/// A kind's objects in one namespace.
#[derive(Clone)]
pub struct Collection<'a> {
    kube: &'a Kube,
    api_version: String,
    kind: String,
    path: String,
}

impl Kube {
    pub fn new(api: Api) -> Self {
        Self {
            api,
            discovered: Cache::default(),
        }
    }

    pub fn address(&self) -> &Url {
        &self.api.base
    }

    async fn discover(&self, op: &Op, path: &str) -> Result<Arc<Json>> {
        // A kind that seems not to be served has no objects, so only the API server itself may say
        // so. Its 404 here may be plain text, but it has an audit id.
        let fetch = async {
            let url = self
                .api
                .url(["apis"].into_iter().chain(path.split('/')), &[]);
            match self.api.get(op, url).await {
                Err(Error::Refused(refusal))
                    if refusal.status == 404 && refusal.request_id.is_some() =>
                {
                    Ok(Arc::default())
                }
                Ok(document)
                    if !document["resources"].is_array() && !document["versions"].is_array() =>
                {
                    Err(Error::Malformed(format!(
                        "it does not describe the API {path}."
                    )))
                }
                other => other.map(Arc::new),
            }
        };
        self.discovered.get(op, path, fetch).await
    }

    /// `None` if the kind is not installed.
    pub async fn find_kind(
        &self,
        op: &Op,
        group: &str,
        kind: &str,
        namespace: &str,
    ) -> Result<Option<Collection<'_>>> {
        // Older versions of Cluster API's own kinds lose data silently. Providers share a group but
        // not its versions.
        let versions = if [CORE, BOOTSTRAP].contains(&group) || kind == "KubeadmControlPlane" {
            vec![format!("{group}/v1beta2")]
        } else {
            items_at(&*self.discover(op, group).await?, "versions")
                .iter()
                .filter_map(|it| Some(text_at(it, "groupVersion")?.to_owned()))
                .collect()
        };

        for api_version in versions {
            let document = self.discover(op, &api_version).await?;
            let mut names = items_at(&document, "resources")
                .iter()
                .filter(|it| it["kind"] == kind)
                .filter_map(|it| text_at(it, "name"));
            if let Some(plural) = names.find(|name| !name.contains('/')) {
                let path = format!("apis/{api_version}/namespaces/{namespace}/{plural}");
                return Ok(Some(Collection {
                    kube: self,
                    api_version,
                    kind: kind.to_owned(),
                    path,
                }));
            }
        }

        Ok(None)
    }

    pub async fn kind(
        &self,
        op: &Op,
        group: &str,
        kind: &str,
        namespace: &str,
    ) -> Result<Collection<'_>> {
        self.find_kind(op, group, kind, namespace)
            .await?
            .ok_or_else(|| {
                Error::Blocked(format!(
                    "The management cluster at {} serves no {kind} in {group}. Check the \
                     spelling, and that its provider is installed. kubepool needs Cluster API \
                     1.11 or later.",
                    self.api.base
                ))
            })
    }

    pub async fn of(&self, op: &Op, object: &Json) -> Result<Collection<'_>> {
        let namespace = text_at(object, "metadata.namespace").unwrap_or_default();
        self.kind(
            op,
            group_of(object),
            object["kind"].as_str().unwrap_or_default(),
            namespace,
        )
        .await
    }

    /// The object that a reference names, or null.
    pub async fn follow(&self, op: &Op, reference: &Json, namespace: &str) -> Result<Json> {
        let [group, kind, name] = ["apiGroup", "kind", "name"].map(|key| text_at(reference, key));
        let (Some(group), Some(kind), Some(name)) = (group, kind, name) else {
            return Ok(Json::Null);
        };

        Ok(self
            .kind(op, group, kind, namespace)
            .await?
            .get(op, name)
            .await?
            .unwrap_or_default())
    }

    pub async fn secret(&self, op: &Op, namespace: &str, name: &str) -> Result<Option<Json>> {
        self.api
            .find(
                op,
                self.api
                    .url(["api", "v1", "namespaces", namespace, "secrets", name], &[]),
            )
            .await
    }

    /// Makes an object that is `live`, or null, into `after`, and gives the result. A dry run
    /// changes nothing.
    pub async fn write(&self, op: &Op, live: &Json, after: &Json, mode: WriteMode) -> Result<Json> {
        if name_of(live) == name_of(after) {
            self.change(op, live, after, mode).await
        } else if is_template(after) {
            self.add_template(op, after, mode).await
        } else {
            self.change(op, &Json::Null, after, mode).await
        }
    }

    async fn change(&self, op: &Op, live: &Json, after: &Json, mode: WriteMode) -> Result<Json> {
        let mut wanted = baseline::unmarked(after);
        if baseline::unmarked(live) == wanted {
            return Ok(live.clone());
        }

        let collection = self.of(op, after).await?;
        if mode == WriteMode::Real
            && let Some(patch) = manifest::takeback(live, &wanted)
        {
            let patched = collection.merge(op, name_of(after), &patch).await?;
            let version = "metadata.resourceVersion";
            put(&mut wanted, version, at(&patched, version).clone());
        }

        let mut answer = collection
            .apply(op, MANAGER, manifest::manifest(live, &wanted), mode)
            .await?;
        if mode == WriteMode::DryRun {
            return Ok(answer);
        }

        if let Some(patch) = manifest::leftovers(live, &wanted, &answer) {
            answer = collection.merge(op, name_of(after), &patch).await?;
        }
        collection.record_baseline(op, after, answer).await
    }

    /// A template is named by its content, so it may be there already: from an attempt that was cut
    /// short, or from before the last change. One that has been edited since is put back.
    async fn add_template(&self, op: &Op, template: &Json, mode: WriteMode) -> Result<Json> {
        let collection = self.of(op, template).await?;
        let Some(earlier) = collection.get(op, name_of(template)).await? else {
            return self.change(op, &Json::Null, template, mode).await;
        };

        let mut restored = earlier.clone();
        restored["spec"] = template["spec"].clone();
        baseline::forget(&mut restored);
        match self.change(op, &earlier, &restored, mode).await {
            // It is immutable and as it was made, and differs only by what a webhook did then.
            Err(Error::Refused(refusal))
                if [400, 403, 422].contains(&refusal.status)
                    && earlier["metadata"]["generation"] == 1 =>
            {
                match mode {
                    WriteMode::Real => collection.record_baseline(op, template, earlier).await,
                    WriteMode::DryRun => Ok(earlier),
                }
            }
            other => other,
        }
    }
}

pub fn is_template(object: &Json) -> bool {
    object["kind"]
        .as_str()
        .is_some_and(|kind| kind.ends_with("Template"))
}

/// `None` if our role may not ask this.
pub fn unless_forbidden<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.status() == Some(403) => Ok(None),
        other => other.map(Some),
    }
}

impl Collection<'_> {
    fn url(&self, name: &str, query: &[(&str, &str)]) -> Url {
        self.kube.api.url(self.path.split('/').chain([name]), query)
    }

    pub async fn get(&self, op: &Op, name: &str) -> Result<Option<Json>> {
        let object = self.kube.api.find(op, self.url(name, &[])).await?;
        if object.as_ref().is_some_and(|it| name_of(it) != name) {
            let why = format!("it is not the {} {name}.", self.kind);
            return Err(Error::Malformed(why));
        }
        Ok(object)
    }

    /// An empty selector matches everything.
    pub async fn list(&self, op: &Op, selector: &str) -> Result<Vec<Json>> {
        let url = match selector {
            "" => self.url("", &[]),
            _ => self.url("", &[("labelSelector", selector)]),
        };
        kubernetes::list(&self.kube.api, op, url).await
    }

    pub async fn summaries<T: kubernetes::Summary>(&self, op: &Op) -> Result<Vec<T>> {
        kubernetes::summaries(&self.kube.api, op, self.url("", &[])).await
    }

    pub async fn apply(
        &self,
        op: &Op,
        manager: &str,
        mut manifest: Json,
        mode: WriteMode,
    ) -> Result<Json> {
        put(&mut manifest, "apiVersion", self.api_version.as_str());
        put(&mut manifest, "kind", self.kind.as_str());

        let mut query = vec![("fieldManager", manager), ("force", "true")];
        if mode == WriteMode::DryRun {
            query.push(("dryRun", "All"));
        }

        let request = Request::new(Method::PATCH, self.url(name_of(&manifest), &query))
            .body("application/apply-patch+yaml", manifest.to_string());
        match mode {
            WriteMode::Real => self.send(op, request).await,
            WriteMode::DryRun => self.send(op, request.harmless()).await,
        }
    }

    /// Sends a JSON patch.
    pub async fn patch(
        &self,
        op: &Op,
        manager: &str,
        name: &str,
        operations: &Json,
        mode: WriteMode,
    ) -> Result<Json> {
        let mut query = vec![("fieldManager", manager)];
        if mode == WriteMode::DryRun {
            query.push(("dryRun", "All"));
        }

        let request = Request::new(Method::PATCH, self.url(name, &query))
            .body("application/json-patch+json", operations.to_string());
        match mode {
            WriteMode::Real => self.send(op, request).await,
            WriteMode::DryRun => self.send(op, request.harmless()).await,
        }
    }

    async fn merge(&self, op: &Op, name: &str, patch: &Json) -> Result<Json> {
        let request = Request::new(Method::PATCH, self.url(name, &[("fieldManager", MANAGER)]));
        self.send(
            op,
            request.body("application/merge-patch+json", patch.to_string()),
        )
        .await
    }

    /// Notes what the server made of `sent`. Nothing is noted on Cluster API's core kinds, where
    /// we write only fields that we know.
    async fn record_baseline(&self, op: &Op, sent: &Json, answer: Json) -> Result<Json> {
        match baseline::record(sent, &answer, is_template(sent)) {
            // A later attempt would find nothing to write, and so nothing to note.
            Some(patch) if group_of(sent) != CORE => {
                persist!(op, self.merge(op, name_of(sent), &patch).await)
            }
            _ => Ok(answer),
        }
    }

    pub async fn merge_unless_gone(&self, op: &Op, name: &str, patch: &Json) -> Result<()> {
        self.kube
            .api
            .unless_gone(persist!(op, self.merge(op, name, patch).await))
            .map(drop)
    }

    /// Asks for the deletion of this very object, and does not wait for it.
    pub async fn delete(&self, op: &Op, object: &Json) -> Result<()> {
        let options = json!({ "propagationPolicy": "Background", "preconditions": { "uid": uid_of(object) } });
        let request = Request::new(Method::DELETE, self.url(name_of(object), &[])).json(&options);

        let attempt = async || match self.send(op, request.clone()).await {
            // A namesake gives a conflict too, and a 404 that is cut short says nothing by itself.
            Err(error)
                if (matches!(error, Error::Again { .. }) || error.status() == Some(404))
                    && self.get_same(op, object).await?.is_none() =>
            {
                Ok(())
            }
            other => other.map(drop),
        };
        self.kube
            .api
            .unless_gone(persist!(op, attempt().await))
            .map(drop)
    }

    /// The object as it is now, unless it has gone or a namesake has taken its place.
    async fn get_same(&self, op: &Op, object: &Json) -> Result<Option<Json>> {
        let found = self.get(op, name_of(object)).await?;
        Ok(found.filter(|found| uid_of(found) == uid_of(object)))
    }

    /// Waits until the object has gone, passing on what its controller says is in the way.
    pub async fn await_removal(&self, op: &Op, object: &Json) -> Result<()> {
        let (name, mut waiter) = (name_of(object), op.waiter());
        while let Some(object) = self.get_same(op, object).await? {
            let reason = match conditions::reasons([&object]) {
                reasons if reasons.is_empty() => reasons,
                reasons => format!(" ({reasons})"),
            };

            waiter
                .wait(&format!("{} {name} to go{reason}", self.kind))
                .await?;
        }

        Ok(())
    }

    async fn send(&self, op: &Op, request: Request) -> Result<Json> {
        match self.kube.api.call(op, request).await {
            Err(error) if error.status() == Some(409) => Err(Error::again(format!(
                "a quiet moment to write the {}",
                self.kind
            ))),
            // The write has landed, and the next attempt's read will show how.
            other => other?.json().map_err(|error| {
                Error::again(format!("the {} to be written ({error})", self.kind))
            }),
        }
    }
}

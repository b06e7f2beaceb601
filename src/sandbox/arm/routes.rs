//! ARM's paths. They match in any letter case.

use base64::Engine;
use serde_json::{Value as Json, json};

use super::errors::{
    flat, forbidden, last_system_pool, no_cluster, no_pool, throttled, vetoed, wrapped,
};
use super::operations::check_preconditions;
use super::{Arm, Cluster, body, preflight};
use crate::sandbox::conditions::{Course, Weather};
use crate::sandbox::context::Context;
use crate::sandbox::exchange::{Answer, Call, Loose, Outcome};
use crate::sandbox::hosted::Hosted;
use crate::sandbox::journal::Deletion;
use crate::sandbox::veto::Veto;

const PROVIDER: &str = "microsoft.containerservice";

pub fn handle(arm: &mut Arm, context: Context, call: &Call, course: Course) -> Outcome {
    if context.tokens.audience(call) != Some(&call.origin) {
        return Err(wrapped(
            401,
            "InvalidAuthenticationToken",
            "The access token is missing, expired or for another audience.",
        ));
    }
    if call.parameter("api-version").is_none() {
        return Err(wrapped(
            400,
            "MissingApiVersionParameter",
            "The api-version query parameter is required.",
        ));
    }
    if context.weather.conditions.read_only && needs_write_permission(call) {
        return Err(forbidden());
    }
    let lower = call.path.to_lowercase();
    let segments: Vec<&str> = lower
        .split('/')
        .filter(|segment| !segment.is_empty())
        .collect();
    throttle(context.weather, &call.method, &segments)?;
    let answer = match segments[..] {
        ["providers", "microsoft.resources", "validateresources"] if call.method == "POST" => {
            preflight::validate(arm, context.vetoes, call)?
        }
        [
            "subscriptions",
            _,
            "providers",
            PROVIDER,
            "locations",
            _,
            "kubernetesversions",
        ] => Answer::new(200, arm.versions.list()),
        [
            "subscriptions",
            _,
            "providers",
            PROVIDER,
            "locations",
            _,
            kind,
            id,
        ] => arm.poll(id, kind == "operationresults")?,
        [
            "subscriptions",
            _,
            "resourcegroups",
            _,
            "providers",
            PROVIDER,
            "managedclusters",
            _,
            ref rest @ ..,
        ] => {
            let id = format!("/{}", call.segments()[..8].join("/"));
            let mut route = Route {
                arm,
                vetoes: context.vetoes,
                deletions: context.deletions,
                call,
                key: id.to_lowercase(),
                id,
                course,
            };
            match (call.method.as_str(), rest) {
                (
                    "POST",
                    [action @ ("listclusterusercredential" | "listclusteradmincredential")],
                ) => {
                    let (properties, is_admin) = (
                        &route.cluster()?.body["properties"],
                        action.contains("admin"),
                    );
                    if is_admin && properties["disableLocalAccounts"] == true {
                        return Err(flat(
                            400,
                            "BadRequest",
                            "Static credentials are not allowed, because local accounts are disabled.",
                        ));
                    }
                    let uses_entra = properties["aadProfile"]["managed"] == true && !is_admin;
                    let value = base64::engine::general_purpose::STANDARD.encode(
                        context
                            .address
                            .kubeconfig(context.tokens, &route.key, uses_entra),
                    );
                    Answer::new(
                        200,
                        json!({ "kubeconfigs": [{ "name": if is_admin { "clusterAdmin" } else { "clusterUser" }, "value": value }] }),
                    )
                }
                (method, rest) => route.follow(method, rest)?,
            }
        }
        // azurerm waits for a pool's subnet and its network to be ready. Any that is asked for is.
        [
            "subscriptions",
            _,
            "resourcegroups",
            _,
            "providers",
            "microsoft.network",
            "virtualnetworks",
            _,
            ..,
        ] if call.method == "GET" => Answer::new(
            200,
            json!({ "id": call.path, "properties": { "provisioningState": "Succeeded" } }),
        ),
        _ => return Err(unknown_path()),
    };
    let is_operation = answer
        .headers
        .iter()
        .any(|(name, _)| *name == "azure-asyncoperation")
        || answer.body["startTime"].is_string();
    Ok(context
        .weather
        .conditions
        .retry_after
        .filter(|_| is_operation)
        .into_iter()
        .fold(answer, |it, seconds| it.with("retry-after", seconds)))
}

/// Whether a reader may ask for a preflight is unconfirmed, so here only one that says so may.
fn needs_write_permission(call: &Call) -> bool {
    let is_waived = |body: Json| body["performPreflightWithoutRbacWriteCheck"] == true;
    call.method != "GET" && !(call.is_rehearsal() && call.object().is_some_and(is_waived))
}

impl Arm {
    pub fn is_creation(&self, call: &Call) -> bool {
        if call.method != "PUT" {
            return false;
        }

        let path = call.path.to_lowercase();
        match path.split_once("/agentpools/") {
            Some((key, pool)) => self
                .clusters
                .get(key)
                .is_some_and(|it| !it.pools.contains_key(pool)),
            None => call.segments().len() == 8 && !self.clusters.contains_key(&path),
        }
    }
}

fn unknown_path() -> Answer {
    wrapped(
        400,
        "InvalidResourceType",
        "The sandbox serves only AKS clusters, their pools and their versions.",
    )
}

fn throttle(weather: &mut Weather, method: &str, segments: &[&str]) -> Outcome<()> {
    let own = format!("{method} {}", segments.join("/"));
    let (bucket, size, per_second) = match (method, segments) {
        ("PUT", _) => (own, 20.0, 1.0 / 60.0),
        ("GET", [.., "managedclusters", _]) => (own, 60.0, 1.0),
        (_, [.., "operations" | "operationresults", _]) => ("operations".to_owned(), 200.0, 2.0),
        _ => ("everything else".to_owned(), 60.0, 1.0),
    };
    weather.take(bucket, size, per_second).map_err(throttled)
}

/// Even a short list links to a last, empty page.
fn page(call: &Call, items: Vec<Json>) -> Answer {
    if call.parameter("skipToken").is_some() {
        return Answer::new(200, json!({ "value": [] }));
    }
    let next = format!(
        "{}{}?%24skipToken=1&api-version={}&skipToken=1",
        call.origin,
        call.path,
        call.parameter("api-version").unwrap_or_default()
    );
    Answer::new(200, json!({ "value": items, "nextLink": next }))
}

struct Route<'a> {
    arm: &'a mut Arm,
    vetoes: &'a [Veto],
    deletions: &'a mut Vec<Deletion>,
    call: &'a Call,
    /// The cluster's id as the caller spelt it.
    id: String,
    key: String,
    course: Course,
}

impl Route<'_> {
    fn cluster(&mut self) -> Outcome<&mut Cluster> {
        self.arm
            .clusters
            .get_mut(&self.key)
            .ok_or_else(|| no_cluster(&self.id))
    }

    fn body(&self) -> Outcome<Json> {
        body::of(self.call)
    }

    fn pool(&mut self, name: &str) -> Outcome<Json> {
        self.cluster()?
            .render_pool(name)
            .ok_or_else(|| no_pool(name))
    }

    /// Refuses a creation, or sets its operation to fail.
    fn check_vetoes(&mut self) -> Outcome<()> {
        match Veto::find(self.vetoes, &self.call.text()) {
            Some(veto) if veto.late => self.course.failure = Some("AllocationFailed".to_owned()),
            Some(veto) => return Err(vetoed(veto)),
            None => {}
        }
        Ok(())
    }

    fn note_deletion(&mut self, pool: Option<&str>) -> Outcome<()> {
        let deletion = self.cluster()?.record().deletion(pool);
        self.deletions.extend(deletion);
        Ok(())
    }

    fn follow(&mut self, method: &str, rest: &[&str]) -> Outcome {
        let (call, ok) = (self.call, |body| Ok(Answer::new(200, body)));
        match (method, rest) {
            ("GET", []) => ok(self.cluster()?.render()),
            ("PUT", []) => self.put_cluster(),
            ("PATCH", []) => {
                self.check_writable(None)?;
                self.cluster()?.body["tags"] = self.body()?["tags"].take();
                let url = self.begin(None, "Updating");
                ok(self.cluster()?.render()).map(|answer| answer.with("azure-asyncoperation", url))
            }
            ("DELETE", []) if !self.arm.clusters.contains_key(&self.key) => {
                Ok(Answer::new(204, Json::Null))
            }
            ("DELETE", []) => {
                self.arm.preempt(&self.key, None)?;
                self.note_deletion(None)?;
                Ok(self.accept(None, "Deleting"))
            }
            ("POST", [action @ ("start" | "stop")]) => {
                self.arm.check_idle(&self.key, None)?;
                self.cluster()?.set_power(None, *action == "start");
                Ok(self.accept(
                    None,
                    if *action == "start" {
                        "Starting"
                    } else {
                        "Stopping"
                    },
                ))
            }
            ("POST", ["resetserviceprincipalprofile"]) => {
                self.check_writable(None)?;
                self.cluster()?.body["properties"]["servicePrincipalProfile"] =
                    json!({ "clientId": self.body()?["clientId"] });
                Ok(self.accept(None, "Updating"))
            }
            ("GET", ["agentpools"]) => self.cluster().map(|it| {
                page(
                    call,
                    it.pools
                        .keys()
                        .filter_map(|name| it.render_pool(name))
                        .collect(),
                )
            }),
            ("GET", ["agentpools", name]) => ok(self.pool(name)?),
            ("PUT", ["agentpools", _]) => self.put_pool(call.segments()[9]),
            ("DELETE", ["agentpools", name]) => self.delete_pool(name),
            ("GET", ["agentpools", name, "machines"]) => self
                .pool(name)
                .and_then(|_| Ok(page(call, self.cluster()?.machines(name)))),
            ("GET", ["availableagentpoolversions"]) => {
                let version = self.cluster()?.current_version().to_owned();
                let versions: Json = self
                    .arm
                    .versions
                    .up_to(&version)
                    .map(|it| json!({ "kubernetesVersion": it }))
                    .collect();
                ok(json!({ "name": "default", "properties": { "agentPoolVersions": versions } }))
            }
            ("GET", ["upgradeprofiles", "default"]) => {
                let version = self.cluster()?.current_version().to_owned();
                let upgrades: Json = self
                    .arm
                    .versions
                    .upgrades(&version)
                    .iter()
                    .map(|it| json!({ "kubernetesVersion": it }))
                    .collect();
                let profile = json!({ "kubernetesVersion": version, "osType": "Linux", "upgrades": upgrades });
                ok(
                    json!({ "name": "default", "properties": { "controlPlaneProfile": profile, "agentPoolProfiles": null } }),
                )
            }
            (_, ["maintenanceconfigurations", name]) => self.maintenance(method, name),
            _ => Err(unknown_path()),
        }
    }

    fn check_writable(&mut self, pool: Option<&str>) -> Outcome<()> {
        self.arm.check_idle(&self.key, pool)?;
        match self.cluster()?.body["properties"]["powerState"]["code"] == "Stopped" {
            true => Err(flat(
                400,
                "OperationNotAllowed",
                "The cluster is stopped. The only allowed operations are start and delete.",
            )),
            false => Ok(()),
        }
    }

    fn begin(&mut self, pool: Option<&str>, state: &str) -> String {
        self.arm
            .begin(self.call, &self.key, pool, state, self.course.clone())
    }

    fn accept(&mut self, pool: Option<&str>, state: &str) -> Answer {
        let url = self.begin(pool, state);
        Answer::new(202, Json::Null)
            .with(
                "location",
                url.replace("/operations/", "/operationresults/"),
            )
            .with("azure-asyncoperation", url)
    }

    fn put_cluster(&mut self) -> Outcome {
        let (request, old) = (self.body()?, self.arm.clusters.get(&self.key).cloned());
        check_preconditions(self.call, old.as_ref().map(|old| &old.body["eTag"]))?;
        let (cluster, state, status) = match old {
            None => (
                Cluster::new(&self.arm.versions, &self.id, &request)?,
                "Creating",
                201,
            ),
            Some(old) => {
                self.check_writable(None)?;
                let (cluster, state) = old.changed(&self.arm.versions, &request)?;
                // A failed create is mended by the same PUT again, pools included.
                let is_retry = old
                    .pools
                    .values()
                    .all(|pool| pool.properties["provisioningState"] == "Failed")
                    && old.body["properties"]["provisioningState"] == "Failed";
                (cluster, if is_retry { "Creating" } else { state }, 200)
            }
        };
        if state == "Creating" {
            self.check_vetoes()?;
        }
        self.arm.clusters.insert(self.key.clone(), cluster);
        let url = self.begin(None, state);
        Ok(Answer::new(status, self.cluster()?.render()).with("azure-asyncoperation", url))
    }

    fn put_pool(&mut self, name: &str) -> Outcome {
        let (call, request) = (self.call, self.body()?);
        check_preconditions(
            call,
            self.cluster()?
                .pools
                .get(name)
                .map(|pool| &pool.properties["eTag"]),
        )?;
        self.check_writable(Some(name))?;
        let (pool, state) = self.arm.clusters[&self.key].pool_after(
            &self.arm.versions,
            name,
            &request["properties"],
        )?;
        // The same PUT again does not get a failed creation past its veto.
        if state == "Creating" || pool.properties["provisioningState"] == "Failed" {
            self.check_vetoes()?;
        }
        if state == "Upgrading" && pool.blocks_drain {
            self.course.failure = Some("UpgradeFailed".to_owned());
        }
        let status = if self
            .cluster()?
            .pools
            .insert(name.to_owned(), pool)
            .is_some()
        {
            200
        } else {
            201
        };
        let url = self.begin(Some(name), state);
        Ok(Answer::new(status, self.pool(name)?).with("azure-asyncoperation", url))
    }

    fn delete_pool(&mut self, name: &str) -> Outcome {
        let cluster = self.cluster()?;
        let Some(pool) = cluster.pools.get(name) else {
            return Ok(Answer::new(204, Json::Null));
        };
        let mut others = cluster
            .pools
            .iter()
            .filter(|(other, pool)| *other != name && !pool.is_doomed);
        if pool.properties["mode"] == "System"
            && !others.any(|(_, other)| other.properties["mode"] == "System")
        {
            return Err(last_system_pool());
        }
        let (blocks_drain, is_stopped) = (
            pool.blocks_drain,
            cluster.body["properties"]["powerState"]["code"].text() == "Stopped",
        );
        if is_stopped {
            self.check_writable(Some(name))?;
        }
        self.arm.preempt(&self.key, Some(name))?;
        self.note_deletion(Some(name))?;
        if blocks_drain && self.call.parameter("ignore-pod-disruption-budget") != Some("true") {
            self.course.failure = Some("UpgradeFailed".to_owned());
        }
        // Whether a pool whose deletion failed can be written again is unconfirmed, so only a successful one dooms it.
        let is_doomed = self.course.failure.is_none();
        self.cluster()?
            .pools
            .get_mut(name)
            .into_iter()
            .for_each(|pool| pool.is_doomed = is_doomed);
        Ok(self.accept(Some(name), "Deleting"))
    }

    fn maintenance(&mut self, method: &str, name: &str) -> Outcome {
        let (id, request) = (self.call.path.clone(), self.call.object());
        let windows = &mut self.cluster()?.maintenance;
        match (method, request) {
            ("PUT", Some(mut request)) => {
                let mut properties = request["properties"].take();
                properties
                    .get_mut("maintenanceWindow")
                    .into_iter()
                    .for_each(|it| {
                        it.fill(json!({ "startDate": "2026-01-01", "utcOffset": "+00:00" }))
                    });
                windows.insert(name.to_owned(), properties);
            }
            ("DELETE", _) => {
                return Ok(Answer::new(
                    if windows.remove(name).is_some() {
                        200
                    } else {
                        204
                    },
                    Json::Null,
                ));
            }
            _ => {}
        }
        let properties = windows.get(name).ok_or_else(|| {
            flat(
                404,
                "NotFound",
                "The maintenance configuration was not found.",
            )
        })?;
        Ok(Answer::new(
            200,
            json!({ "id": id, "name": name, "properties": properties }),
        ))
    }
}

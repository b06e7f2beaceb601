//! The account or management cluster that the environment's credentials reach. Only `make testacc` comes here.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use kubepool::backend::{self, Op, Service};
use kubepool::gate::{self, ClusterCase, Title, Verdict};
use kubepool::model::{ClusterId, Health, LiveCluster, Observed, Taint, Tree};
use kubepool::sandbox::Logged;
use serde_json::Value as Json;

use super::{Cli, Cloud, Facts, Project, Site};

/// Reads and deletes through the provider's own back end, which is the only client of the service at hand.
pub struct Account {
    pub service: Arc<dyn Service>,
    pub cluster: ClusterId,
    pub runtime: tokio::runtime::Runtime,
    /// Off for an owner that has cleaned up by itself, and has said how that went.
    pub deletes_on_drop: bool,
    log: PathBuf,
}

pub fn setting(name: &str) -> String {
    std::env::var(name)
        .unwrap_or_else(|_| panic!("Set {name}. docs/guides/first-run.md says to what."))
}

fn words<const N: usize>(name: &str) -> [String; N] {
    let words: Vec<_> = setting(name)
        .split_whitespace()
        .map(str::to_owned)
        .collect();
    words
        .try_into()
        .unwrap_or_else(|_| panic!("{name} takes {N} values, with spaces between them."))
}

impl Cloud {
    /// The name of its blocks.
    pub fn block_name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// The one whose block is in KUBEPOOL_ACC_CLUSTER.
    pub fn of_account() -> Self {
        let block = setting("KUBEPOOL_ACC_CLUSTER");
        let kind = block.split('{').next().unwrap().trim();
        *Self::ALL
            .iter()
            .find(|cloud| cloud.block_name() == kind)
            .expect("KUBEPOOL_ACC_CLUSTER must be a back end's block, such as aks, rosa or capi.")
    }
}

impl Project {
    /// The cluster gets a name that nothing has yet, and is deleted when the project is dropped.
    pub fn on_account() -> Self {
        let mut p = Self::with_credentials(
            words("KUBEPOOL_ACC_MACHINES"),
            words("KUBEPOOL_ACC_VERSIONS"),
        );
        p.write(&[p.cluster(&p.at(0))]).plan().succeeds();
        p.claim_planned_cluster();
        p
    }

    /// A folder whose CLI has the environment's credentials. Nothing is asked of the service yet.
    pub fn with_credentials(machines: [String; 2], versions: [String; 3]) -> Self {
        assert_eq!(setting("TF_ACC"), "1");
        let cloud = Cloud::of_account();
        let site = Site {
            name: format!("acc{:06x}", fastrand::u32(..1 << 24)),
            cluster_id: String::new(),
            block: setting("KUBEPOOL_ACC_CLUSTER"),
            pool_block: match cloud {
                Cloud::Capi => setting("KUBEPOOL_ACC_CAPI_POOL"),
                Cloud::Eks => setting("KUBEPOOL_ACC_EKS_POOL"),
                Cloud::Aks | Cloud::Gke | Cloud::Rosa => String::new(),
            },
            machines,
            versions,
        };
        let cli = if std::env::var("CLI").is_ok_and(|name| name == "tofu") {
            Cli::Tofu
        } else {
            Cli::Terraform
        };
        let p = Self::bare(cli, cloud, |_| site);
        for (name, value) in std::env::vars().filter(|(name, _)| !name.starts_with("TF_")) {
            p.set_env(&name, Some(&value));
        }
        p.set_env("TF_LOG_PROVIDER", Some("debug"));
        p.set_env("TF_LOG_PATH", p.path("provider.log").to_str());
        p
    }

    /// Takes the id of the cluster in the saved plan for ours to delete, if nothing has it yet.
    pub fn claim_planned_cluster(&mut self) {
        let id = self.planned("kubepool_cluster.main")["after"]["id"].take();
        self.site.cluster_id = id.as_str().expect("the cluster's name is taken").to_owned();
        let address = backend::parse_id(&self.site.cluster_id).unwrap();
        let service = address.backend.connect(&Tree::Null).unwrap();
        let runtime = tokio::runtime::Runtime::new().unwrap();
        // The clean-up must not meet somebody else's cluster.
        for id in ids(&address.cluster) {
            assert!(
                runtime
                    .block_on(service.read_cluster(&op(), &id))
                    .unwrap()
                    .is_none(),
                "{id} is taken"
            );
        }
        self.account = Some(Account {
            service,
            cluster: address.cluster,
            runtime,
            deletes_on_drop: true,
            log: self.path("provider.log"),
        });
    }
}

/// The clusters that a scenario may make: its own, and the one that it renames that to.
fn ids(cluster: &ClusterId) -> [ClusterId; 2] {
    ["", "next"].map(|ending| ClusterId::new(format!("{cluster}{ending}")))
}

fn unread(id: &ClusterId) -> LiveCluster {
    LiveCluster {
        id: id.clone(),
        aliases: Vec::new(),
        observed: Observed::new(Health::Ready, None, Tree::Null),
        endpoint: None,
        obstacle: None,
        pool_objects: Vec::new(),
        pools: Vec::new(),
    }
}

fn op() -> Op {
    Op::new(Duration::from_secs(2 * 3600), Default::default())
}

impl Account {
    pub fn try_read(&self) -> backend::Result<Option<LiveCluster>> {
        self.runtime
            .block_on(self.service.read_cluster(&op(), &self.cluster))
    }

    fn read(&self) -> Option<LiveCluster> {
        self.try_read().unwrap()
    }

    /// Every request so far, from the provider's debug log. Whatever changes nothing counts as a GET.
    pub fn requests(&self) -> Vec<Logged> {
        let logged = |line: &str| {
            let mut words = line
                .split_once("terraform-provider-kubepool: ")?
                .1
                .split(' ');
            let (method, target) = (
                words.next()?,
                words.next()?.trim_end_matches(':').to_owned(),
            );
            let status = words
                .find_map(|word| word.strip_prefix("status="))?
                .parse()
                .ok()?;
            let method = if line.contains("write=true") {
                method
            } else {
                "GET"
            }
            .to_owned();
            Some(Logged {
                method,
                target,
                status,
                body: Json::Null,
                answer: Json::Null,
                fault: None,
            })
        };
        let all: Vec<_> = std::fs::read_to_string(&self.log)
            .unwrap()
            .lines()
            .filter_map(logged)
            .collect();
        assert!(!all.is_empty(), "the provider's log shows no request");
        all
    }
}

impl Account {
    pub fn version(&self) -> Option<String> {
        Some(self.read()?.observed.version?.to_string())
    }

    pub fn pools(&self) -> Vec<String> {
        let mut names: Vec<_> = self
            .read()
            .into_iter()
            .flat_map(|it| it.pools)
            .map(|pool| pool.name)
            .collect();
        names.sort();
        names
    }

    pub fn pool(&self, name: &str) -> Facts {
        let pool = self.read().unwrap().pool(name).unwrap().clone();
        let settings = &pool.observed.settings;
        let mut taints: Vec<_> = Taint::all_in(&settings["taints"])
            .iter()
            .map(Taint::to_string)
            .collect();
        taints.sort();
        Facts {
            version: pool.observed.version.as_ref().unwrap().to_string(),
            count: pool.node_count.unwrap(),
            machine_type: settings["machine_type"].text().to_owned(),
            labels: settings["labels"].string_map(),
            taints,
            tags: settings["tags"].string_map(),
            range: settings["autoscaling.min_count"]
                .int()
                .zip(settings["autoscaling.max_count"].int()),
            is_spot: settings["spot"].is_set(),
        }
    }
}

impl Account {
    pub async fn delete(&self, id: &ClusterId) -> Result<(), backend::Error> {
        // The id was free when we claimed it, so a cluster that cannot be read is ours too.
        let live = self.service.read_cluster(&op(), id).await;
        let live = live.unwrap_or_else(|_| Some(unread(id)));
        let case = ClusterCase {
            cluster: live.as_ref(),
            title: Title::JustMade,
            is_protected: false,
            successor: None,
        };
        match gate::cluster(&case) {
            Verdict::Delete(permit) => self.service.delete_cluster(&op(), permit).await,
            _ => Ok(()),
        }
    }
}

impl Drop for Account {
    /// Not by `destroy`, because scenarios forget and protect what they make.
    fn drop(&mut self) {
        if !self.deletes_on_drop {
            return;
        }
        let ids = ids(&self.cluster);
        let left: Vec<_> = ids
            .iter()
            .filter_map(|id| {
                let error = self.runtime.block_on(self.delete(id)).err()?;
                Some(format!("{id}: {error}"))
            })
            .collect();
        if !left.is_empty() {
            eprintln!(
                "These may be left. Delete them yourself:\n{}",
                left.join("\n")
            );
            assert!(std::thread::panicking(), "the clean-up failed");
        }
    }
}

//! What a successor may not give up while the old pool's delete waits for it.

use crate::backend::Backend;
use crate::backend::eks::Eks;
use crate::backend::gke::Gke;
use crate::model::field::Adopted;
use crate::model::{ClusterId, Health, LiveCluster, LivePool, Observed, Tree};
use crate::provider::cases::{Cloud, world};
use crate::provider::pool::change::PoolChange;
use crate::provider::pool::{references, schema};
use crate::provider::tags::TagPolicy;

/// A cluster of one back end, and the settings that its pools share.
struct Site {
    backend: &'static dyn Backend,
    id: ClusterId,
    cluster: &'static str,
    pool: &'static str,
}

impl Site {
    fn of(cloud: Cloud, pool: &'static str) -> Self {
        Self {
            backend: cloud.backend(),
            id: cloud.cluster_id("main"),
            cluster: "",
            pool,
        }
    }

    fn eks() -> Self {
        Self {
            backend: &Eks,
            id: ClusterId::new("eks/us-east-1/main"),
            cluster: "eks.subnet_ids = [subnet-a, subnet-b]",
            pool: "",
        }
    }

    fn gke() -> Self {
        Self {
            backend: &Gke,
            id: ClusterId::new("projects/project/locations/europe-west1/clusters/main"),
            cluster: "gke.pod_range = pods",
            pool: "",
        }
    }

    /// Whether a pool with the settings `next` uses all that one which runs with `old` does.
    fn keeps(&self, old: &str, next: &str) -> bool {
        let base = Tree::Null.with("cluster_id", self.id.as_str());
        let config = |own| world::config(&schema::RESOURCE, base.clone(), &[self.pool, own]);
        let (old, next) = (config(old), config(next));
        let running = |settings| Observed::new(Health::Ready, None, settings);

        let old = LivePool {
            name: "apps".into(),
            node_count: None,
            node_image: None,
            observed: running(world::live_settings(self.backend.pool_fields(&old), &old)),
        };
        let cluster = LiveCluster {
            id: self.id.clone(),
            aliases: Vec::new(),
            observed: running(world::with(Tree::Null, self.cluster)),
            endpoint: None,
            obstacle: None,
            pool_objects: Vec::new(),
            pools: Vec::new(),
        };
        let change = PoolChange {
            backend: self.backend,
            tags: &TagPolicy::new(&Tree::Null),
            prior: &Tree::Null,
            config: &next,
            adopted: &Adopted::new(),
        };
        references::are_kept(change, &cluster, &old)
    }

    /// Each argument holds one thing that the pool uses. In `form`, `*` stands for its name.
    #[track_caller]
    fn guards(&self, form: &str, paths: &[&str]) {
        for path in paths {
            let [one, other] =
                ["one", "other"].map(|name| format!("{path} = {}", form.replace('*', name)));
            let larger = format!("{one}; machine_type = large");
            assert!(self.keeps(&one, &larger), "{path} stays");
            assert!(self.keeps("", &one), "{path} is taken up");
            assert!(!self.keeps(&one, &other), "{path} changes");
        }
    }

    /// The argument holds several.
    #[track_caller]
    fn guards_each_of(&self, prefix: &str, path: &str) {
        let one = format!("{path} = [{prefix}-a]");
        let both = format!("{path} = [{prefix}-b, {prefix}-a]");
        assert!(self.keeps(&one, &both), "{path} grows");
        assert!(!self.keeps(&both, &one), "{path} shrinks");
    }
}

#[test]
fn each_back_end_knows_what_its_pools_use() {
    Site::of(Cloud::Aks, "").guards(
        "/subscriptions/1/*",
        &[
            "capacity_reservation_id",
            "aks.vnet_subnet_id",
            "aks.pod_subnet_id",
            "aks.node_public_ip_prefix_id",
            "aks.host_group_id",
            "aks.proximity_placement_group_id",
        ],
    );

    let rosa = Site::of(Cloud::Rosa, "");
    rosa.guards("*", &["capacity_reservation_id", "rosa.subnet_id"]);
    rosa.guards_each_of("sg", "rosa.additional_security_group_ids");

    Site::of(Cloud::Capi, "capi.infrastructure.kind = AWSMachineTemplate")
        .guards("*", &["capacity_reservation_id"]);

    let eks = Site::eks();
    eks.guards("arn:aws:iam::111122223333:role/*", &["eks.node_role_arn"]);
    eks.guards("lt-*", &["eks.launch_template.id"]);
    eks.guards_each_of("subnet", "eks.subnet_ids");
    eks.guards_each_of("sg", "eks.remote_access.source_security_group_ids");

    let gke = Site::gke();
    gke.guards("*@project", &["gke.service_account"]);
    gke.guards(
        "projects/p/locations/l/keyRings/r/cryptoKeys/*",
        &["gke.boot_disk_kms_key"],
    );
    gke.guards("*", &["gke.pod_range"]);
}

#[test]
fn what_is_left_out_is_kept_only_if_the_successor_gets_it_anyway() {
    let (aks, rosa) = (Site::of(Cloud::Aks, ""), Site::of(Cloud::Rosa, ""));
    let (eks, gke) = (Site::eks(), Site::gke());
    for (site, old, is_kept) in [
        (&aks, "aks.pod_subnet_id = /subscriptions/1/one", false),
        (&rosa, "rosa.subnet_id = one", true),
        (&eks, "eks.subnet_ids = [subnet-a]", true),
        (&eks, "eks.subnet_ids = [subnet-c]", false),
        (&eks, "eks.launch_template.id = one", false),
        (&gke, "gke.service_account = default", true),
        (&gke, "gke.service_account = one@project", false),
        (&gke, "gke.pod_range = pods", true),
        (&gke, "gke.pod_range = one", false),
    ] {
        assert_eq!(site.keeps(old, ""), is_kept, "{old}");
    }
}

#[test]
fn another_version_of_a_launch_template_is_the_same_template() {
    let at = |version| format!("eks.launch_template = {{ id: one, version: '{version}' }}");
    assert!(Site::eks().keeps(&at(1), &at(2)));
}

#[test]
fn a_pool_that_leaves_its_cluster_gives_that_up() {
    assert!(!Site::eks().keeps("", "cluster_id = eks/us-east-1/other"));
}

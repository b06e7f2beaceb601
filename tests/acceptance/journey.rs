//! One cluster's life, the same on every back end. It needs nothing but a CLI, so it can run on a real account.

use std::path::PathBuf;
use std::process::Command;

use crate::support::Run;

pub struct Journey<'a> {
    /// The CLI, set to run in `folder`.
    pub cli: &'a dyn Fn() -> Command,
    pub folder: PathBuf,
    /// The cluster's back-end block.
    pub cluster: String,
    /// What every pool needs: its machine type, and perhaps a back-end block.
    pub pool: String,
    /// Two versions, one minor apart.
    pub versions: [String; 2],
}

/// What differs from one step to the next.
#[derive(Clone, Copy, Default)]
struct Step<'a> {
    cluster_version: usize,
    pinned_version: usize,
    follower: &'a str,
    others: &'a str,
}

impl Journey<'_> {
    /// Destroys what it made, whether or not a step fails.
    pub fn run(&self) {
        let name = format!("acc{:06x}", fastrand::u32(..1 << 24));
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| self.steps(&name)));
        let destroy = self.call(&["destroy", "-auto-approve"]);
        assert!(
            destroy.code == 0,
            "Cluster {name} may be left. Its state is in {:?}.\n{}",
            self.folder,
            destroy.report()
        );
        outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    }

    fn steps(&self, name: &str) {
        let first = Step { follower: "node_count = 1", ..Step::default() };
        self.write(name, Step { pinned_version: 1, ..first });
        self.call(&["plan"]).fails(&["\"pinned\" is newer than its control plane"]);
        self.write(name, first);
        self.apply(&[("main", "create"), ("follows", "create"), ("pinned", "create")]);

        let follower = "autoscaling {\nmin_count = 1\nmax_count = 2\n}\nlabels = { team = \"web\" }";
        let scaling = Step { follower, ..first };
        self.write(name, scaling);
        self.apply(&[("follows", "update")]);

        let upgraded = Step { cluster_version: 1, ..scaling };
        self.write(name, upgraded);
        self.apply(&[("main", "update"), ("follows", "update"), ("pinned", "update")]);
        let behind = |pool| self.attribute(pool, "skew.minors_behind");
        assert_eq!([behind("follows"), behind("pinned")], ["0", "1"]);

        let follower = &format!("{follower}\nspot {{}}");
        let spot = Step { follower, ..upgraded };
        self.write(name, spot);
        self.apply(&[("follows", "replace")]);

        let others =
            &format!("import {{\nto = kubepool_node_pool.follows\nid = {}\n}}", self.attribute("follows", "id"));
        Run::new((self.cli)().args(["state", "rm", "kubepool_node_pool.follows"]).output().unwrap()).succeeds();
        self.write(name, Step { others, ..spot });
        self.apply(&[("follows", "import")]);
    }

    fn write(&self, name: &str, step: Step) {
        let Self { cluster, pool, versions, .. } = self;
        let Step { follower, others, .. } = step;
        let (version, pinned) = (&versions[step.cluster_version], &versions[step.pinned_version]);
        let configuration = format!(
            r#"resource "kubepool_cluster" "main" {{
              name                 = "{name}"
              orchestrator_version = "{version}"
              {cluster}
              default_node_pool {{
                name       = "workers"
                node_count = 2
                {pool}
              }}
            }}
            resource "kubepool_node_pool" "follows" {{
              cluster_id = kubepool_cluster.main.id
              name       = "follows"
              {pool}
              {follower}
            }}
            resource "kubepool_node_pool" "pinned" {{
              cluster_id           = kubepool_cluster.main.id
              name                 = "pinned"
              orchestrator_version = "{pinned}"
              node_count           = 1
              {pool}
            }}
            {others}
            "#
        );
        std::fs::write(self.folder.join("main.tf"), configuration).unwrap();
    }

    fn call(&self, arguments: &[&str]) -> Run {
        Run::new((self.cli)().args(arguments).arg("-json").output().unwrap())
    }

    #[track_caller]
    fn apply(&self, actions: &[(&str, &str)]) {
        self.call(&["apply", "-auto-approve"]).plans(actions);
        self.call(&["plan"]).plans(&[]);
    }

    /// An attribute from state, as JSON.
    fn attribute(&self, name: &str, path: &str) -> String {
        let state: serde_json::Value =
            serde_json::from_slice(&std::fs::read(self.folder.join("terraform.tfstate")).unwrap()).unwrap();
        let resource = state["resources"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap();
        path.split('.').fold(&resource["instances"][0]["attributes"], |value, part| &value[part]).to_string()
    }
}

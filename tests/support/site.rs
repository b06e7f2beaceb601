//! Where a scenario runs, and configurations that read the same on every back end.

use super::Project;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cloud {
    Aks,
    Rosa,
    Capi,
}

/// The values that differ from one back end, or one account, to the next.
pub struct Site {
    /// The cluster's name. Its resource is always called `main`.
    pub name: String,
    pub cluster_id: String,
    /// The cluster's back-end block.
    pub block: String,
    /// What is in a pool's `capi` block.
    pub capi_pool: String,
    /// A machine type, and a larger one.
    pub machines: [String; 2],
    /// The newest patches of three minors in a row. Scenarios start at the middle one.
    pub versions: [String; 3],
}

pub const AKS_BLOCK: &str = "aks {\nresource_group_name = \"rg\"\nlocation = \"westeurope\"\n}";

pub const ROSA_BLOCK: &str = r#"rosa {
  region             = "us-east-1"
  aws_account_id     = "111122223333"
  creator_arn        = "arn:aws:iam::111122223333:user/ci"
  subnet_ids         = ["subnet-a", "subnet-b"]
  availability_zones = ["us-east-1a"]
  upgrade_acknowledgements_for = ["4.23"]
  sts {
    role_arn             = "arn:aws:iam::111122223333:role/installer"
    support_role_arn     = "arn:aws:iam::111122223333:role/support"
    worker_role_arn      = "arn:aws:iam::111122223333:role/worker"
    operator_role_prefix = "main"
  }
}"#;

const CAPI_BLOCK: &str = r#"capi {
  namespace = "NAMESPACE"
  infrastructure {
    kind = "AWSCluster"
    spec = "region: us-east-1"
  }
  control_plane {
    infrastructure {
      kind = "AWSMachineTemplate"
      spec = jsonencode({ instanceType = "m5.large" })
    }
  }
}"#;

const AKS_ID: &str = "/subscriptions/00000000-0000-0000-0000-000000000001/resourceGroups/rg/providers/Microsoft.ContainerService/managedClusters/main";

impl Site {
    /// The tests' own servers. Only Cluster API has a namespace.
    pub fn local(cloud: Cloud, namespace: &str) -> Self {
        let (azure, aws) = (
            ["Standard_D4s_v5", "Standard_D8s_v5"],
            ["m5.xlarge", "m5.2xlarge"],
        );
        let (kubernetes, openshift) = (
            ["1.32.7", "1.33.7", "1.34.7"],
            ["4.21.7", "4.22.7", "4.23.7"],
        );
        let (cluster_id, block, machines, versions) = match cloud {
            Cloud::Aks => (AKS_ID.into(), AKS_BLOCK.into(), azure, kubernetes),
            Cloud::Rosa => ("rosa/main".into(), ROSA_BLOCK.into(), aws, openshift),
            Cloud::Capi => (
                format!("capi/{namespace}/main"),
                CAPI_BLOCK.replace("NAMESPACE", namespace),
                aws,
                kubernetes,
            ),
        };
        Self {
            name: "main".into(),
            cluster_id,
            block,
            capi_pool: "infrastructure { kind = \"AWSMachineTemplate\" }".into(),
            machines: machines.map(Into::into),
            versions: versions.map(Into::into),
        }
    }
}

impl Project {
    /// The minor that lies `offset` from the one that scenarios start at.
    pub fn minor(&self, offset: i64) -> String {
        let numbers: Vec<i64> = self.site.versions[1]
            .split('.')
            .take(2)
            .map(|part| part.parse().unwrap())
            .collect();
        format!("{}.{}", numbers[0], numbers[1] + offset)
    }

    /// That minor's newest patch. In the sandbox it is always the seventh.
    pub fn full(&self, offset: i64) -> String {
        let listed = usize::try_from(offset + 1)
            .ok()
            .and_then(|index| self.site.versions.get(index));
        listed
            .cloned()
            .unwrap_or_else(|| format!("{}.7", self.minor(offset)))
    }

    /// The line that asks for that minor.
    pub fn at(&self, offset: i64) -> String {
        let version = if self.cloud == Cloud::Capi {
            self.full(offset)
        } else {
            self.minor(offset)
        };
        format!("orchestrator_version = \"{version}\"\n")
    }

    /// How many minors a pool may be behind.
    pub fn allowed(&self) -> i64 {
        if self.cloud == Cloud::Rosa { 2 } else { 3 }
    }

    pub fn machine(&self, is_large: bool) -> &str {
        &self.site.machines[usize::from(is_large)]
    }

    pub fn name(&self) -> &str {
        &self.site.name
    }

    pub fn cluster_id(&self) -> String {
        self.site.cluster_id.clone()
    }

    pub fn pool_id(&self, name: &str) -> String {
        format!(
            "{}/{}{name}",
            self.cluster_id(),
            if self.cloud == Cloud::Aks {
                "agentPools/"
            } else {
                ""
            }
        )
    }

    /// The cluster `kubepool_cluster.main`, with a default pool `workers` of two nodes.
    pub fn cluster(&self, body: &str) -> String {
        self.cluster_with(body, "name = \"workers\"\nnode_count = 2")
    }

    /// The cluster, with another name or machine type for its default pool.
    pub fn cluster_around(&self, pool: &str, is_large: bool) -> String {
        let body = format!(
            "name = {pool:?}\nnode_count = 2\nmachine_type = {:?}",
            self.machine(is_large)
        );
        self.cluster_with(&self.at(0), &body)
    }

    /// The same configuration, with another expression for the cluster's name.
    pub fn renamed(&self, configuration: &str, name: &str) -> String {
        configuration.replace(
            &format!("\nname = {:?}", self.name()),
            &format!("\nname = {name}"),
        )
    }

    pub fn cluster_with(&self, body: &str, default_pool: &str) -> String {
        let Site { name, block, .. } = &self.site;
        let default_pool = if default_pool.is_empty() {
            String::new()
        } else {
            format!("default_node_pool {{\n{}\n}}", self.completed(default_pool))
        };
        format!(
            "resource \"kubepool_cluster\" \"main\" {{\nname = \"{name}\"\n{block}\n{default_pool}\n{body}\n}}\n"
        )
    }

    /// The pool `kubepool_node_pool.NAME`. Its cluster, name and machine type are filled in unless `body` has them.
    pub fn pool(&self, name: &str, body: &str) -> String {
        let mut body = self.completed(body);
        if !body.contains("cluster_id") {
            body += "cluster_id = kubepool_cluster.main.id\n";
        }
        if !body
            .lines()
            .any(|line| line.trim_start().starts_with("name"))
        {
            body += &format!("name = \"{name}\"\n");
        }
        format!("resource \"kubepool_node_pool\" \"{name}\" {{\n{body}}}\n")
    }

    pub fn completed(&self, body: &str) -> String {
        let machine = if body.contains("machine_type") {
            String::new()
        } else {
            format!("machine_type = \"{}\"\n", self.machine(false))
        };
        // A pinned pool may lag, and with kubeadm such a pool never gets its machines.
        let waits = !body.contains("orchestrator_version");
        let capi = format!(
            "capi {{\nwait_for_ready = {}\n{}\n}}\n",
            if waits { "null" } else { "false" },
            self.site.capi_pool
        );
        let capi = if self.cloud == Cloud::Capi && !body.contains("capi {") {
            &capi
        } else {
            ""
        };
        format!("{body}\n{machine}{capi}")
    }
}

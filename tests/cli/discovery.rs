//! Identity and `terraform query`, which only Terraform has.

use serde_json::{Value as Json, json};

use crate::rosa::ocm;
use crate::support::{Cli, Cloud, Project, Run};

mod a_query_generates_configuration_whose_import_plans_empty {
    crate::case!(aks, import_what_a_query_finds, Terraform, Aks);
    crate::case!(rosa, import_what_a_query_finds, Terraform, Rosa);
    crate::case!(capi, import_what_a_query_finds, Terraform, Capi);
    crate::case!(eks, import_what_a_query_finds, Terraform, Eks);
    crate::case!(gke, import_what_a_query_finds, Terraform, Gke);
}

fn clusters(body: &str) -> String {
    format!("list \"kubepool_cluster\" \"cluster\" {{\nprovider = kubepool\n{body}\n}}\n")
}

const THEIR_POOLS: &str = r#"
list "kubepool_node_pool" "pool" {
  provider = kubepool
  for_each = toset([for it in list.kubepool_cluster.cluster.data : it.identity.id])
  config { cluster_id = each.value }
}"#;

fn query(p: &Project, lists: &str, flags: &[&str]) -> Run {
    p.file("main.tfquery.hcl", lists);
    p.run(&[&["query", "-json"], flags].concat())
}

/// The ids in the results' identities.
#[track_caller]
fn found(run: &Run) -> Vec<String> {
    let lines = run.succeeds().stdout.lines();
    lines
        .filter_map(|line| serde_json::from_str::<Json>(line).ok())
        .filter_map(|line| {
            Some(
                line["list_resource_found"]["identity"]["id"]
                    .as_str()?
                    .to_owned(),
            )
        })
        .collect()
}

fn import_what_a_query_finds(p: &Project) {
    let batch = "labels = { team = \"data\" }\n\
                 taints = [{ key = \"dedicated\", value = \"batch\", effect = \"NoSchedule\" }]\n\
                 autoscaling {\nmin_count = 0\nmax_count = 5\n}";
    p.write_lagging(
        -1,
        &[
            p.cluster(&p.at(0)),
            p.pool("batch", &(p.spot(0.05) + batch)),
            p.pool("old", &p.at(-1)),
        ],
    )
    .try_apply(&[])
    .succeeds();
    std::fs::remove_file(p.path("terraform.tfstate")).unwrap();
    p.write(&[]).writes();

    let scope = match &p.namespace {
        Some(namespace) => format!("capi {{ namespace = {:?} }}", namespace.0),
        None => format!("{:?} {{}}", p.cloud).to_lowercase(),
    };
    let lists = clusters(&format!("config {{\n{scope}\n}}")) + THEIR_POOLS;
    let run = query(p, &lists, &["-generate-config-out=generated.tf"]);
    let pools = ["batch", "old", "workers"].map(|name| p.pool_id(name));
    assert_eq!(found(&run), [&[p.cluster_id()], &pools[..]].concat());

    let names = ["cluster_0", "pool_0_0", "pool_0_1", "pool_0_2"];
    p.apply().plans(&names.map(|name| (name, "import")));
    p.sent_nothing();
    assert_eq!(
        p.instance("pool_0_0")["identity"],
        json!({ "id": pools[0] })
    );
    let generated = std::fs::read_to_string(p.path("generated.tf")).unwrap();
    assert!(
        generated.contains("dedicated") && generated.contains(&p.full(-1)),
        "{generated}"
    );
    let mut powers = generated
        .lines()
        .filter(|it| it.trim().starts_with("stopped"));
    assert!(powers.all(|it| it.ends_with("null")), "{generated}");
}

#[test]
fn a_list_says_what_it_leaves_out() {
    let p = Project::new(Cli::Terraform, Cloud::Aks);
    let other = p.renamed(&p.cluster(&p.at(0)), "\"other\"");
    let other = other
        .replace("\"main\"", "\"other\"")
        .replace("\"rg\"", "\"second\"");
    p.write(&[p.cluster(&p.at(0)), other])
        .try_apply(&[])
        .succeeds();
    let ids = ["main", "other"].map(|name| p.state(name)["id"].as_str().unwrap().to_owned());

    let in_group = clusters("config {\naks { resource_group_name = \"Second\" }\n}");
    assert_eq!(found(&query(&p, &in_group, &[])), ids[1..]);

    let run = query(&p, &clusters("limit = 1\nconfig {\naks {}\n}"), &[]);
    assert_eq!(
        found(run.warns(&["cut short", "1 of 2 clusters"])),
        ids[..1]
    );

    p.control("fault forbidden --on GET+managedClusters/main");
    let run = query(
        &p,
        &clusters("include_resource = true\nconfig {\naks {}\n}"),
        &[],
    );
    assert_eq!(found(run.warns(&["left out", &ids[0], "403"])), ids[1..]);

    p.control("fault forbidden --on GET+managedClusters");
    query(&p, &clusters("config {\naks {}\n}"), &[]).fails(&["Could not list the clusters", "403"]);
    query(&p, &clusters(""), &[]).fails(&["exactly one back end", "aks, rosa, capi, eks and gke"]);
}

#[test]
fn an_identity_lasts_as_long_as_its_object() {
    let p = Project::new(Cli::Terraform, Cloud::Rosa);
    let identity = |name: &str| p.instance(name)["identity"]["id"].take();
    let ocm_id = ocm::create_cluster(&p, &p.full(0));
    let write = |rest: &[String]| {
        let import =
            format!("import {{\nto = kubepool_cluster.main\nidentity = {{ id = {ocm_id:?} }}\n}}");
        p.write(&[&[p.cluster_with(&p.at(0), ""), import], rest].concat())
    };

    // The read respells the id, and the identity stays as it was given.
    write(&[p.pool("apps", "name = \"blue\"")]).apply();
    assert_eq!(
        (identity("main"), &p.state("main")["id"]),
        (json!(ocm_id), &json!("rosa/main"))
    );
    assert_eq!(identity("apps"), p.pool_id("blue"));

    // A successor has its own, also when its create is cut short.
    let hasty = "name = \"green\"\ntimeouts { create = \"6s\" }\nlifecycle { create_before_destroy = true }";
    write(&[p.pool("apps", hasty)]).hold();
    p.try_apply(&[]).fails(&["accepted but is not ready"]);
    let state = p.state_file();
    let objects = state["resources"][1]["instances"].as_array().unwrap();
    assert_eq!(objects.len(), 2);
    for object in objects {
        assert_eq!(object["identity"]["id"], object["attributes"]["id"]);
    }

    p.release();
    p.run(&["untaint", "kubepool_node_pool.apps"]).succeeds();
    let moved = "moved {\nfrom = kubepool_node_pool.apps\nto = kubepool_node_pool.web\n}";
    write(&[p.pool("web", "name = \"green\""), moved.into()]).apply();
    assert_eq!(
        [identity("main"), identity("web")],
        [ocm_id.clone(), p.pool_id("green")]
    );
}

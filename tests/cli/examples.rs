//! The examples that people copy.

use crate::support::{Project, Run, tool};

crate::scenarios!(the_module_works_on_every_back_end);
crate::on_both_clis!(Aks: the_modules_own_tests_pass_under_the_sandbox_command, the_drift_job_fails_on_drift_and_on_a_failed_check);

fn the_module_works_on_every_back_end(p: &Project) {
    p.copy("examples/modules/node-pools", "pools");
    let capi = if p.namespace.is_some() {
        "{ kind = \"AWSMachineTemplate\" }"
    } else {
        "null"
    };
    let machine = p.machine(false);
    let pools = format!(
        r#"{{ web = {{ machine_type = "{machine}", node_count = 2 }}, batch = {{ machine_type = "{machine}", spot = {{}}, taints = ["a=b:NoSchedule"] }} }}"#
    );
    let module = format!(
        "module \"pools\" {{\nsource = \"./pools\"\ncluster_id = kubepool_cluster.main.id\npools = {pools}\ncapi_infrastructure = {capi}\n}}"
    );
    p.write(&[p.cluster(&p.at(0)), module]).init();
    p.apply();
    let batch = p.live(&p.live_pools()[0]);
    assert!(
        batch.is_spot
            && batch.labels["kubepool/pool"] == "batch"
            && batch.taints.contains(&"a=b:NoSchedule".into())
    );
}

fn the_modules_own_tests_pass_under_the_sandbox_command(p: &Project) {
    std::fs::remove_file(p.path("versions.tf")).unwrap();
    p.copy("examples/modules/node-pools", ".");
    p.init();
    let mut sandbox = p.program(env!("CARGO_BIN_EXE_kubepool-sandbox"));
    let run = Run::new(
        sandbox
            .args(["run", "--"])
            .arg(p.cli_path())
            .args(["test", "-no-color"])
            .output()
            .unwrap(),
    );
    assert!(
        run.code == 0 && run.stdout.contains("4 passed, 0 failed"),
        "{}",
        run.report()
    );
    assert!(
        p.requests().is_empty(),
        "the command's own sandbox takes the place of the environment's"
    );
}

fn the_drift_job_fails_on_drift_and_on_a_failed_check(p: &Project) {
    p.copy("examples/drift-job", ".");
    std::fs::create_dir(p.path("bin")).unwrap();
    std::os::unix::fs::symlink(tool("jq"), p.path("bin/jq")).unwrap();
    p.write(&[
        p.cluster(&p.at(0)),
        p.pool("apps", &format!("{}labels = {{ team = \"a\" }}", p.at(-1))),
    ])
    .apply();
    let job = |code: i32, words: &str| {
        let run = Run::new(
            p.program(p.path("drift.sh"))
                .env("TF_CLI", p.cli_path())
                .output()
                .unwrap(),
        );
        assert!(
            run.code == code && run.stdout.contains(words),
            "{}",
            run.report()
        );
    };
    job(0, "| main | apps | 1.32.7 | 1.33 | 1 of 3 | behind |");
    p.control("strip-label main apps team");
    assert_eq!(p.plan().code, 0);
    job(
        2,
        "Failed check: These nodes differ from their pools: aks-apps-",
    );
    p.outside_label("apps", "team", Some("b"));
    job(2, "Drift: `kubepool_node_pool.apps` would update");
    p.outside_scale("workers", 5);
    job(2, "Not checked: `data.kubepool_nodes.main`");
}

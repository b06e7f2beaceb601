//! The `kubepool-sandbox` command.

mod rehearsals;
mod requests;

use std::io::{BufRead, BufReader};

use crate::support::{Cli, Cloud, Project, Run};

const SANDBOX: &str = env!("CARGO_BIN_EXE_kubepool-sandbox");

fn sandbox(p: &Project, line: &str) -> Run {
    let cli = p.cli_path();
    Run::new(
        p.program(SANDBOX)
            .args(line.split(' ').map(|word| {
                if word == "CLI" {
                    cli.to_str().unwrap()
                } else {
                    word
                }
            }))
            .output()
            .unwrap(),
    )
}

#[test]
fn run_keeps_its_world_passes_on_the_exit_code_and_lets_commands_cause_drift() {
    let p = Project::new(Cli::Terraform, Cloud::Aks);
    p.set_env(
        "ARM_CLIENT_CERTIFICATE_PATH",
        Some("a real one, which the command must not see"),
    );
    p.write(&[p.cluster(&p.at(0)), p.pool("apps", "node_count = 2")]);
    sandbox(&p, "run --dir world -- CLI apply -auto-approve").succeeds();
    let plan = || sandbox(&p, "run --dir world -- CLI plan -detailed-exitcode").code;
    assert_eq!(plan(), 0);
    sandbox(&p, "scale --dir world main apps 5").succeeds();
    assert_eq!(plan(), 2);
    p.set_env("KUBECONFIG", Some("a real one"));
    assert!(!sandbox(&p, "run -- env").stdout.contains("a real one"));
    sandbox(&p, "scale --dir world main apps 0").succeeds();
    for (mistake, words) in [
        (
            "delete-pool main nope",
            "has no pool \"nope\". It has: apps, workers.",
        ),
        ("strip-label main workers nope", "has no label"),
        ("strip-taint main workers nope", "has no taint"),
        ("stale-kubelet main apps 1.30.0", "has no nodes"),
        (
            r#"edit-cluster main {"properties":1}"#,
            "properties is an object",
        ),
    ] {
        let run = sandbox(&p, &format!("--dir world {mistake}"));
        assert!(
            run.code == 1 && run.stderr.contains(words),
            "{}",
            run.report()
        );
    }
    p.file("world/world.json", "{\"format\": 2}");
    assert!(
        sandbox(&p, "run --dir world -- true")
            .stderr
            .contains("format 2")
    );
    assert_eq!(
        std::fs::read_to_string(p.path("world/world.json")).unwrap(),
        "{\"format\": 2}"
    );
}

#[test]
fn serve_prints_an_environment_that_the_provider_and_the_commands_can_use() {
    let p = Project::new(Cli::Tofu, Cloud::Rosa);
    let mut server = p
        .program(SANDBOX)
        .args(["serve", "--dir", "world"])
        .spawn()
        .unwrap();
    // `no_proxy` sorts last.
    for line in BufReader::new(server.stdout.as_mut().unwrap())
        .lines()
        .map(Result::unwrap)
    {
        let (name, value) = line
            .strip_prefix("export ")
            .unwrap()
            .split_once('=')
            .unwrap();
        p.set_env(name, Some(value.trim_matches('\'')));
        if name == "no_proxy" {
            break;
        }
    }
    let applied = p.write(&[p.cluster(&p.at(0))]).try_apply(&[]);
    let (upgraded, plan) = (sandbox(&p, "upgrade main 4.23"), p.plan());
    server.kill().unwrap();
    server.wait().unwrap();
    applied.succeeds();
    upgraded.succeeds();
    plan.warns(&["already runs 4.23.7"]);
}

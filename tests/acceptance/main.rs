//! The journey against whatever the environment's credentials reach. It makes real clusters, which cost money.

mod journey;
#[path = "../support/mod.rs"]
mod support;

use std::path::Path;
use std::process::Command;

fn setting(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("Set {name}. docs/guides/verification.md says to what."))
}

#[test]
fn a_cluster_lives_its_life() {
    assert_eq!(setting("TF_ACC"), "1");
    let [cluster, pool, from, to] =
        ["CLUSTER", "POOL", "FROM", "TO"].map(|name| setting(&format!("KUBEPOOL_ACC_{name}")));
    let program = support::tool(&std::env::var("CLI").unwrap_or("terraform".into()));
    // Kept unless everything passes, because it has the state.
    let folder = tempfile::tempdir().unwrap().keep();
    let plugins = Path::new(env!("CARGO_BIN_EXE_terraform-provider-kubepool")).parent().unwrap();
    let overrides = format!("dev_overrides {{\n\"terraform.local/kubepool/kubepool\" = {plugins:?}\n}}");
    std::fs::write(folder.join("cli.tfrc"), format!("provider_installation {{\n{overrides}\n}}")).unwrap();
    std::fs::write(folder.join("versions.tf"), support::HEADER).unwrap();
    let cli = || {
        let mut command = Command::new(&program);
        command.current_dir(&folder).env("TF_CLI_CONFIG_FILE", folder.join("cli.tfrc"));
        command
    };
    journey::Journey { cli: &cli, folder: folder.clone(), cluster, pool, versions: [from, to] }.run();
    std::fs::remove_dir_all(&folder).unwrap();
}

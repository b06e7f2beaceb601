//! What a plan says before it lets a pool be deleted, and about pools that are in no state.

use super::{Case, REPLACES, check, cluster_is_managed_elsewhere, cluster_plan};
use crate::provider::cases::Cloud::{Aks, Capi, Rosa};
use crate::provider::ledger::Stage;
use crate::provider::pool::plan::PoolAction::Create;

const NO_PROOF: &str = "There can be no proof of the new pool";
const WOULD_LOSE: &str = "The new pool would lose settings of \"apps\"";
const WILL_LACK: &str = "The successor of pool \"apps\"";

#[test]
fn a_replacement_says_how_the_new_pool_is_proven() {
    check(&[
        Case::new("by a trial pool")
            .on(&[Aks, Rosa])
            .edit("spot = {}")
            .replaces_over("spot")
            .saying("trial pool")
            .saying("Quota and capacity stay unproven"),
        Case::new("by a dry run, for a MachineDeployment")
            .on(&[Capi])
            .edit("spot = {}")
            .replaces_over("spot")
            .saying("dry run"),
        Case::new("by a trial pool, for a MachinePool")
            .on(&[Capi])
            .applied("capi.infrastructure.kind = AzureManagedMachinePool")
            .edit("spot = {}")
            .replaces_over("spot")
            .saying("trial pool"),
        Case::new("not at all, if the provider turns that off")
            .edit("spot = {}; labels = unknown")
            .given(|it| it.proves_replacements = false)
            .replaces_over("spot")
            .saying("prove_replacements is off"),
    ]);
}

#[test]
fn a_pool_that_has_to_go_first_is_not_replaced_without_proof() {
    check(&[
        Case::new("an argument is unknown")
            .edit("spot = {}; labels = unknown")
            .replaces_over("spot")
            .refuses("", NO_PROOF)
            .saying("does not know labels"),
        Case::new("the cluster's own apply may stop")
            .edit("spot = {}")
            .given(|it| cluster_plan(it).may_stop = true)
            .replaces_over("spot")
            .refuses("", NO_PROOF)
            .saying("-target"),
        Case::new("a System pool cannot be tried with no nodes")
            .on(&[Aks])
            .applied("aks.mode = System")
            .beside("aks.mode = System")
            .edit("machine_type = large")
            .replaces_over("machine_type")
            .refuses("", NO_PROOF),
        Case::new("under another name the new pool may come first, so it is only a warning")
            .edit("name = web; labels = unknown")
            .replaces_over("name")
            .saying(NO_PROOF),
    ]);
}

#[test]
fn a_pin_that_an_unseen_upgrade_would_rule_out_has_to_wait_or_be_told() {
    let oldest = |name, edit| {
        Case::new(name)
            .on(&[Rosa])
            .applied("orchestrator_version = 1.31.7; rosa.additional_security_group_ids = [sg-1]")
            .pool_runs("1.31.7")
            .edit(edit)
            .given(cluster_is_managed_elsewhere)
    };
    const GROUPS: &str = "rosa.additional_security_group_ids";
    const LEAVING: &str = "rosa.additional_security_group_ids = [sg-2]";

    check(&[
        oldest("it cannot wait on what this apply may destroy", LEAVING)
            .replaces_over(GROUPS)
            .refuses("", NO_PROOF)
            .saying("cluster_version"),
        oldest(
            "it leaves a subnet that it never named",
            "rosa.subnet_id = subnet-b",
        )
        .outside("rosa.subnet_id = subnet-a")
        .replaces_over("rosa.subnet_id")
        .refuses("", NO_PROOF),
        oldest("its zone rules out its subnet", "zones = [us-east-1b]")
            .outside("rosa.subnet_id = subnet-a; zones = [us-east-1a]")
            .replaces_over("zones")
            .refuses("", NO_PROOF),
        oldest(
            "it names the subnet that it has",
            "machine_type = m5.2xlarge; rosa.subnet_id = subnet-a",
        )
        .outside("rosa.subnet_id = subnet-a")
        .replaces_over("machine_type"),
        oldest("a choice refers to nothing", "rosa.image_type = Windows")
            .replaces_over("rosa.image_type"),
        oldest(
            "it only adds to what it refers to",
            "rosa.additional_security_group_ids = [sg-1, sg-2]",
        )
        .replaces_over(GROUPS),
        oldest(
            "it is told",
            "rosa.additional_security_group_ids = [sg-2]; cluster_version = '1.33'",
        )
        .replaces_over(GROUPS),
    ]);
}

#[test]
fn a_replacement_names_the_settings_that_would_go() {
    check(&[
        Case::new("imported FIPS, encryption and OS have to be written")
            .on(&[Aks])
            .imported(
                "aks.fips_enabled = true; aks.host_encryption_enabled = true; \
                 aks.os_sku = AzureLinux",
            )
            .edit("machine_type = large")
            .replaces_over("machine_type")
            .refuses("aks.os_sku", WOULD_LOSE)
            .saying("aks.fips_enabled = true")
            .saying("aks.host_encryption_enabled = true")
            .saying("aks.os_sku = \"AzureLinux\""),
        Case::new("so has a subnet that the other pools are not in")
            .on(&[Aks])
            .outside("aks.vnet_subnet_id = /subscriptions/1/resourceGroups/rg/providers/a/b/own")
            .beside("aks.vnet_subnet_id = /subscriptions/1/resourceGroups/rg/providers/a/b/main")
            .edit("machine_type = large")
            .replaces_over("machine_type")
            .refuses("aks.vnet_subnet_id", WOULD_LOSE),
        Case::new("and a Windows image")
            .on(&[Rosa])
            .imported("rosa.image_type = Windows")
            .edit("machine_type = large")
            .replaces_over("machine_type")
            .refuses("rosa.image_type", WOULD_LOSE),
        Case::new("once it is written, nothing is lost")
            .on(&[Aks])
            .imported("aks.fips_enabled = true")
            .edit("machine_type = large; aks.fips_enabled = true")
            .replaces_over("machine_type"),
        Case::new("a line that this edit takes out is meant to go")
            .on(&[Aks])
            .applied("aks.fips_enabled = true")
            .edit("machine_type = large; aks.fips_enabled = null")
            .replaces_over("machine_type"),
        Case::new("other settings are only named")
            .outside("disk_size_gb = 100; labels = {team: a}")
            .edit("spot = {}")
            .replaces_over("spot")
            .warns("", WILL_LACK)
            .saying("disk_size_gb")
            .saying("labels"),
        Case::new("the service's own choice is no loss")
            .on(&[Aks])
            .outside("disk_size_gb = 128")
            .edit("spot = {}")
            .replaces_over("spot"),
        Case::new("a pin below the running version would make an older pool")
            .edit("spot = {}; orchestrator_version = 1.32.7")
            .replaces_over("spot")
            .warns(
                "orchestrator_version",
                "The new pool is older than the one it replaces",
            ),
    ]);
}

#[test]
fn a_replacement_says_in_which_order_the_nodes_go() {
    check(&[
        Case::new("under a fixed name the old ones go first")
            .edit("spot = {}")
            .replaces_over("spot")
            .saying("use name_prefix with create_before_destroy"),
        Case::new("under another name that is the user's choice")
            .edit("name = web")
            .replaces_over("name")
            .saying("unless the resource has create_before_destroy"),
        Case::new("the old pool outlasts an update of the cluster")
            .edit("spot = {}")
            .given(|it| cluster_plan(it).is_updated = true)
            .replaces_over("spot")
            .saying("The cluster is updated first"),
        Case::new("the only System pool cannot go first")
            .on(&[Aks])
            .applied("aks.mode = System")
            .edit("machine_type = large")
            .given(|it| it.proves_replacements = false)
            .replaces_over("machine_type")
            .refuses("", "The last System pool cannot be deleted"),
    ]);
}

#[test]
fn a_live_pool_that_is_in_no_state_is_reported_with_its_import_block() {
    const STRAY: &str = "Pool \"webx1\" has the label of this name_prefix";

    check(&[
        Case::new("it has the new pool's name")
            .adding("")
            .beside("name = apps")
            .given(|it| it.strays = vec!["apps".to_owned()])
            .takes(Create)
            .warns("name", "Pool \"apps\" already exists")
            .saying("import {"),
        Case::new("it has the label of the new pool's prefix")
            .adding("name = null; name_prefix = web")
            .beside("name = null; name_prefix = web")
            .given(|it| it.strays = vec!["webx1".to_owned()])
            .takes(Create)
            .warns("name_prefix", STRAY)
            .saying("import {"),
        Case::new("it has the label of a pool that does not change")
            .applied("name = null; name_prefix = web")
            .beside("name = webx2; name_prefix = web")
            .given(|it| it.strays = vec!["webx2".to_owned()])
            .changes_nothing()
            .warns(
                "name_prefix",
                "Pool \"webx2\" has the label of this name_prefix",
            ),
        Case::new("an apply reports a twin of the new pool")
            .adding("name = null; name_prefix = web")
            .beside("name = null; name_prefix = web")
            .given(|it| it.strays = vec!["webx1".to_owned()])
            .given(|it| it.stage = Stage::MayBeApplying)
            .takes(Create)
            .warns("name_prefix", STRAY),
        Case::new("but not a different pool, which it is probably replacing")
            .adding("name = null; name_prefix = web; spot = {}")
            .beside("name = null; name_prefix = web")
            .given(|it| it.strays = vec!["webx1".to_owned()])
            .given(|it| it.stage = Stage::MayBeApplying)
            .takes(Create),
        Case::new("a pool that is in state is no stray, but tainted")
            .adding("")
            .beside("name = apps")
            .takes(Create)
            .warns("", REPLACES)
            .saying("tainted"),
    ]);
}

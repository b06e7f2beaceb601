//! Texts in the forms that the services use, and what a report may keep of each.

use super::redaction::Redactor;

fn check(redactor: &Redactor, cases: &[(&str, &str)]) {
    let wrong: Vec<_> = cases
        .iter()
        .map(|(text, wanted)| (redactor.redact(text), wanted.replace('#', "[hidden]")))
        .filter(|(got, wanted)| got != wanted)
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn what_has_the_shape_of_an_id_or_a_secret_is_hidden_though_nobody_gave_it() {
    #[rustfmt::skip]
    check(&Redactor::default(), &[
        ("over scope '/subscriptions/1b2c3d4e-0000-4000-8000-aabbccddeeff/resourceGroups/shop/providers/x'", "over scope '/subscriptions/#/resourceGroups/#/providers/x'"),
        ("tenant 1B2C3D4E-0000-4000-8000-AABBCCDDEEFF.", "tenant #."),
        ("was not found in the directory 'Shop Ltd'.", "was not found in the directory '#'."),
        ("for presented assertion subject 'repo:shop/infra:ref:refs/heads/main'.", "for presented assertion subject '#'."),
        ("Resource group 'shop' could not be found.", "Resource group '#' could not be found."),
        ("in MC_shop_acc_westeurope now", "in # now"),
        ("User: arn:aws:sts::123456789012:assumed-role/dev/ann is not authorized", "User: # is not authorized"),
        ("GET /tags/arn%3Aaws%3Aeks%3Aeu-west-1%3A123456789012%3Acluster%2Facc", "GET /tags/#"),
        ("account 123456789012, key AKIAIOSFODNN7EXAMPLE", "account #, key #"),
        ("subnet-0a1b2c3d is not in vpc-0a1b2c3d4e5f6a7b8", "# is not in #"),
        ("on projects/shop/zones/x, project 98765432101", "on projects/#/zones/x, project #"),
        ("API has not been used in project shop-prod before", "API has not been used in project # before"),
        ("ann@shop.example and ci@shop.iam.gserviceaccount.com.", "# and #."),
        ("Cluster '2a3b4c5d6e7f8g9h0i1j2k3l4m5n6o7p' is busy", "Cluster '#' is busy"),
        ("Organization '1MKVU4otCIuogoLtgtyU6wajxjW'", "Organization '#'"),
        ("User \"ann\" cannot get it in the namespace \"fleet\"", "User \"#\" cannot get it in the namespace \"#\""),
        ("Could not reach api.shop.example: refused", "Could not reach #: refused"),
        ("see https://shop.example/a?sig=b now", "see # now"),
        ("from 203.0.113.7:6443 or 2001:db8::7", "from # or #"),
        ("Authorization: Bearer abcdefghijklmnop", "Authorization: Bearer #"),
        ("got eyJhbGciOi.eyJzdWIi.c2ln and ya29.a0Af", "got # and #"),
        ("{\"client_secret\": \"hunter\"}", "{\"client_secret\": \"#\"}"),
        ("a\n-----BEGIN PRIVATE KEY-----\nMIIE\n-----END PRIVATE KEY-----\nb", "a\n#\nb"),
        ("cut short: -----BEGIN PRIVATE KEY-----\nMIIE", "cut short: #"),
        ("no file /home/ann/.kube/config", "no file /home/#/.kube/config"),
    ]);
}

#[test]
fn what_the_user_gave_is_hidden_whatever_its_shape() {
    let key = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&key, r#"{"project_id": "tulip", "more": ["daisy"]}"#).unwrap();
    let block = "aks {\nresource_group_name = \"rg\"\nrole = \"arn:aws:iam::1:role/gardener\"\n\
                 spec = \"owner: violet\"\nrest = <<-EOT\n  team: orchid\n  EOT\nfor = [\"4.23\"]\n}";
    let variables = [
        ("KUBEPOOL_ACC_CLUSTER", block),
        ("KUBEPOOL_ACC_MACHINES", "tiny huge"),
        ("ARM_CLIENT_SECRET", "open%20sesame"),
        ("ARM_USE_CLI", "false"),
        ("AWS_PROFILE", "büro"),
        ("GOOGLE_CREDENTIALS", r#"{"refresh_token": "poppy"}"#),
        (
            "GOOGLE_APPLICATION_CREDENTIALS",
            key.path().to_str().unwrap(),
        ),
        ("MY_TOKEN", "lily"),
        ("EDITOR", "nano"),
    ];
    let variables = variables.map(|(name, value)| (name.to_owned(), value.to_owned()));

    #[rustfmt::skip]
    check(&Redactor::for_variables(variables.into_iter()), &[
        ("rg, RG and x_rg_y, but no argument", "#, # and x_#_y, but no argument"),
        ("cannot assume gardener", "cannot assume #"),
        ("violet and orchid", "# and #"),
        ("tiny is not on offer", "# is not on offer"),
        ("xopen%20sesamex", "x#x"),
        ("über büro", "über #"),
        ("poppy, tulip, daisy, lily", "#, #, #, #"),
        ("nano is false at 4.23", "nano is false at 4.23"),
    ]);
}

#[test]
fn what_a_maintainer_needs_is_kept() {
    let kept = [
        "HTTP 400, code AvailabilityZoneNotSupported",
        "code CLUSTERS-MGMT-400",
        "The pool runs 1.33.7-gke.1200000, and not 1.34.",
        "aks.network_profile.pod_cidr of kubepool_cluster.main",
        "Standard_D2s_v5 and m5.xlarge at 12:30:45",
    ];
    check(&Redactor::default(), &kept.map(|text| (text, text)));
}

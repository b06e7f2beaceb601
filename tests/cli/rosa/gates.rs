//! Version gates, which only the user may agree to.

use serde_json::json;

use super::project;
use crate::support::Project;

fn agreeing<'a>(p: &'a Project, body: &str, minors: &str) -> &'a Project {
    p.write(&[p.cluster_with(body, "").replace("[\"4.23\"]", minors)])
}

#[test]
fn an_unmet_gate_shows_at_plan_with_the_setting_that_accepts_it() {
    let p = project();
    agreeing(&p, &p.at(0), "null").apply();
    p.requests();
    let words = [
        "version gate",
        "removes several Kubernetes APIs",
        "upgrade_acknowledgements_for = [\"4.23\"]",
    ];
    agreeing(&p, &p.at(1), "null").try_apply(&[]).fails(&words);
    agreeing(&p, &p.at(1), "[\"4.22\"]").plan().fails(&words);
    // Such an identity cannot make the dry run.
    p.control("conditions --read-only");
    p.plan().fails(&words);
    agreeing(&p, &p.at(1), "[\"4.23\"]").plan().succeeds();
    p.control("conditions");
    agreeing(&p, &p.at(0), "[\"4.23\"]").apply();
    p.sent_nothing();
    agreeing(&p, &p.at(1), "[\"4.23\"]").apply();
    let writes = p.writes();
    assert_eq!(
        (writes.len(), &writes[0].body),
        (2, &json!({ "version_gate": { "id": "gate-4.23" } }))
    );
    assert_eq!(p.live_version().unwrap(), "4.23.7");
}

#[test]
fn a_gate_before_a_later_hop_shows_at_plan() {
    let p = project();
    agreeing(&p, &p.at(-1), "null").apply();
    let far = format!("{}allow_multi_minor_upgrade = true", p.at(1));
    agreeing(&p, &far, "null")
        .plan()
        .fails(&["The upgrade to 4.23 has a version gate"]);
    agreeing(&p, &far, "[\"4.23\"]").apply();
    assert_eq!(p.live_version().unwrap(), "4.23.7");
}

#[test]
fn a_gate_that_appears_after_the_plan_is_not_agreed_to() {
    let p = project();
    agreeing(&p, &p.at(-1), "[\"4.23\"]").apply();
    agreeing(&p, &p.at(0), "[\"4.23\"]").plan().succeeds();
    p.control("gate 4.22");
    p.requests();
    p.apply_saved()
        .fails(&["upgrade_acknowledgements_for = [\"4.22\"]"]);
    p.sent_nothing();
}

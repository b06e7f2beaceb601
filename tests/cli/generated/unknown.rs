//! Every fixed argument, unknown at plan and then unchanged.

use kubepool::model::Tree;
use kubepool::model::field::{Effect, Field};
use serde_json::Value as Json;

use super::{
    CLUSTER, DEFAULT_POOL, Settings, Table, applies_without_a_delete, on_every_back_end, resource,
    samples,
};
use crate::losses::set_up;
use crate::support::Project;

struct Subject<'a> {
    table: &'a Table,
    label: String,
    settings: Settings,
}

#[test]
fn a_fixed_argument_that_is_unknown_and_then_unchanged_deletes_nothing_and_leaves_no_diff() {
    on_every_back_end(|p, tables| {
        let mut subjects = subjects(tables);
        let reading = subjects.iter().map(|it| {
            let (kind, label) = (it.table.resource, &it.label);
            let data = format!("data {kind:?} \"live_{label}\" {{\nid = {kind}.{label}.id\ndepends_on = [{kind}.{label}]\n}}");
            it.table.hcl(label, &it.settings) + &data
        });
        set_up(p, &reading.collect::<Vec<_>>());
        for table in tables {
            take_the_rest_from_the_service(p, table, &mut subjects);
        }
        p.deletions();

        // An unknown name or cluster hides the live object from the plan, so those come apart.
        for also in [&[][..], &["name", "cluster_id"]] {
            let parts: Vec<_> = subjects.iter().map(|it| unknown(it, also)).collect();
            applies_without_a_delete(p, &parts);
        }
    });
}

fn is_fixed(field: &Field) -> bool {
    matches!(field.effect, Effect::Replaces | Effect::ReplacesUnless(..))
}

fn subjects(tables: &[Table]) -> Vec<Subject<'_>> {
    let samples = tables
        .iter()
        .flat_map(|table| table.samples.iter().map(move |it| (table, it)));
    let subject = |(index, (table, sample)): (usize, (_, _))| {
        let label = match index {
            0 => "main".to_owned(),
            _ => format!("s{index}"),
        };
        let settings = Table::named(table, &label, sample);
        Subject {
            table,
            label,
            settings,
        }
    };
    samples.enumerate().map(subject).collect()
}

/// Gives the table's first subject the live value of each fixed argument that no sample sets.
fn take_the_rest_from_the_service(p: &Project, table: &Table, subjects: &mut [Subject<'_>]) {
    let mut own: Vec<_> = subjects
        .iter_mut()
        .filter(|it| std::ptr::eq(it.table, table))
        .collect();
    let live = p.state(&format!("live_{}", own[0].label));

    let mut missing = Vec::new();
    for (path, field) in table.arguments().filter(|(_, it)| is_fixed(it)) {
        if own.iter().any(|it| it.settings.contains_key(path)) {
            continue;
        }

        let value = path.split('.').fold(&live, |it: &Json, step| &it[step]);
        // The pools' tables answer for each argument, and many do not suit a default pool.
        let is_spare = table.resource == CLUSTER && path.starts_with(DEFAULT_POOL);
        let is_empty = value.is_null() || ["[]", "{}"].contains(&value.to_string().as_str());
        if is_spare && (is_empty || Tree::from(value) == field.default) {
            continue;
        }
        if !is_empty {
            own[0].settings.insert(path.clone(), value.to_string());
        } else if !samples::cannot_be_set(table.title, path) {
            missing.push(path);
        }
    }
    assert!(
        missing.is_empty(),
        "give {missing:?} of {} a value in samples.rs",
        table.title
    );
}

/// The resource, with its fixed arguments and these others passed through a new `terraform_data`.
fn unknown(subject: &Subject<'_>, also: &[&str]) -> String {
    let fixed = subject.table.arguments().filter(|(_, it)| is_fixed(it));
    let paths = fixed
        .map(|(path, _)| path.as_str())
        .chain(also.iter().copied());
    let label = format!("{}_{}", subject.label, also.len());

    let (mut settings, mut input) = (subject.settings.clone(), Vec::new());
    for path in paths {
        if let Some(value) = settings.get_mut(path) {
            input.push(format!("{path:?} = {value}"));
            *value = format!("terraform_data.{label}.output[{path:?}]");
        }
    }

    let input = Settings::from([("input".into(), format!("{{ {} }}", input.join(", ")))]);
    resource("terraform_data", &label, &input) + &subject.table.hcl(&subject.label, &settings)
}

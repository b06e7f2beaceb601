//! What one run of a CLI said.

use std::collections::BTreeMap;
use std::process::Output;

use serde_json::Value as Json;

pub struct Run {
    pub code: i32,
    pub errors: Vec<String>,
    pub warnings: Vec<String>,
    /// The planned action by address, for those that change.
    pub actions: BTreeMap<String, String>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn new(output: Output) -> Self {
        let [stdout, stderr] = [output.stdout, output.stderr]
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        let mut run = Self {
            code: output.status.code().unwrap_or(-1),
            errors: vec![],
            warnings: vec![],
            actions: BTreeMap::new(),
            stdout,
            stderr,
        };
        for line in run
            .stdout
            .lines()
            .filter_map(|line| serde_json::from_str::<Json>(line).ok())
        {
            let text = |pointer| {
                line.pointer(pointer)
                    .and_then(Json::as_str)
                    .unwrap_or_default()
                    .to_owned()
            };
            let said = format!(
                "{}\n{}\nat: {}",
                text("/diagnostic/summary"),
                text("/diagnostic/detail"),
                text("/diagnostic/snippet/code").trim()
            );
            match (
                text("/type").as_str(),
                text("/diagnostic/severity").as_str(),
            ) {
                ("planned_change", _) => drop(
                    run.actions
                        .insert(text("/change/resource/addr"), text("/change/action")),
                ),
                (_, "error") => run.errors.push(said),
                (_, "warning") if !said.contains("development overrides") => {
                    run.warnings.push(said)
                }
                _ => {}
            }
        }
        for never in [
            "inconsistent",
            "invalid plan",
            "invalid result",
            "crashed",
            "gave no result",
            "Plugin did not respond",
        ] {
            assert!(
                !run.errors.iter().any(|error| error.contains(never)),
                "{}",
                run.report()
            );
        }
        run
    }

    pub fn report(&self) -> String {
        let plain = if self.stdout.starts_with('{') {
            ""
        } else {
            &self.stdout
        };
        format!(
            "exit {}, actions {:?}\nerrors:\n{}\nwarnings:\n{}\n{plain}{}",
            self.code,
            self.actions,
            self.errors.join("\n--\n"),
            self.warnings.join("\n--\n"),
            self.stderr
        )
    }

    #[track_caller]
    pub fn succeeds(&self) -> &Self {
        assert!(
            self.errors.is_empty() && [0, 2].contains(&self.code),
            "{}",
            self.report()
        );
        self
    }

    /// One error has all of these words.
    #[track_caller]
    pub fn fails(&self, words: &[&str]) -> &Self {
        assert!(
            self.code == 1 && has(&self.errors, words),
            "wanted an error with {words:?}: {}",
            self.report()
        );
        self
    }

    #[track_caller]
    pub fn warns(&self, words: &[&str]) -> &Self {
        assert!(
            has(&self.warnings, words),
            "wanted a warning with {words:?}: {}",
            self.report()
        );
        self
    }

    /// Exactly these resources change, given as the names after the type.
    #[track_caller]
    pub fn plans(&self, wanted: &[(&str, &str)]) -> &Self {
        self.succeeds();
        let actions = self.actions.iter().map(|(address, action)| {
            (
                address.split_once('.').map_or("", |(_, name)| name),
                action.as_str(),
            )
        });
        assert_eq!(
            actions.collect::<BTreeMap<_, _>>(),
            wanted.iter().copied().collect(),
            "{}",
            self.report()
        );
        self
    }
}

fn has(messages: &[String], words: &[&str]) -> bool {
    messages
        .iter()
        .any(|message| words.iter().all(|word| message.contains(word)))
}

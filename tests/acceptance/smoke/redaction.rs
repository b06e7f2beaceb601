//! Takes secrets and account ids out of a text, in two ways that each cover for the other: every
//! string that the user gave, and whatever has the shape of one.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::Value as Json;

const MASK: &str = "[hidden]";

/// A shorter string is hidden only as a word of its own, or `rg` would take the middle out of `argument`.
const DISTINCTIVE_LENGTH: usize = 6;

/// The variables that lead to an account, or tell whose machine this is.
static PRIVATE_VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
    regex(concat!(
        "(?i)^(ARM|AZURE|MSAL|MSI|IDENTITY|AWS|GOOGLE|GCLOUD|CLOUDSDK|GCE|RHCS|OCM|ROSA|KUBE|KUBERNETES|ACTIONS|SYSTEM)_",
        "|TOKEN|SECRET|PASSWORD|CREDENTIAL|_KEY|_PROXY$|^(KUBECONFIG|HOME|USER|LOGNAME|HOSTNAME)$",
    ))
});

/// Hiding these would protect nobody, and spoil the errors about versions.
static HARMLESS: LazyLock<Regex> =
    LazyLock::new(|| regex(r"^(.?|true|false|none|v?\d\.\d+(\.\d+)?(-gke\.\d+)?)$"));

/// Where one has a group, only that is hidden.
static SHAPES: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    [
        r"(?s)-----BEGIN .*?(?:-----END [A-Z ]+-----|$)",
        r#"(?i)\b[a-z][a-z0-9+]*://[^\s"'<>]+"#,
        r#"\barn:[^\s"',]+"#,
        // An email address
        r"[\w.+#-]+@[\w.-]*\w",
        // A UUID
        r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}",
        // A name in a resource's path
        r#"(?i)\b(?:subscriptions|resourceGroups|managementGroups|virtualNetworks|subnets|subnetworks|networks|userAssignedIdentities|policyAssignments|policyDefinitions|projects|folders|organizations|accounts|namespaces|home|users)/([^/\s"',]+)"#,
        // A quoted name after its kind
        r#"(?i)\b(?:project|resource ?group|subscription|tenant|directory|subject|account|organization|user|username|client|namespace|profile|context|role|policy)(?: id| name)?[ :=]+\\?["'`]([^"'`\n]+)["'`]"#,
        r#"(?i)\bproject[= ]([a-z][a-z0-9]*(?:-[a-z0-9]+)+)"#,
        // The resource group of an AKS cluster's nodes
        r"(?i)\bMC_[\w.()-]+",
        // An AWS account, or the number of a Google project
        r"\d{9,}",
        r"\b(?:subnet|vpc|sg|lt|ami|eni|i|vol|rtb|igw|nat|cr)-[0-9a-f]{8,}",
        r"\b(?:AKIA|ASIA|AROA|AIDA)[A-Z0-9]+",
        // IPv4, IPv6 and host names
        r"\b\d{1,3}(?:\.\d{1,3}){3}(?::\d+)?",
        r"(?i)\b(?:[0-9a-f]{1,4}:){4,7}[0-9a-f]{1,4}\b|\b(?:[0-9a-f]{1,4}:)+(?::[0-9a-f]{1,4})+\b",
        r"\b(?:[a-z0-9-]+\.){2,}[a-z]{2,}\b",
        r"(?i)\b(?:[a-z0-9-]+\.)+(?:com|net|org|io|dev|cloud|goog|local|internal|corp|lan)\b",
        // Tokens
        r"\b(?:eyJ|ya29\.|sha256~)[\w.~+/=-]+",
        r"(?i)\b(?:bearer|basic) ([\w.~+/=-]{12,})",
        r#"(?i)(?:secret|password|token|signature|key)["']?\s*[=:]\s*["']?([^\s"',&]+)"#,
    ]
    .map(regex)
    .into()
});

static LONG_WORD: LazyLock<Regex> = LazyLock::new(|| regex(r"[\w+=~-]{20,}"));
static QUOTED: LazyLock<Regex> = LazyLock::new(|| regex(r#""((?:[^"\\]|\\.)*)""#));
static HEREDOC: LazyLock<Regex> = LazyLock::new(|| regex(r"<<-?(\w+)\n"));

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).unwrap()
}

#[derive(Default)]
pub struct Redactor {
    /// In lower case, since Azure gives names back in either.
    given: BTreeSet<String>,
}

impl Redactor {
    pub fn for_variables(variables: impl Iterator<Item = (String, String)>) -> Self {
        let mut redactor = Self::default();
        for (name, value) in variables {
            if name == "KUBEPOOL_ACC_MACHINES" {
                value.split_whitespace().for_each(|it| redactor.hide(it));
            } else if name.starts_with("KUBEPOOL_ACC_") {
                redactor.hide_strings_of_hcl(&value);
            } else if PRIVATE_VARIABLE.is_match(&name) {
                redactor.hide(&value);
                // A key may be given as JSON or as the path of a file, and so may a bare secret.
                let content = small_file(&value).unwrap_or(value);
                match serde_json::from_str(&content) {
                    Ok(json) => redactor.hide_strings_of_json(&json),
                    Err(_) => redactor.hide(&content),
                }
            }
        }
        redactor
    }

    pub fn hide(&mut self, value: &str) {
        let value = decoded(value.trim()).to_ascii_lowercase();
        // A role or a subnet is also spoken of by the last part of its id.
        let is_id = ["arn:", "/subscriptions/", "projects/"]
            .iter()
            .any(|it| value.starts_with(it));
        let name = value.rsplit('/').next().filter(|_| is_id);
        let spellings = [value.as_str()].into_iter().chain(name);
        self.given.extend(
            spellings
                .filter(|it| !HARMLESS.is_match(it))
                .map(str::to_owned),
        );
    }

    fn hide_strings_of_hcl(&mut self, hcl: &str) {
        for quoted in QUOTED.captures_iter(hcl) {
            let text = quoted[1].replace("\\n", "\n").replace("\\\"", "\"");
            self.hide_document(&text);
        }
        for start in HEREDOC.captures_iter(hcl) {
            let lines = hcl[start.get(0).unwrap().end()..].lines();
            let text = lines.take_while(|line| line.trim() != &start[1]);
            text.for_each(|line| self.hide_document(line));
        }
    }

    /// A string may be YAML, of which a service would quote only a value.
    fn hide_document(&mut self, text: &str) {
        for line in text.lines() {
            self.hide(line);
            let value = line.rsplit(": ").next().unwrap_or_default();
            self.hide(value.trim_matches([' ', '-', '"', '\'', ',', '{', '}', '[', ']']));
        }
    }

    fn hide_strings_of_json(&mut self, json: &Json) {
        match json {
            Json::String(text) => self.hide(text),
            Json::Array(items) => items.iter().for_each(|it| self.hide_strings_of_json(it)),
            Json::Object(entries) => entries
                .values()
                .for_each(|it| self.hide_strings_of_json(it)),
            _ => {}
        }
    }

    /// Every rule sees the whole text, so that one cannot break up what another would have found.
    pub fn redact(&self, text: &str) -> String {
        let text = &decoded(text);
        let mut is_hidden = vec![false; text.len()];
        let lower = text.to_ascii_lowercase();
        for given in &self.given {
            for (start, _) in lower.match_indices(given.as_str()) {
                let end = start + given.len();
                let is_word = !lower[..start].ends_with(char::is_alphanumeric)
                    && !lower[end..].starts_with(char::is_alphanumeric);
                if is_word || given.len() >= DISTINCTIVE_LENGTH {
                    is_hidden[start..end].fill(true);
                }
            }
        }
        for found in SHAPES.iter().flat_map(|shape| shape.captures_iter(text)) {
            is_hidden[found.get(1).or(found.get(0)).unwrap().range()].fill(true);
        }
        // An error's code is long too, but has no digit, where a key or one of OCM's ids has.
        for word in LONG_WORD.find_iter(text) {
            if word.as_str().contains(|c: char| c.is_ascii_digit()) {
                is_hidden[word.range()].fill(true);
            }
        }

        let mut masked = String::new();
        for (index, character) in text.char_indices() {
            if !is_hidden[index] {
                masked.push(character);
            } else if index == 0 || !is_hidden[index - 1] {
                masked += MASK;
            }
        }
        masked
    }
}

fn small_file(path: &str) -> Option<String> {
    let file = std::fs::metadata(path).ok()?;
    (file.is_file() && file.len() < 100_000).then(|| std::fs::read_to_string(path).ok())?
}

/// An error may quote a request's path, in which an ARN or a name is percent-encoded.
fn decoded(text: &str) -> String {
    percent_encoding::percent_decode_str(text)
        .decode_utf8_lossy()
        .into_owned()
}

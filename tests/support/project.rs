//! A working directory, with a sandbox of its own and an environment that reaches nothing else.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use kubepool::sandbox::{self, Conditions, Logged, Sandbox};
use serde_json::Value as Json;

use super::capi::{Namespace, PROVIDER_TOKEN, SERVER};
use super::{Cloud, Run, tool};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cli {
    Terraform,
    Tofu,
}

pub struct Project {
    pub cli: Cli,
    pub cloud: Cloud,
    pub sandbox: Sandbox,
    /// Under Cluster API, the test's namespace in the management cluster.
    pub namespace: Option<Namespace>,
    /// How many of that namespace's requests have been looked at.
    audited: Cell<usize>,
    folder: tempfile::TempDir,
    environment: RefCell<BTreeMap<String, String>>,
}

pub const HEADER: &str =
    "terraform {\n  required_providers {\n    kubepool = { source = \"terraform.local/kubepool/kubepool\" }\n  }\n}\n";

/// A proxy that closes every connection, so that nothing leaves the machine.
fn refusing_proxy() -> &'static str {
    static URL: std::sync::LazyLock<String> = std::sync::LazyLock::new(|| {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        std::thread::spawn(move || listener.incoming().for_each(drop));
        url
    });
    &URL
}

impl Project {
    pub fn new(cli: Cli, cloud: Cloud) -> Self {
        let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
        let sandbox = Sandbox::start(None, 0, Conditions::default()).unwrap();
        let folder = tempfile::tempdir().unwrap();
        let shown = |path: PathBuf| path.display().to_string();
        let mut environment: BTreeMap<_, _> =
            sandbox.environment().into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
        let own = [
            ("HOME", shown(folder.path().into())),
            ("PATH", shown(folder.path().join("bin")) + ":/usr/bin:/bin"),
            ("SSL_CERT_FILE", shown(sandbox.certificate_file())),
            ("TF_CLI_CONFIG_FILE", shown(folder.path().join("cli.tfrc"))),
            ("CHECKPOINT_DISABLE", "1".into()),
            ("HTTP_PROXY", refusing_proxy().into()),
            ("HTTPS_PROXY", refusing_proxy().into()),
            ("NO_PROXY", "127.0.0.1,localhost".into()),
            ("no_proxy", "127.0.0.1,localhost".into()),
        ];
        environment.extend(own.map(|(name, value)| (name.to_owned(), value)));
        let namespace = (cloud == Cloud::Capi).then(Namespace::new);
        let project =
            Self { cli, cloud, sandbox, namespace, audited: Cell::new(0), folder, environment: environment.into() };
        if cloud == Cloud::Capi {
            let kubeconfig = project.file(
                "kubeconfig",
                &Namespace::kubeconfig(&SERVER.url, &serde_json::json!({ "token": PROVIDER_TOKEN })),
            );
            project.set_env("KUBE_CONFIG_PATH", kubeconfig.to_str());
        }
        std::fs::create_dir(project.path("plugins")).unwrap();
        std::os::unix::fs::symlink(
            env!("CARGO_BIN_EXE_terraform-provider-kubepool"),
            project.path("plugins/terraform-provider-kubepool"),
        )
        .unwrap();
        project.use_providers(&[]);
        project.file("versions.tf", HEADER);
        project
    }

    /// Makes other providers available too, each by its name under `hashicorp/`.
    pub fn use_providers(&self, others: &[&str]) {
        let mut overrides = format!("\"terraform.local/kubepool/kubepool\" = {:?}\n", self.path("plugins"));
        for name in others {
            let folder = tool(&format!("terraform-provider-{name}")).parent().unwrap().to_owned();
            for host in ["registry.terraform.io", "registry.opentofu.org"] {
                overrides += &format!("\"{host}/hashicorp/{name}\" = {folder:?}\n");
            }
        }
        self.file("cli.tfrc", &format!("provider_installation {{\ndev_overrides {{\n{overrides}}}\n}}\n"));
    }

    /// Installs the provider through a filesystem mirror and runs `init`, which modules need.
    pub fn init(&self) {
        let platform = String::from_utf8(
            Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/platform.sh")).output().unwrap().stdout,
        )
        .unwrap();
        let folder = self.path(format!("mirror/terraform.local/kubepool/kubepool/0.0.1/{}", platform.trim()));
        std::fs::create_dir_all(&folder).unwrap();
        std::fs::rename(
            self.path("plugins/terraform-provider-kubepool"),
            folder.join("terraform-provider-kubepool_v0.0.1"),
        )
        .unwrap();
        self.file(
            "cli.tfrc",
            &format!("provider_installation {{\nfilesystem_mirror {{ path = {:?} }}\n}}\n", self.path("mirror")),
        );
        self.run(&["init"]).succeeds();
    }

    /// Copies what is in a folder of the repository to `to`.
    pub fn copy(&self, folder: &str, to: &str) {
        let from = format!("{}/{folder}/.", env!("CARGO_MANIFEST_DIR"));
        assert!(self.program("cp").args(["-R", &from, to]).status().unwrap().success());
    }

    pub fn cli_path(&self) -> PathBuf {
        tool(if self.cli == Cli::Terraform { "terraform" } else { "tofu" })
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn file(&self, name: &str, content: &str) -> PathBuf {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    /// Sets a variable for every later run, or with `None` removes it.
    pub fn set_env(&self, name: &str, value: Option<&str>) {
        match value {
            Some(value) => self.environment.borrow_mut().insert(name.to_owned(), value.to_owned()),
            None => self.environment.borrow_mut().remove(name),
        };
    }

    /// Writes the configuration from its parts.
    pub fn write(&self, parts: &[String]) -> &Self {
        self.file("main.tf", &parts.join("\n"));
        self
    }

    /// Any program, in this folder and this environment.
    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.folder.path()).env_clear().envs(&*self.environment.borrow());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(self.cli_path());
        command.args(arguments);
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Run {
        Run::new(self.command(arguments).output().unwrap())
    }

    /// Plans, and saves the plan for [`Self::planned`] and [`Self::apply_saved`].
    pub fn plan_with(&self, flags: &[&str]) -> Run {
        self.run(&[&["plan", "-json", "-detailed-exitcode", "-out=saved.plan"], flags].concat())
    }

    pub fn plan(&self) -> Run {
        self.plan_with(&[])
    }

    /// The saved plan's change of one resource: `before`, `after`, `after_unknown` and `replace_paths`.
    pub fn planned(&self, address: &str) -> Json {
        let plan: Json = serde_json::from_str(&self.run(&["show", "-json", "saved.plan"]).succeeds().stdout).unwrap();
        plan["resource_changes"].as_array().unwrap().iter().find(|change| change["address"] == address).unwrap()["change"].clone()
    }

    pub fn apply_saved(&self) -> Run {
        self.run(&["apply", "-json", "saved.plan"])
    }

    pub fn try_apply(&self, flags: &[&str]) -> Run {
        self.run(&[&["apply", "-json", "-auto-approve"], flags].concat())
    }

    /// Applies, and checks that a second plan is empty.
    #[track_caller]
    pub fn apply(&self) -> Run {
        let run = self.try_apply(&[]);
        run.succeeds();
        self.is_settled();
        run
    }

    #[track_caller]
    pub fn is_settled(&self) {
        let plan = self.plan();
        if plan.succeeds().code != 0 {
            panic!("the plan is not empty:\n{}", self.run(&["show", "-no-color", "saved.plan"]).stdout);
        }
    }

    #[track_caller]
    pub fn destroy(&self) {
        self.try_apply(&["-destroy"]).succeeds();
        assert_eq!(self.state_file()["resources"], serde_json::json!([]));
    }

    pub fn state_file(&self) -> Json {
        std::fs::read(self.path("terraform.tfstate"))
            .map_or(Json::Null, |bytes| serde_json::from_slice(&bytes).unwrap())
    }

    /// The first instance of the resource with this name: `attributes`, `status` and `private`. Null if there is none.
    pub fn instance(&self, name: &str) -> Json {
        let state = self.state_file();
        let mut resources = state["resources"].as_array().into_iter().flatten();
        resources
            .find(|resource| resource["name"] == name)
            .map_or(Json::Null, |resource| resource["instances"][0].clone())
    }

    pub fn state(&self, name: &str) -> Json {
        self.instance(name)["attributes"].take()
    }

    pub fn output(&self, name: &str) -> Json {
        self.state_file()["outputs"][name]["value"].take()
    }

    /// Runs a sandbox command, written as on the command line. JSON goes last, and may have spaces.
    #[track_caller]
    pub fn control(&self, line: &str) -> Json {
        #[derive(clap::Parser)]
        struct Line {
            #[command(subcommand)]
            command: sandbox::Command,
        }
        let (words, json) = line.split_at(line.find('{').unwrap_or(line.len()));
        let words =
            ["sandbox"].into_iter().chain(words.split_whitespace()).chain(Some(json).filter(|json| !json.is_empty()));
        let line: Line = clap::Parser::try_parse_from(words.map(|word| word.replace('+', " "))).unwrap();
        self.sandbox.control(&line.command).unwrap()
    }

    /// The requests since the last call of this or of [`Self::writes`].
    pub fn requests(&self) -> Vec<Logged> {
        let Some(namespace) = &self.namespace else { return self.sandbox.take_log() };
        let mut all = namespace.requests();
        all.split_off(self.audited.replace(all.len()))
    }

    /// Those of them that change something.
    pub fn writes(&self) -> Vec<Logged> {
        let is_harmless = |it: &Logged| {
            it.method == "GET" || ["/token", "dryRun", "Credential"].iter().any(|word| it.target.contains(word))
        };
        self.requests().into_iter().filter(|request| !is_harmless(request)).collect()
    }

    #[track_caller]
    pub fn sent_nothing(&self) {
        let writes = self.writes();
        assert!(writes.is_empty(), "{writes:#?}");
    }
}

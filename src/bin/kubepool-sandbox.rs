use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use kubepool::sandbox::{
    self, CLOUD_PREFIXES, Command, Conditions, FOLDER_VARIABLE, Sandbox, SignIn,
};

/// Emulates AKS, EKS, GKE and ROSA on loopback, so that kubepool runs with no cloud account.
#[derive(Parser)]
#[command(name = "kubepool-sandbox", version)]
struct Arguments {
    /// The folder that keeps the sandbox's world between runs. Without one, the world ends with the
    /// run
    #[arg(long, global = true, value_name = "DIR")]
    dir: Option<PathBuf>,
    /// With `run` or `serve`, also replace your credentials for this cloud by the sandbox's
    #[arg(long, global = true, value_enum, value_name = "CLOUD")]
    sign_in: Vec<SignIn>,
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Run a command with the environment that points at a sandbox
    Run {
        #[command(flatten)]
        conditions: Conditions,
        #[arg(last = true, required = true)]
        command: Vec<OsString>,
    },
    /// Stay up until interrupted, and print that environment for a shell
    Serve {
        #[command(flatten)]
        conditions: Conditions,
        /// The loopback port. Default: any free one
        #[arg(long, default_value_t = 0)]
        port: u16,
    },
    #[command(flatten)]
    Control(Command),
}

type Exit = Result<ExitCode, Box<dyn std::error::Error>>;

fn main() -> ExitCode {
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    let Arguments {
        dir,
        sign_in,
        action,
    } = Arguments::parse();
    let outcome = match action {
        Action::Run {
            conditions,
            command,
        } => Sandbox::start(dir.as_deref(), 0, conditions)
            .map_err(Into::into)
            .and_then(|it| run(&it, &sign_in, &command)),
        Action::Serve { conditions, port } => Sandbox::start(dir.as_deref(), port, conditions)
            .map_err(Into::into)
            .and_then(|it| serve(&it, &sign_in)),
        Action::Control(command) => control(dir, &command),
    };

    outcome.unwrap_or_else(|error| {
        eprintln!("kubepool-sandbox: {error}");
        ExitCode::FAILURE
    })
}

/// The user's own cloud settings, which would override the sandbox's or leak into it.
fn foreign_variables(clouds: &[SignIn]) -> impl Iterator<Item = String> {
    let further = clouds.iter().flat_map(|it| it.prefixes());
    let prefixes: Vec<_> = CLOUD_PREFIXES.iter().chain(further).collect();
    let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    names.filter(move |name| prefixes.iter().any(|prefix| name.starts_with(**prefix)))
}

fn environment(sandbox: &Sandbox, clouds: &[SignIn]) -> BTreeMap<&'static str, String> {
    let mut variables = sandbox.environment();
    variables.extend(clouds.iter().flat_map(|it| sandbox.credentials(*it)));
    variables
}

/// A program that sees the sandbox, and none of the user's clouds.
fn client(
    sandbox: &Sandbox,
    clouds: &[SignIn],
    program: impl AsRef<OsStr>,
) -> std::process::Command {
    // Rust would look only for an .exe, and a shell also finds a script such as az.cmd.
    #[cfg(windows)]
    let program = which::which(&program).unwrap_or_else(|_| program.as_ref().into());

    let mut command = std::process::Command::new(program);
    for name in foreign_variables(clouds) {
        command.env_remove(name);
    }
    command.envs(environment(sandbox, clouds));
    command
}

fn prepare_az(sandbox: &Sandbox) -> std::io::Result<()> {
    sandbox.prepare_az(client(sandbox, &[], "az"))
}

fn block_on(work: impl Future<Output = Exit>) -> Exit {
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?
        .block_on(work)
}

fn run(sandbox: &Sandbox, clouds: &[SignIn], command: &[OsString]) -> Exit {
    let (program, arguments) = command.split_first().ok_or("There is no command to run.")?;
    prepare_az(sandbox)?;
    let mut child = tokio::process::Command::from(client(sandbox, clouds, program));
    child.args(arguments);

    let code = block_on(async {
        let mut child = child
            .spawn()
            .map_err(|error| format!("Could not run {}: {error}", program.display()))?;
        loop {
            // Ctrl-C reaches the command too, and it needs the sandbox in order to stop gracefully.
            tokio::select! {
                status = child.wait() => {
                    let code = status?.code().and_then(|it| u8::try_from(it).ok());
                    return Ok(ExitCode::from(code.unwrap_or(1)));
                }
                _ = tokio::signal::ctrl_c() => {}
            }
        }
    })?;

    // A client that retries can succeed in spite of a panic, which would then go unseen.
    match sandbox.take_panics().into_iter().next() {
        Some(panic) => Err(panic.into()),
        None => Ok(code),
    }
}

fn serve(sandbox: &Sandbox, clouds: &[SignIn]) -> Exit {
    prepare_az(sandbox)?;
    let environment = environment(sandbox, clouds);
    for name in foreign_variables(clouds).filter(|name| !environment.contains_key(name.as_str())) {
        println!("unset {name}");
    }

    for (name, value) in environment {
        println!("export {name}='{}'", value.replace('\'', r"'\''"));
    }
    eprintln!("The sandbox is at {}. Ctrl-C stops it.", sandbox.url());
    block_on(async { Ok(tokio::signal::ctrl_c().await.map(|()| ExitCode::SUCCESS)?) })
}

fn control(dir: Option<PathBuf>, command: &Command) -> Exit {
    let dir = dir.or(std::env::var_os(FOLDER_VARIABLE).map(PathBuf::from));
    match sandbox::control(
        &dir.ok_or("Give --dir, or run this inside `run` or with the environment of `serve`.")?,
        command,
    )? {
        serde_json::Value::Null => {}
        serde_json::Value::String(text) => print!("{text}"),
        other => println!("{other:#}"),
    }
    Ok(ExitCode::SUCCESS)
}

use std::process::ExitCode;

use kubepool::plugin::{self, Launch};
use kubepool::provider::{ADDRESS, Kubepool};

// The work is all waiting, and each further thread costs memory in every run.
#[tokio::main(worker_threads = 2)]
async fn main() -> ExitCode {
    // Two crypto providers are linked, and rustls panics rather than choose between them.
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    let launch = match std::env::args().nth(1).as_deref() {
        None => Launch::Plugin,
        Some("-debug" | "--debug") => Launch::Debug(ADDRESS),
        Some("-version" | "--version") => {
            println!("terraform-provider-kubepool {}", env!("CARGO_PKG_VERSION"));
            return ExitCode::SUCCESS;
        }
        Some(other) => {
            eprintln!("Unknown argument {other:?}. The flags are -debug and -version.");
            return ExitCode::from(2);
        }
    };
    match plugin::serve(Kubepool::default(), launch).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}

//! Starting up as a plugin: the socket, the handshake line, and signals.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use futures::{Stream, StreamExt, stream};
use serde_json::json;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::sync::CancellationToken;
use tonic::transport::server::Connected;

use super::offer::Provider;
use super::proto::controller::grpc_controller_server::GrpcControllerServer;
use super::proto::provider_server::ProviderServer;
use super::server::{Controller, Server};
use super::{log, tls};

const COOKIE: (&str, &str) = (
    "TF_PLUGIN_MAGIC_COOKIE",
    "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2",
);
const PROTOCOL: u32 = 6;
/// What go-plugin allows a provider's messages.
const LARGEST_MESSAGE: usize = 256 << 20;

const NOT_A_PROGRAM: &str = "This is a plugin for Terraform and OpenTofu, which start it \
                             themselves. To attach them to a process of your own, run it with \
                             -debug.";

pub enum Launch<'a> {
    /// Started by a CLI.
    Plugin,
    /// Started by a person, for CLIs to attach to under this provider address.
    Debug(&'a str),
}

pub async fn serve(provider: impl Provider, launch: Launch<'_>) -> Result<(), Box<dyn Error>> {
    log::start();
    let done = CancellationToken::new();
    let server = Arc::new(Server::new(provider));

    match launch {
        Launch::Plugin => {
            if std::env::var(COOKIE.0).as_deref() != Ok(COOKIE.1) {
                return Err(NOT_A_PROGRAM.into());
            }

            let client = std::env::var("PLUGIN_CLIENT_CERT").map_err(
                |_| "This provider serves only over mutual TLS. Unset TF_DISABLE_PLUGIN_TLS.",
            )?;
            let (acceptor, certificate) = tls::acceptor(&client)?;
            let socket = Socket::bind().await?;

            // Ctrl-C reaches the whole process group. The CLI follows it with StopProvider, and
            // must get state back.
            let _ignored = interrupts()?;
            tokio::spawn(stop_when_terminated(server.clone())?);
            tokio::spawn(end_with_parent(done.clone()));
            println!(
                "1|{PROTOCOL}|{}|{}|grpc|{certificate}",
                Socket::NETWORK,
                socket.address
            );

            let handshakes = socket
                .connections()
                .map(|connection| acceptor.accept(connection))
                .buffer_unordered(64);
            run(
                server,
                handshakes.filter_map(|result| async { result.ok() }),
                done.clone(),
                done,
            )
            .await
        }
        Launch::Debug(address) => {
            let socket = Socket::bind().await?;
            let mut interrupts = interrupts()?;
            let attach = json!({ address: {
                "Protocol": "grpc",
                "ProtocolVersion": PROTOCOL,
                "Pid": std::process::id(),
                "Test": true,
                "Addr": { "Network": Socket::NETWORK, "String": socket.address },
            }});
            println!(
                "Serving until interrupted. Run Terraform or OpenTofu \
                 with:\n\nTF_REATTACH_PROVIDERS='{attach}'"
            );

            let serving = run(server, socket.connections(), CancellationToken::new(), done);
            tokio::select! {
                result = serving => result,
                _ = interrupts.recv() => Ok(()),
            }
        }
    }
}

async fn run<Io>(
    server: Arc<Server<impl Provider>>,
    connections: impl Stream<Item = Io>,
    on_shutdown: CancellationToken,
    done: CancellationToken,
) -> Result<(), Box<dyn Error>>
where
    Io: AsyncRead + AsyncWrite + Connected + Unpin + Send + 'static,
{
    let provider = ProviderServer::from_arc(server)
        .max_decoding_message_size(LARGEST_MESSAGE)
        .max_encoding_message_size(LARGEST_MESSAGE);
    let serving = tonic::transport::Server::builder()
        .add_service(provider)
        .add_service(GrpcControllerServer::new(Controller(on_shutdown)))
        .serve_with_incoming_shutdown(connections.map(Ok::<_, std::io::Error>), done.cancelled());

    let lingered = async {
        done.cancelled().await;
        tokio::time::sleep(Duration::from_secs(1)).await;
    };
    tokio::select! {
        result = serving => Ok(result?),
        () = lingered => Ok(()),
    }
}

struct Socket {
    address: String,
    #[cfg(unix)]
    listener: tokio::net::UnixListener,
    #[cfg(unix)]
    _folder: tempfile::TempDir,
    #[cfg(windows)]
    listener: tokio::net::TcpListener,
}

impl Socket {
    const NETWORK: &str = if cfg!(unix) { "unix" } else { "tcp" };

    #[cfg(unix)]
    async fn bind() -> std::io::Result<Self> {
        use std::os::unix::fs::PermissionsExt;

        // A socket's path may have about a hundred bytes, and CI systems set long temporary
        // folders.
        let wanted =
            std::env::var_os("PLUGIN_UNIX_SOCKET_DIR").map_or_else(std::env::temp_dir, Into::into);
        let parent = if wanted.as_os_str().len() <= 75 {
            wanted
        } else {
            "/tmp".into()
        };

        let private = std::fs::Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new()
            .prefix("plugin")
            .permissions(private)
            .tempdir_in(parent)?;
        let path = folder.path().join("socket");
        Ok(Self {
            listener: tokio::net::UnixListener::bind(&path)?,
            address: path.display().to_string(),
            _folder: folder,
        })
    }

    #[cfg(windows)]
    async fn bind() -> std::io::Result<Self> {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
        Ok(Self {
            address: listener.local_addr()?.to_string(),
            listener,
        })
    }

    fn connections(&self) -> impl Stream<Item = SocketStream> {
        stream::unfold(&self.listener, |listener| async move {
            Some((listener.accept().await.ok()?.0, listener))
        })
    }
}

#[cfg(unix)]
type SocketStream = tokio::net::UnixStream;
#[cfg(windows)]
type SocketStream = tokio::net::TcpStream;

#[cfg(unix)]
fn interrupts() -> std::io::Result<tokio::signal::unix::Signal> {
    tokio::signal::unix::signal(tokio::signal::unix::SignalKind::interrupt())
}

#[cfg(windows)]
fn interrupts() -> std::io::Result<tokio::signal::windows::CtrlC> {
    tokio::signal::windows::ctrl_c()
}

/// CI runners cancel a job by signalling its whole process group. Dying then would lose what was
/// just created, so we stop waiting, and serve on until the CLI has its state and lets us go.
fn stop_when_terminated<P: Provider>(
    server: Arc<Server<P>>,
) -> std::io::Result<impl Future<Output = ()>> {
    #[cfg(unix)]
    let mut signals = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())?;
    #[cfg(windows)]
    let mut signals = tokio::signal::windows::ctrl_break()?;

    Ok(async move {
        while signals.recv().await.is_some() {
            server.stop();
        }
    })
}

/// A CLI that was killed cannot ask us to end, and nobody would record what we went on to do.
async fn end_with_parent(done: CancellationToken) {
    #[cfg(unix)]
    {
        let parent = std::os::unix::process::parent_id();
        while std::os::unix::process::parent_id() == parent {
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
        done.cancel();
    }
    #[cfg(windows)]
    drop(done);
}

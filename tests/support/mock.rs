//! A small HTTP server on loopback that remembers what it was asked.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use serde_json::Value as Json;

#[derive(Clone, Debug)]
pub struct Asked {
    pub method: String,
    pub target: String,
    pub headers: BTreeMap<String, String>,
    pub body: Vec<u8>,
}

/// The status, header lines that each end in CRLF, and the body. Status 0 hangs up instead.
pub type Answer = (u16, String, String);

pub fn ok(body: Json) -> Answer {
    (200, String::new(), body.to_string())
}

pub struct Mock {
    pub url: String,
    /// In PEM, if it speaks TLS.
    pub certificate: String,
    asked: Arc<Mutex<Vec<Asked>>>,
}

impl Mock {
    pub fn start(scheme: &str, answer: impl Fn(&Asked) -> Answer + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let own = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        let key = rustls::pki_types::PrivateKeyDer::Pkcs8(own.signing_key.serialize_der().into());
        let tls = rustls::ServerConfig::builder_with_provider(
            rustls::crypto::aws_lc_rs::default_provider().into(),
        )
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![own.cert.der().clone()], key);
        let tls = (scheme == "https").then(|| Arc::new(tls.unwrap()));
        let url = format!("{scheme}://{}", listener.local_addr().unwrap());
        let mock = Self {
            url,
            certificate: own.cert.pem(),
            asked: Arc::default(),
        };
        let log = mock.asked.clone();
        let answer = Arc::new(move |asked: Asked| {
            log.lock().unwrap().push(asked.clone());
            answer(&asked)
        });
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (tls, answer) = (tls.clone(), answer.clone());
                std::thread::spawn(move || {
                    match tls.map(|tls| rustls::ServerConnection::new(tls).unwrap()) {
                        Some(tls) => serve(rustls::StreamOwned::new(tls, stream), &*answer),
                        None => serve(stream, &*answer),
                    }
                });
            }
        });
        mock
    }

    /// The requests since the last call.
    pub fn asked(&self) -> Vec<Asked> {
        std::mem::take(&mut self.asked.lock().unwrap())
    }
}

fn serve(stream: impl Read + Write, answer: impl Fn(Asked) -> Answer) -> io::Result<()> {
    let mut reader = BufReader::new(stream);
    let head: Vec<_> = reader
        .by_ref()
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    let Some((method, rest)) = head.first().and_then(|line| line.split_once(' ')) else {
        return Ok(());
    };
    let headers = head[1..].iter().filter_map(|line| line.split_once(": "));
    let headers: BTreeMap<_, _> = headers
        .map(|(name, value)| (name.to_lowercase(), value.to_owned()))
        .collect();
    let mut body = vec![
        0;
        headers
            .get("content-length")
            .map_or(0, |length| length.parse().unwrap())
    ];
    reader.read_exact(&mut body)?;
    let target = rest.trim_end_matches(" HTTP/1.1").to_owned();
    let (status, lines, body) = answer(Asked {
        method: method.to_owned(),
        target,
        headers,
        body,
    });
    if status == 0 {
        return Ok(());
    }
    let length = if lines.contains("content-length") {
        String::new()
    } else {
        format!("content-length: {}\r\n", body.len())
    };
    let reply = format!("HTTP/1.1 {status} -\r\n{lines}{length}connection: close\r\n\r\n{body}");
    reader.get_mut().write_all(reply.as_bytes())?;
    reader.get_mut().flush()
}

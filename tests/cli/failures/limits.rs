//! Replies beyond the stated limits, from a stub of OCM on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use crate::support::{Cli, Cloud, Project};

/// Plans against a server that gives `body` to every request, and says that it is `length` long.
fn refuses(body: String, length: Option<usize>, words: &[&str]) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let p = Project::new(Cli::Terraform, Cloud::Rosa);
    p.write(&[p.cluster("")]).apply();
    p.set_env("RHCS_URL", Some(&format!("http://{}", listener.local_addr().unwrap())));
    let reply = format!(
        "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}",
        length.unwrap_or(body.len())
    );
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
            let _ = stream.write_all(reply.as_bytes());
        }
    });
    p.try_apply(&["-refresh-only"]).fails(words);
    assert_eq!(p.state("main")["name"], "main");
}

#[test]
fn a_huge_reply_is_refused_unread() {
    refuses("{".into(), Some(65 << 20), &["limit of 64 MiB"]);
}

#[test]
fn an_endless_list_is_refused() {
    refuses(r#"{"total": 1000000, "items": [{"id": "a", "name": "b"}]}"#.into(), None, &["limit of 500 pages"]);
}

#[test]
fn deep_nesting_is_refused() {
    refuses(format!("{{\"items\": {}{}}}", "[".repeat(200), "]".repeat(200)), None, &["limit of 128 levels"]);
}

#[test]
fn a_reply_that_breaks_off_is_an_error() {
    refuses(r#"{"items": ["#.into(), Some(100), &["breaking off"]);
}

#[test]
fn a_reply_that_is_no_list_is_not_an_empty_list() {
    refuses("{}".into(), None, &["cannot be used"]);
}

#[test]
fn a_list_that_falls_short_of_its_total_is_not_an_empty_list() {
    refuses(r#"{"total": 1, "size": 0, "items": []}"#.into(), None, &["cannot be used"]);
}

//! A web server on loopback that stands in for a forge or the receiver of a webhook.

use std::io::{self, BufReader, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::Value;

pub(crate) use super::git_server::Request;

/// What the server does with a request.
pub(crate) enum Reply {
    Json(u16, Value),
    /// The same, with these header lines.
    WithHeaders(u16, Vec<String>, Value),
    HangUp,
}

pub(crate) const OK: Reply = Reply::Json(200, Value::Null);

/// Answers one request at a time, until it is dropped.
pub(crate) struct WebServer {
    address: SocketAddr,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl WebServer {
    pub(crate) fn start(mut answer: impl FnMut(&Request) -> Reply + Send + 'static) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let server = Self { address: listener.local_addr().unwrap(), requests: Arc::default() };
        let requests = Arc::downgrade(&server.requests);
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let read = Request::read(&mut BufReader::new(&stream));
                let Some(requests) = requests.upgrade() else { return };
                let Ok(request) = read else { continue };
                requests.lock().unwrap().push(request.clone());
                drop(requests);
                // The client may have given up.
                let _ = write(&mut stream, answer(&request));
            }
        });
        server
    }

    pub(crate) fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Every request so far, answered or not.
    pub(crate) fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    /// The method and the target of each request.
    pub(crate) fn calls(&self) -> Vec<String> {
        self.requests().iter().map(|it| format!("{} {}", it.method, it.target)).collect()
    }

    /// The bodies that are JSON.
    pub(crate) fn documents(&self) -> Vec<Value> {
        self.requests().iter().filter_map(|it| serde_json::from_slice(it.body()).ok()).collect()
    }

    /// The values of `fields` in each document, joined by spaces.
    pub(crate) fn lines(&self, fields: &[&str]) -> Vec<String> {
        let word = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
        let line = |document: &Value| {
            let words: Vec<_> = fields.iter().filter_map(|it| document.get(it).map(word)).collect();
            words.join(" ")
        };
        self.documents().iter().map(line).collect()
    }
}

impl Drop for WebServer {
    fn drop(&mut self) {
        // The thread wakes at this connection, finds nobody to keep requests for, and ends.
        let wake = TcpStream::connect(self.address);
        self.requests = Arc::default();
        drop(wake);
    }
}

fn write(stream: &mut TcpStream, reply: Reply) -> io::Result<()> {
    let (status, header, body) = match reply {
        Reply::Json(status, body) => {
            return write(stream, Reply::WithHeaders(status, Vec::new(), body));
        }
        Reply::WithHeaders(status, mut lines, body) => {
            lines.push("Content-Type: application/json".into());
            (status, lines.join("\r\n"), body.to_string())
        }
        Reply::HangUp => return Ok(()),
    };
    // npm shows the reason, and a guide shows what npm says.
    let reason = if status == 503 { "Service Unavailable" } else { "X" };
    let head =
        format!("HTTP/1.1 {status} {reason}\r\n{header}\r\nContent-Length: {}\r\n", body.len());
    stream.write_all(format!("{head}Connection: close\r\n\r\n{body}").as_bytes())
}

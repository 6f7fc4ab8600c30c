//! A proxy in front of an S3 server, which notes each request and can spoil it.

use std::io::{self, BufReader, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use super::Request;

/// What becomes of a request.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fate {
    Pass,
    /// It gets this status and this message, and never reaches the server.
    Fail(u16, &'static str),
    /// The server does it, and the client gets a 503.
    FailAfterwards,
    /// The server does it, and the connection closes without an answer.
    LoseAnswer,
    /// It loses its conditions, and with them its signature. The bucket has to be open to anybody.
    Unconditional,
}

type Rule = Arc<dyn Fn(&Request) -> Fate + Send + Sync>;

struct Shared {
    rule: Mutex<Rule>,
    requests: Mutex<Vec<Request>>,
}

/// It serves until it is dropped.
pub(crate) struct S3Proxy {
    pub(crate) address: SocketAddr,
    shared: Option<Arc<Shared>>,
}

impl S3Proxy {
    pub(crate) fn start(server: SocketAddr) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let address = listener.local_addr().unwrap();
        let rule: Rule = Arc::new(|_| Fate::Pass);
        let shared = Arc::new(Shared { rule: Mutex::new(rule), requests: Mutex::default() });
        let weak = Arc::downgrade(&shared);
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let Some(shared) = weak.upgrade() else { return };
                // The client may have given up.
                thread::spawn(move || relay(client, server, &shared));
            }
        });
        Self { address, shared: Some(shared) }
    }

    /// Lets `rule` decide from now on.
    pub(crate) fn obey(&self, rule: impl Fn(&Request) -> Fate + Send + Sync + 'static) {
        *self.shared.as_ref().unwrap().rule.lock().unwrap() = Arc::new(rule);
    }

    /// Every request so far, whatever became of it.
    pub(crate) fn requests(&self) -> Vec<Request> {
        self.shared.as_ref().unwrap().requests.lock().unwrap().clone()
    }
}

impl Drop for S3Proxy {
    fn drop(&mut self) {
        self.shared = None;
        // The thread wakes at this connection, and ends.
        let _ = TcpStream::connect(self.address);
    }
}

fn relay(mut client: TcpStream, server: SocketAddr, shared: &Shared) -> io::Result<()> {
    let request = Request::read(&mut BufReader::new(&client))?;
    shared.requests.lock().unwrap().push(request.clone());
    let rule = Arc::clone(&shared.rule.lock().unwrap());
    let forward = |without: &[&str]| {
        let (mut upstream, mut answer) = (TcpStream::connect(server)?, Vec::new());
        upstream.write_all(&request.to_bytes(without))?;
        upstream.read_to_end(&mut answer).map(|_| answer)
    };
    let answer = match rule(&request) {
        Fate::Pass => forward(&[])?,
        Fate::Unconditional => forward(&["authorization", "if-match", "if-none-match"])?,
        Fate::Fail(status, message) => failure(status, message),
        Fate::FailAfterwards => forward(&[]).map(|_| failure(503, "Slow down"))?,
        Fate::LoseAnswer => return forward(&[]).map(drop),
    };
    client.write_all(&answer)
}

fn failure(status: u16, message: &str) -> Vec<u8> {
    let body = format!("<Error><Code>OfTheProxy</Code><Message>{message}</Message></Error>");
    let head = format!("HTTP/1.1 {status} X\r\nContent-Length: {}\r\n", body.len());
    format!("{head}Connection: close\r\n\r\n{body}").into_bytes()
}

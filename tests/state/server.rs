//! `dispat lock serve`, as any HTTP client sees it.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::{Value, json};

use super::{FENCE, Server, TOKEN_VARIABLE, lock_run, on_origin};
use crate::support::{Checkout, Sandbox};

impl Server {
    /// Sends these bytes, and gives the status and the body of the answer.
    fn raw(&self, request: &str) -> (u16, String) {
        let (mut stream, mut answer) = (TcpStream::connect(&self.address).unwrap(), String::new());
        stream.write_all(request.as_bytes()).unwrap();
        stream.read_to_string(&mut answer).unwrap();
        let (head, body) = answer.split_once("\r\n\r\n").unwrap();
        (head.split(' ').nth(1).unwrap().parse().unwrap(), body.into())
    }

    /// Each of `headers` ends its line.
    fn ask(&self, call: &str, headers: &str, body: &str) -> (u16, String) {
        let length = body.len();
        self.raw(&format!("{call} HTTP/1.1\r\nConnection: close\r\nContent-Length: {length}\r\n{headers}\r\n{body}"))
    }

    fn lock(&self, method: &str, body: &Value) -> (u16, Value) {
        let (status, body) = self.ask(&format!("{method} /locks/k"), "", &body.to_string());
        (status, serde_json::from_str(&body).unwrap_or_default())
    }
}

fn acquisition(ttl: u64) -> Value {
    json!({ "holder": { "actor": "ada", "runId": "r1", "since": "today" }, "ttlMs": ttl })
}

#[test]
fn both_families_of_routes_see_one_lock_which_survives_a_restart() {
    let repo = Checkout::empty();
    let server = Server::start(Server::prepare(repo.sandbox()));
    let (status, taken) = server.lock("POST", &acquisition(600_000));
    assert_eq!(status, 201);
    drop(server);

    let server = Server::start(Server::prepare(repo.sandbox()));
    let with = |token: &Value| json!({ "token": token, "ttlMs": 600_000 });
    let run = || lock_run(&repo, &format!("k --store {}", server.url()), FENCE).run();
    assert_eq!(server.lock("POST", &acquisition(1000)), (409, acquisition(0)["holder"].clone()));
    run().exits(1).says("held by ada");

    let (_, stored) = server.ask("GET /refs/dispat/locks/k", "", "");
    assert!(!stored.contains(taken["token"].as_str().unwrap()));
    let claim = with(&serde_json::from_str::<Value>(&stored).unwrap()["tenure"]["claim"]);
    assert_eq!(["PUT", "DELETE"].map(|method| server.lock(method, &claim).0), [409, 204]);
    let calls = ["PUT", "DELETE", "PUT", "DELETE"];
    assert_eq!(calls.map(|it| server.lock(it, &with(&taken["token"])).0), [204, 204, 404, 404]);
    run().succeeds();
    assert_eq!(repo.journal(), ["2"]);
    server.stop().succeeds().says("lock server stopped");
}

#[test]
fn every_request_needs_the_token() {
    let server = Server::start(Server::prepare(&Sandbox::new()).env(TOKEN_VARIABLE, "open-sesame"));
    for call in ["GET /refs", "GET /refs/dispat/x", "POST /locks/k", "GET /"] {
        for header in ["", "Authorization: Bearer open\r\n", "Authorization: Basic open-sesame\r\n"]
        {
            assert_eq!(server.ask(call, header, "").0, 401, "{call} {header}");
        }
    }
    assert_eq!(server.ask("GET /refs", "Authorization: Bearer open-sesame\r\n", "").0, 200);
    server.stop().never_says("open-sesame");
}

#[test]
fn a_malformed_or_oversized_request_is_refused_and_the_server_goes_on() {
    let server = Server::start(Server::prepare(&Sandbox::new()));
    let _idle = TcpStream::connect(&server.address).unwrap();
    let (good, large) = (&*acquisition(1000).to_string(), &*"x".repeat(40_000));
    let create = "If-None-Match: *\r\n";
    for (call, headers, body, status) in [
        ("POST /locks/k", "", "{", 400),
        ("POST /locks/k", "", "{}", 400),
        ("POST /locks/k", "", &acquisition(0).to_string(), 400),
        ("POST /locks/k", "", &acquisition(u64::MAX).to_string(), 400),
        ("POST /locks/k", "", large, 413),
        ("POST /locks/k", "Origin: null\r\n", good, 403),
        ("POST /locks/k", &format!("Padding: {large}\r\n"), good, 431),
        ("POST /locks/a%20b", "", good, 400),
        (&format!("POST /locks/{}", &large[..201]), "", good, 400),
        ("PATCH /locks/k", "", good, 405),
        ("PUT /refs/dispat/x", "", "", 428),
        ("PUT /refs/dispat/x", "If-Match: what\r\n", "", 400),
        ("PUT /refs/%2e%2e/x", create, "", 400),
        (&format!("PUT /refs/{}", &large[..300]), create, "", 400),
        ("PUT /refs/%ff", create, "", 400),
        ("PUT /refs/dispat/x", create, &"x".repeat((4 << 20) + 1), 413),
    ] {
        assert_eq!(
            server.ask(call, headers, body).0,
            status,
            "{call:.40} {headers:.40} {body:.40}"
        );
    }
    assert_eq!(server.raw("no request\r\n\r\n").0, 400);
    let chunked =
        "POST /locks/k HTTP/1.1\r\nConnection: close\r\nTransfer-Encoding: chunked\r\n\r\n";
    assert_eq!(server.raw(&format!("{chunked}{:x}\r\n{large}\r\n0\r\n\r\n", large.len())).0, 413);
    assert_eq!(server.ask("POST /locks/k", "", good).0, 201);
}

#[test]
fn on_a_git_remote_only_the_refs_below_the_prefix_are_served() {
    let repo = Checkout::empty();
    let server = Server::start(repo.command(["lock", "serve"]));
    lock_run(&repo, &format!("k --store {}", server.url()), FENCE).run().succeeds();
    assert_eq!(
        on_origin(&repo, "k"),
        json!({ "format": 1, "key": "k", "fence": 1, "tenure": null })
    );
    for call in ["GET /refs/heads/main", "PUT /refs/tags/v1", "GET /refs?prefix=refs/"] {
        assert_eq!(server.ask(call, "If-None-Match: *\r\n", "").0, 403, "{call}");
    }
}

//! A real Gitea on loopback.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use super::Sandbox;
use super::server::{Server, free_port, output};

const PASSWORD: &str = "only-on-loopback";

pub(crate) struct Gitea {
    sandbox: Sandbox,
    pub(crate) url: String,
    pub(crate) token: String,
    _server: Server,
}

impl Gitea {
    /// Starts it for `protocol` with the user `acme`, whose token the git of `sandbox` sends.
    pub(crate) fn start(sandbox: &Sandbox, protocol: &str) -> Self {
        let (home, port) = (sandbox.path().join("gitea"), free_port());
        let (url, at) = (format!("{protocol}://127.0.0.1:{port}"), home.display());
        let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        fs::create_dir(&home).unwrap();
        fs::write(home.join("cert.pem"), identity.cert.pem()).unwrap();
        fs::write(home.join("key.pem"), identity.signing_key.serialize_pem()).unwrap();
        let settings = format!(
            "I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true\nWORK_PATH = {at}\n\
             [server]\nPROTOCOL = {protocol}\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = {port}\nROOT_URL = {url}/\n\
             LOCAL_ROOT_URL = {url}/\nCERT_FILE = {at}/cert.pem\nKEY_FILE = {at}/key.pem\n\
             DISABLE_SSH = true\nOFFLINE_MODE = true\n[database]\nDB_TYPE = sqlite3\n\
             [security]\nINSTALL_LOCK = true\n[cron.update_checker]\nENABLED = false\n[log]\nLEVEL = Warn\n"
        );
        fs::write(home.join("app.ini"), settings).unwrap();
        let gitea = |args: &str| {
            let mut command = sandbox.command("gitea");
            command
                .args(args.split(' '))
                .arg("--config")
                .arg(home.join("app.ini"))
                .current_dir(&home);
            command
        };
        output(&mut gitea("migrate"));
        output(&mut gitea(&format!(
            "admin user create --username acme --email acme@example.invalid --password {PASSWORD} --must-change-password=false"
        )));
        let server = Server::start(sandbox, &mut gitea("web"), port);
        let token = new_token(sandbox, &url, "all");
        let git = |key: &str, value: &str| {
            output(sandbox.command("git").args(["config", "--global", key, value]))
        };
        git(&format!("http.{url}/.extraHeader"), &format!("Authorization: token {token}"));
        git("http.sslCAInfo", &format!("{at}/cert.pem"));
        Self { sandbox: sandbox.clone(), url, token, _server: server }
    }

    /// A further token of the user, with only these `scopes`.
    pub(crate) fn token_for(&self, scopes: &str) -> String {
        new_token(&self.sandbox, &self.url, scopes)
    }

    /// Gets `url`, or posts `body` to it.
    pub(crate) fn request(&self, url: &str, body: Option<&Value>) -> String {
        self.send(if body.is_some() { "POST" } else { "GET" }, url, body)
    }

    /// Calls `path` of the API with `method`, which has to succeed. An empty answer is null.
    pub(crate) fn call(&self, method: &str, path: &str, body: Option<&Value>) -> Value {
        let answer = self.send(method, &format!("{}/api/v1/{path}", self.url), body);
        serde_json::from_str(&answer).unwrap_or_default()
    }

    fn send(&self, method: &str, url: &str, body: Option<&Value>) -> String {
        let mut curl = curl(&self.sandbox, url);
        curl.args(["--request", method]);
        curl.args(["--header", &format!("Authorization: token {}", self.token)]);
        output(curl.args(body.iter().flat_map(|body| ["--json".to_owned(), body.to_string()])))
    }

    pub(crate) fn api(&self, path: &str, body: Option<&Value>) -> Value {
        self.call(if body.is_some() { "POST" } else { "GET" }, path, body)
    }

    pub(crate) fn repository(&self, name: &str) -> String {
        self.api("user/repos", Some(&json!({ "name": name, "private": true })));
        format!("{}/acme/{name}.git", self.url)
    }
}

/// Asks the API, since Gitea's command line prints its log and the token to one stream, in any order.
fn new_token(sandbox: &Sandbox, url: &str, scopes: &str) -> String {
    let wanted = json!({ "name": scopes, "scopes": scopes.split(',').collect::<Vec<_>>() });
    let mut curl = curl(sandbox, &format!("{url}/api/v1/users/acme/tokens"));
    curl.args(["--user", &format!("acme:{PASSWORD}"), "--json", &wanted.to_string()]);
    let answer: Value = serde_json::from_str(&output(&mut curl)).unwrap();
    answer["sha1"].as_str().unwrap().to_owned()
}

fn curl(sandbox: &Sandbox, url: &str) -> Command {
    let mut curl = sandbox.command("curl");
    curl.args(["--silent", "--fail-with-body", "--cacert", "gitea/cert.pem", url]);
    curl
}

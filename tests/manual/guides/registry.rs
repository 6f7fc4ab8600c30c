//! As much of an npm registry as publishing needs, with the faults that the guides tell of.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::support::web::{OK, Reply, Request, WebServer};

#[derive(Default)]
struct State {
    /// The document of each package, with its `versions` and its `dist-tags`.
    packages: BTreeMap<String, Value>,
    /// `name@version` of each upload that was not turned away, even if the version was taken.
    uploads: Vec<String>,
    /// The package whose uploads are turned away.
    unavailable: Option<String>,
    /// Called once, after the next upload is stored and before it is answered.
    on_upload: Option<Box<dyn FnOnce() + Send>>,
}

pub(super) struct Registry {
    server: WebServer,
    state: Arc<Mutex<State>>,
}

impl Registry {
    /// Starts with version 1.0.0 of each of `names`.
    pub(super) fn start(names: &[&str]) -> Self {
        let mut state = State::default();
        for name in names {
            let versions = json!({ "1.0.0": { "name": name, "version": "1.0.0" } });
            let document =
                json!({ "name": name, "versions": versions, "dist-tags": { "latest": "1.0.0" } });
            state.packages.insert((*name).into(), document);
        }
        let state = Arc::new(Mutex::new(state));
        let shared = Arc::clone(&state);
        let server = WebServer::start(move |request| shared.lock().unwrap().answer(request));
        Self { server, state }
    }

    pub(super) fn url(&self) -> String {
        self.server.url()
    }

    pub(super) fn uploads(&self) -> Vec<String> {
        self.state.lock().unwrap().uploads.clone()
    }

    pub(super) fn package(&self, name: &str) -> Value {
        self.state.lock().unwrap().packages[name].clone()
    }

    pub(super) fn turn_away(&self, package: Option<&str>) {
        self.state.lock().unwrap().unavailable = package.map(String::from);
    }

    pub(super) fn on_next_upload(&self, act: impl FnOnce() + Send + 'static) {
        self.state.lock().unwrap().on_upload = Some(Box::new(act));
    }
}

impl State {
    fn answer(&mut self, request: &Request) -> Reply {
        let target = request.target.to_lowercase().replace("%2f", "/");
        let path = target.split('?').next().unwrap().trim_start_matches('/');
        let tags_of = path.strip_prefix("-/package/").and_then(|it| it.strip_suffix("/dist-tags"));
        if path == "-/whoami" {
            return Reply::Json(200, json!({ "username": "acme" }));
        }
        let Some(package) = self.packages.get(tags_of.unwrap_or(path)) else {
            return refusal(404, "not found");
        };
        match (&*request.method, tags_of) {
            ("GET", Some(_)) => Reply::Json(200, package["dist-tags"].clone()),
            ("GET", None) => Reply::Json(200, package.clone()),
            ("PUT", None) => self.upload(path, &serde_json::from_slice(request.body()).unwrap()),
            _ => refusal(405, "not allowed"),
        }
    }

    fn upload(&mut self, name: &str, sent: &Value) -> Reply {
        if self.unavailable.as_deref() == Some(name) {
            return refusal(503, "try again later");
        }
        let package = self.packages.get_mut(name).unwrap();
        for (version, manifest) in sent["versions"].as_object().unwrap() {
            self.uploads.push(format!("{name}@{version}"));
            if package["versions"].get(version).is_some() {
                return refusal(403, "that version is taken");
            }
            package["versions"][version] = manifest.clone();
        }
        for (tag, version) in sent["dist-tags"].as_object().unwrap() {
            package["dist-tags"][tag] = version.clone();
        }
        if let Some(act) = self.on_upload.take() {
            act();
        }
        OK
    }
}

fn refusal(status: u16, error: &str) -> Reply {
    Reply::Json(status, json!({ "error": error }))
}

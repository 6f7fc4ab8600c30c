//! Stand-ins for the APIs of GitHub and GitLab. Each has the repository `acme/shop`, and refuses what
//! the published description of its API refuses.
//!
//! ```ignore
//! let forge = StandIn::github();
//! let repo = Monorepo::new().config(forge.config()).build();
//! forge.host(repo.origin());
//! forge.inject(Fault::Status(500), "POST /releases", 1);
//! repo.command(["release"]).env(TOKEN_VARIABLE, TOKEN).run();
//! // Then look at `forge.state().releases`, `forge.state().pulls` or `forge.calls()`.
//! ```

mod call;
mod github;
mod gitlab;
pub(crate) mod state;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};

use self::call::Call;
pub(crate) use self::state::{Release, State};
use super::Repo;
use super::web::{Reply, Request, WebServer};

/// The variable that [`StandIn::config`] names.
pub(crate) const TOKEN_VARIABLE: &str = "FORGE_KEY";

/// It may do all but administer. On GitHub it is a workflow's, so the `permissions` of the repository
/// say nothing of it.
pub(crate) const TOKEN: &str = "forge-key-1";
pub(crate) const READ_ONLY_TOKEN: &str = "forge-key-2";
/// GitLab takes it in `JOB-TOKEN`, for some endpoints.
pub(crate) const JOB_TOKEN: &str = "forge-key-3";

/// What happens to a request in place of its answer.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Fault {
    /// Nothing is done, and this status is the answer.
    Status(u16),
    /// It takes effect, and this status is the answer.
    StatusAfterEffect(u16),
    /// It takes effect, and the connection closes without an answer.
    DropAnswer,
    /// An upload breaks off half way.
    BreakUpload,
    /// It is refused with `Retry-After`, as is every request for so many seconds.
    RetryAfter(u64),
    /// The same, with only the headers that say when the quota is renewed.
    QuotaUsedUp(u64),
}

pub(crate) struct StandIn {
    kind: &'static str,
    server: WebServer,
    state: Arc<Mutex<State>>,
}

impl StandIn {
    pub(crate) fn github() -> Self {
        Self::start("github", github::answer)
    }

    pub(crate) fn gitlab() -> Self {
        Self::start("gitlab", gitlab::answer)
    }

    fn start(kind: &'static str, answer: fn(&mut State, &Call<'_>) -> Reply) -> Self {
        let state = Arc::new(Mutex::new(State::default()));
        let shared = Arc::clone(&state);
        let server = WebServer::start(move |request| {
            let state = &mut *shared.lock().unwrap_or_else(PoisonError::into_inner);
            serve(state, Call::of(request), answer)
        });
        Self { kind, server, state }
    }

    pub(crate) fn api_url(&self) -> String {
        let path = if self.kind == "gitlab" { "/api/v4" } else { "" };
        format!("{}{path}", self.server.url())
    }

    /// The `forge` key that points at it.
    pub(crate) fn config(&self) -> Value {
        json!({ "forge": {
            "kind": self.kind,
            "apiUrl": self.api_url(),
            "owner": "acme",
            "repo": "shop",
            "tokenEnv": TOKEN_VARIABLE,
        }})
    }

    /// Makes `origin` its repository. It then knows only the commits and branches that are there, and
    /// writes the tag of a release there. Until then it takes any name.
    pub(crate) fn host(&self, origin: &Repo) {
        self.state().origin = Some(origin.root().into());
    }

    /// What it has. No request is answered while this is held.
    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Has `fault` happen to the next `times` requests whose method and path in the repository are
    /// `route`, such as `POST /releases`. A `*` stands for one segment.
    pub(crate) fn inject(&self, fault: Fault, route: &str, times: usize) {
        self.state().faults.push((fault, route.into(), times));
    }

    /// Removes every fault, and ends a rate limit.
    pub(crate) fn heal(&self) {
        let mut state = self.state();
        state.faults.clear();
        state.limited_until = Duration::ZERO;
    }

    /// Every request so far.
    pub(crate) fn requests(&self) -> Vec<Request> {
        self.server.requests()
    }

    /// The method of each request, and its path in the repository without the query.
    pub(crate) fn calls(&self) -> Vec<String> {
        self.requests().iter().map(|request| Call::of(request).route()).collect()
    }

    /// Those of [`Self::calls`] that are no reads.
    pub(crate) fn writes(&self) -> Vec<String> {
        let is_read = |call: &String| call.starts_with("GET") || call.starts_with("HEAD");
        self.calls().into_iter().filter(|call| !is_read(call)).collect()
    }

    /// The one release of `tag`.
    #[track_caller]
    pub(crate) fn release(&self, tag: &str) -> Release {
        let all = self.state().releases.clone();
        let mut found: Vec<_> = all.iter().filter(|release| release.tag == tag).collect();
        assert_eq!(found.len(), 1, "releases of {tag} among {all:#?}");
        found.remove(0).clone()
    }
}

fn serve(
    state: &mut State,
    mut call: Call<'_>,
    answer: fn(&mut State, &Call<'_>) -> Reply,
) -> Reply {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap();
    if now < state.limited_until {
        state.impatient_requests += 1;
        return Reply::Json(429, json!({ "message": "the rate limit has not ended" }));
    }
    let rule = state.faults.iter_mut().find(|(_, route, left)| *left > 0 && call.is(route));
    let fault = rule.map(|(fault, _, left)| {
        *left -= 1;
        *fault
    });
    let failure = |status| Reply::Json(status, json!({ "message": "Server Error" }));
    let limit = json!({ "message": "API rate limit exceeded" });
    match fault {
        None => answer(state, &call),
        Some(Fault::Status(status)) => failure(status),
        Some(Fault::StatusAfterEffect(status)) => {
            answer(state, &call);
            failure(status)
        }
        Some(fault @ (Fault::DropAnswer | Fault::BreakUpload)) => {
            call.is_broken = matches!(fault, Fault::BreakUpload);
            answer(state, &call);
            Reply::HangUp
        }
        Some(Fault::RetryAfter(seconds)) => {
            state.limited_until = now + Duration::from_secs(seconds);
            Reply::WithHeaders(429, vec![format!("Retry-After: {seconds}")], limit)
        }
        Some(Fault::QuotaUsedUp(seconds)) => {
            let end = now.as_secs() + seconds + 1;
            state.limited_until = Duration::from_secs(end);
            let headers =
                vec!["x-ratelimit-remaining: 0".into(), format!("x-ratelimit-reset: {end}")];
            Reply::WithHeaders(403, headers, limit)
        }
    }
}

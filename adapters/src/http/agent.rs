//! The HTTP agent behind every request that dispat makes itself.
//!
//! It takes any status for an answer and follows no redirect, so a token goes only where it is sent.

use std::sync::Arc;
use std::time::Duration;

use ureq::config::AutoHeaderValue;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Proxy};

/// Hanging up does not reach a connection that is still being made.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

/// What differs between the users of an agent. The default trusts the system's certificates, takes
/// its proxy from the environment, and leaves the time limit to the caller.
///
/// It has no `Debug`, because a proxy may hold credentials.
pub struct AgentSettings {
    /// The `User-Agent` of a request that names none.
    pub user_agent: AutoHeaderValue,
    /// The proxy, or none for a direct connection.
    pub proxy: Option<Proxy>,
    /// The authorities that may sign a server's certificate.
    pub roots: RootCerts,
    /// Whether that certificate is checked.
    pub verifies: bool,
    /// The bound on a whole request.
    pub timeout: Option<Duration>,
    /// The bound on one read or write.
    pub silence: Option<Duration>,
    /// Whether a connection serves several requests. A kept one may have been closed meanwhile, which
    /// leaves a write in doubt, so this is for requests that follow each other at once.
    pub keeps_connections: bool,
}

impl Default for AgentSettings {
    fn default() -> Self {
        Self {
            user_agent: AutoHeaderValue::Default,
            proxy: Proxy::try_from_env(),
            roots: RootCerts::PlatformVerifier,
            verifies: true,
            timeout: None,
            silence: None,
            keeps_connections: false,
        }
    }
}

impl AgentSettings {
    /// An agent with these settings. Nothing is sent yet.
    pub fn build(self) -> Agent {
        #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds quickly")]
        let provider = rustls::crypto::ring::default_provider();
        let tls = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(Arc::new(provider))
            .root_certs(self.roots)
            .disable_verification(!self.verifies);
        let config = Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .max_idle_connections(usize::from(self.keeps_connections))
            .user_agent(self.user_agent)
            .proxy(self.proxy)
            .tls_config(tls.build())
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .timeout_global(self.timeout)
            .timeout_per_read(self.silence)
            .timeout_per_write(self.silence);
        config.build().into()
    }
}

/// Ends the requests of an agent when it is dropped, on whatever thread they block.
pub(crate) struct HangUp(pub(crate) Agent);

impl Drop for HangUp {
    fn drop(&mut self) {
        self.0.clone().shutdown();
    }
}

//! The HTTP clients, which follow no redirect, so that credentials go only where they are sent.

use std::time::Duration;

use object_store::client::{HttpClient, HttpConnector};
use object_store::{ClientConfigKey, ClientOptions};
use reqwest::Certificate;
use reqwest::redirect::Policy;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// S3 closes a connection after some twenty idle seconds, and a write on a closed one is left in doubt.
const IDLE_TIMEOUT: Duration = Duration::from_secs(10);

/// Makes the client of the store, and that of the service which gives out its credentials.
#[derive(Debug)]
pub(crate) struct Connector {
    /// The authorities to trust besides those of the system.
    pub(crate) authorities: Vec<Certificate>,
    /// Whether the store is on this machine.
    pub(crate) is_local: bool,
}

impl HttpConnector for Connector {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds quickly")]
        let provider = rustls::crypto::ring::default_provider();
        // This fails if the process has chosen one already, which serves as well.
        let _ = provider.install_default();
        let is_plain =
            options.get_config_value(&ClientConfigKey::AllowHttp).as_deref() == Some("true");
        let mut client = reqwest::Client::builder()
            .user_agent(concat!("dispat/", env!("CARGO_PKG_VERSION")))
            .http1_only()
            .https_only(!is_plain)
            .redirect(Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .pool_idle_timeout(IDLE_TIMEOUT);
        // Plain HTTP stays on this machine or its network, and has no use for the system's authorities.
        client = if is_plain {
            client.no_proxy().tls_certs_only(self.authorities.clone())
        } else {
            client.tls_certs_merge(self.authorities.clone())
        };
        if self.is_local {
            client = client.no_proxy();
        }
        let failed = |error| object_store::Error::Generic { store: "S3", source: Box::new(error) };
        client.build().map(HttpClient::new).map_err(failed)
    }
}

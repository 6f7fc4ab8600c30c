//! Which adapter serves which URL scheme.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use dispat_adapters::ObjectStore;
use dispat_adapters::bucket::{Bucket, BucketMailbox, BucketRefs};
use dispat_adapters::git::mailbox::GitMailbox;
use dispat_adapters::parcels::Parcels;
use dispat_core::base::Environment;
use dispat_core::model::workspace::scheme_of;
use dispat_core::ports::{Mailbox, RemoteRefs};
use dispat_http::HttpRefs;
use dispat_s3::S3Bucket;

pub(crate) const TOKEN_VARIABLE: &str = "DISPAT_STATE_TOKEN";

const LOCK_SERVER_SCHEMES: [&str; 2] = ["http", "https"];
const GIT_SCHEMES: [&str; 3] = ["file", "https", "ssh"];

/// Why an adapter cannot use a URL. The user reads it, so it says what to do and holds no credentials.
pub type OpenError = Box<dyn std::error::Error + Send + Sync>;

type Opened<T> = Result<Box<T>, OpenError>;
type StoreFactory = Box<dyn Fn(&str, &Environment) -> Opened<dyn RemoteRefs> + Sync>;
type MailboxFactory = Box<dyn Fn(&str, &Environment, &NodeStore) -> Opened<dyn Mailbox> + Sync>;

/// The adapters of a program, by the scheme of the URLs that they serve.
///
/// A factory gets the whole URL, and the environment with the variables of any `.env` file. It sends
/// nothing. A later registration of a scheme replaces an earlier one.
pub struct Registry {
    stores: BTreeMap<String, StoreFactory>,
    mailboxes: BTreeMap<String, MailboxFactory>,
}

/// The store of the node that a mailbox is opened for.
#[derive(Debug)]
pub struct NodeStore(ObjectStore);

impl NodeStore {
    /// What the mailbox sends from and fetches into.
    pub fn parcels(&self) -> Arc<dyn Parcels> {
        Arc::new(self.0.clone())
    }
}

impl Registry {
    /// The adapters of the `dispat` program: the lock server, git as a mailbox, and S3.
    pub fn builtin() -> Self {
        let mut registry = Self { stores: BTreeMap::new(), mailboxes: BTreeMap::new() };
        for scheme in LOCK_SERVER_SCHEMES {
            registry = registry.state_store(scheme, |url, environment| {
                HttpRefs::new(url, environment.non_empty(TOKEN_VARIABLE))
            });
        }
        for scheme in GIT_SCHEMES {
            registry = registry
                .mailbox(scheme, |url, _, node| Ok::<_, OpenError>(GitMailbox::over(&node.0, url)));
        }
        registry.bucket("s3", S3Bucket::open)
    }

    /// Lets `scheme://...` be a `state.store`.
    #[must_use]
    pub fn state_store<S: RemoteRefs + 'static, E: Into<OpenError>>(
        mut self,
        scheme: &str,
        open: impl Fn(&str, &Environment) -> Result<S, E> + Sync + 'static,
    ) -> Self {
        let factory: StoreFactory = Box::new(move |url, environment| {
            Ok(Box::new(open(url, environment).map_err(E::into)?))
        });
        self.stores.insert(scheme.to_ascii_lowercase(), factory);
        self
    }

    /// Lets `scheme://...` be the `endpoint` of a worker.
    #[must_use]
    pub fn mailbox<M: Mailbox + 'static, E: Into<OpenError>>(
        mut self,
        scheme: &str,
        open: impl Fn(&str, &Environment, &NodeStore) -> Result<M, E> + Sync + 'static,
    ) -> Self {
        let factory: MailboxFactory = Box::new(move |url, environment, node| {
            Ok(Box::new(open(url, environment, node).map_err(E::into)?))
        });
        self.mailboxes.insert(scheme.to_ascii_lowercase(), factory);
        self
    }

    /// Lets `scheme://...` be both, in a store of objects.
    #[must_use]
    pub fn bucket<B: Bucket + 'static, E: Into<OpenError>>(
        self,
        scheme: &str,
        open: impl Fn(&str, &Environment) -> Result<B, E> + Clone + Sync + 'static,
    ) -> Self {
        let for_store = open.clone();
        self.state_store(scheme, move |url, environment| {
            for_store(url, environment).map(BucketRefs::new)
        })
        .mailbox(scheme, move |url, environment, node| {
            open(url, environment).map(|bucket| BucketMailbox::new(bucket, node.parcels()))
        })
    }

    pub(crate) fn open_store(
        &self,
        url: &str,
        environment: &Environment,
    ) -> Opened<dyn RemoteRefs> {
        let scheme = scheme_of(url).unwrap_or_default();
        factory(&self.stores, &scheme, "a state store")?(url, environment)
    }

    pub(crate) fn open_mailbox(
        &self,
        endpoint: &str,
        environment: &Environment,
        store: &ObjectStore,
    ) -> Opened<dyn Mailbox> {
        let open = factory(&self.mailboxes, &mailbox_scheme(endpoint), "a mailbox")?;
        open(endpoint, environment, &NodeStore(store.clone()))
    }
}

impl fmt::Debug for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Registry")
            .field("stores", &self.stores.keys())
            .field("mailboxes", &self.mailboxes.keys())
            .finish()
    }
}

pub(crate) fn is_lock_server(url: &str) -> bool {
    scheme_of(url).is_some_and(|scheme| LOCK_SERVER_SCHEMES.contains(&&*scheme))
}

pub(crate) fn is_git_mailbox(endpoint: &str) -> bool {
    GIT_SCHEMES.contains(&&*mailbox_scheme(endpoint))
}

/// Git has a short form for two of its schemes: a path, and `host:path`.
fn mailbox_scheme(endpoint: &str) -> String {
    let short_form = if endpoint.starts_with('/') { "file" } else { "ssh" };
    scheme_of(endpoint).unwrap_or_else(|| short_form.into())
}

fn factory<'r, F>(
    factories: &'r BTreeMap<String, F>,
    scheme: &str,
    role: &str,
) -> Result<&'r F, OpenError> {
    factories.get(scheme).ok_or_else(|| {
        let known = factories.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
        format!("this dispat has no adapter for {scheme}:// as {role}; use one of {known}").into()
    })
}

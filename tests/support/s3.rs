//! A bucket of a test's own. dispat reaches it through a proxy, and the test directly.

use dispat::S3Bucket;
use dispat::bucket::{Bucket, Condition, Put};
use serde_json::json;

use super::minio::{self, BUCKET, Minio};
use super::s3_proxy::S3Proxy;
use super::{Dispat, Sandbox};

pub(crate) struct S3 {
    pub(crate) proxy: S3Proxy,
    pub(crate) server: Minio,
}

impl S3 {
    pub(crate) const URL: &str = "s3://releases/team a/dispat";

    pub(crate) fn start(sandbox: &Sandbox) -> Self {
        let server = Minio::start(&sandbox.path().join("minio"));
        Self { proxy: S3Proxy::start(server.address), server }
    }

    /// Gives `dispat` the address of the proxy, and the credentials.
    pub(crate) fn reach(&self, dispat: Dispat) -> Dispat {
        let variables = minio::variables(self.proxy.address);
        variables.iter().fold(dispat, |dispat, (name, value)| dispat.env(name, value))
    }

    /// A new client of [`Self::URL`].
    pub(crate) fn connect(&self) -> S3Bucket {
        self.connector()()
    }

    /// Makes such clients on any thread.
    pub(crate) fn connector(&self) -> impl Fn() -> S3Bucket + use<> {
        let environment = minio::variables(self.server.address).into_iter().collect();
        move || S3Bucket::open(Self::URL, &environment).unwrap()
    }

    /// The keys that start with `prefix`, without those of empty objects.
    pub(crate) fn keys(&self, prefix: &str) -> Vec<String> {
        let listed = block_on(self.connect().list(prefix)).unwrap();
        listed.into_iter().filter(|it| it.size > 0).map(|it| it.key).collect()
    }

    pub(crate) fn read(&self, key: &str) -> Vec<u8> {
        block_on(self.connect().get(key, usize::MAX)).unwrap().unwrap().bytes
    }

    pub(crate) fn write(&self, key: &str, bytes: impl Into<Vec<u8>>) {
        let put = block_on(self.connect().put(key, bytes.into(), Condition::Always));
        assert_eq!(put, Ok(Put::Written));
    }

    /// Lets anybody write, as a request must that has lost its signature.
    pub(crate) fn open_to_all(&self) {
        let policy = json!({ "Version": "2012-10-17", "Statement": [{
            "Effect": "Allow", "Principal": "*", "Action": "s3:PutObject", "Resource": format!("arn:aws:s3:::{BUCKET}/*"),
        }] });
        let arguments = ["--request", "PUT", "--data", &policy.to_string()];
        assert!(self.server.curl(&format!("{BUCKET}?policy="), &arguments));
    }
}

pub(crate) fn block_on<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(work)
}

//! A real `MinIO` on loopback, with one empty bucket. `.ci/install` provides the program.

use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{env, fs, thread};

pub(crate) const BUCKET: &str = "releases";
const KEY_ID: &str = "key-of-the-tests";
pub(crate) const SECRET_KEY: &str = "s3cr3t-0f-th3-t3sts";

/// How long it may take to start, in steps of 20 ms.
const STEPS: usize = 6000;

/// It serves until it is dropped.
pub(crate) struct Minio {
    pub(crate) address: SocketAddr,
    child: Child,
}

impl Minio {
    /// Starts it with its files in the new `folder`.
    pub(crate) fn start(folder: &Path) -> Self {
        fs::create_dir_all(folder.join("data").join(BUCKET)).unwrap();
        let mut minio = Self::spawn(folder);
        for _ in 0..STEPS {
            if minio.curl(&format!("{BUCKET}?list-type=2"), &[]) {
                return minio;
            }
            // Another test may have taken the port meanwhile.
            if minio.child.try_wait().unwrap().is_some() {
                minio = Self::spawn(folder);
            }
            thread::sleep(Duration::from_millis(20));
        }
        panic!("MinIO did not start: {:?}", fs::read_to_string(folder.join("log")));
    }

    fn spawn(folder: &Path) -> Self {
        let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap().local_addr().unwrap();
        let log = fs::File::create(folder.join("log")).unwrap();
        let child = Command::new("minio")
            .args(["server", "--quiet", "--address", &address.to_string(), "data"])
            .current_dir(folder)
            .env_clear()
            .envs(env::var_os("PATH").map(|path| ("PATH", path)))
            .env("HOME", folder)
            .envs([("MINIO_ROOT_USER", KEY_ID), ("MINIO_ROOT_PASSWORD", SECRET_KEY)])
            // It would otherwise look for a newer version, and open a second port.
            .envs([("MINIO_UPDATE", "off"), ("MINIO_BROWSER", "off")])
            .stdin(Stdio::null())
            .stderr(log.try_clone().unwrap())
            .stdout(log)
            .spawn();
        Self { address, child: child.expect("`.ci/install` provides the program") }
    }

    /// Makes a signed request that dispat never makes, and says whether it has succeeded.
    pub(crate) fn curl(&self, target: &str, arguments: &[&str]) -> bool {
        let output = Command::new("curl")
            .args(["--disable", "--fail", "--noproxy", "*", "--max-time", "30"])
            .args([
                "--aws-sigv4",
                "aws:amz:us-east-1:s3",
                "--user",
                &format!("{KEY_ID}:{SECRET_KEY}"),
            ])
            .args(["--header", "x-amz-content-sha256: UNSIGNED-PAYLOAD"])
            .args(arguments)
            .arg(format!("http://{}/{target}", self.address))
            .output();
        output.unwrap().status.success()
    }
}

impl Drop for Minio {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}

/// What leads a client to the store at `address`. With the keys given, it asks no metadata service.
pub(crate) fn variables(address: SocketAddr) -> [(&'static str, String); 3] {
    [
        ("AWS_ENDPOINT_URL", format!("http://{address}")),
        ("AWS_ACCESS_KEY_ID", KEY_ID.into()),
        ("AWS_SECRET_ACCESS_KEY", SECRET_KEY.into()),
    ]
}

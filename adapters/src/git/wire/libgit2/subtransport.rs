//! Putting dispat's HTTP client under libgit2, whose own would need OpenSSL to build.

use std::cell::RefCell;
use std::io::{self, Cursor, Read, Write};
use std::sync::{Arc, OnceLock};

use git2::transport::{Service, SmartSubtransport, SmartSubtransportStream, Transport};
use tempfile::SpooledTempFile;

use super::advertisement::View;
use super::http::Client;

const SCHEME: &str = "dispat-http";

/// A request larger than this waits on disk until it is complete.
const REQUEST_BYTES_IN_MEMORY: usize = 8 << 20;

thread_local! {
    /// libgit2 makes a transport from a URL alone, on the thread that connects.
    static LINE: RefCell<Option<Line>> = const { RefCell::new(None) };
}

/// A remote that `client` carries, for use on this thread. libgit2 never learns the real URL, so it
/// can neither rewrite it nor quote its password, and it sees the refs through `view`.
pub(super) fn remote(
    repository: &git2::Repository,
    client: Arc<Client>,
    view: View,
) -> Result<git2::Remote<'_>, git2::Error> {
    static REGISTERED: OnceLock<Result<(), String>> = OnceLock::new();
    REGISTERED.get_or_init(register).as_ref().map_err(|why| git2::Error::from_str(why))?;
    LINE.set(Some(Line { client, view }));
    repository.remote_anonymous(&format!("{SCHEME}://remote"))
}

fn register() -> Result<(), String> {
    let factory = |remote: &git2::Remote<'_>| {
        let line = LINE.with_borrow(Clone::clone);
        Transport::smart(remote, true, line.ok_or_else(|| git2::Error::from_str("no HTTP client"))?)
    };
    // SAFETY: no transport may be made meanwhile. All are made for a remote from `remote`, which
    // waits for this call to end.
    #[expect(unsafe_code, reason = "libgit2's table of transports has no lock")]
    let registered = unsafe { git2::transport::register(SCHEME, factory) };
    registered.map_err(|error| error.message().to_owned())
}

#[derive(Clone)]
struct Line {
    client: Arc<Client>,
    view: View,
}

impl SmartSubtransport for Line {
    fn action(
        &self,
        _: &str,
        service: Service,
    ) -> Result<Box<dyn SmartSubtransportStream>, git2::Error> {
        let request = SpooledTempFile::new(REQUEST_BYTES_IN_MEMORY);
        Ok(Box::new(Exchange { line: self.clone(), service, request, answer: None }))
    }

    fn close(&self) -> Result<(), git2::Error> {
        Ok(())
    }
}

/// One request and its answer. libgit2 writes all of the first, and sends it by starting to read.
struct Exchange {
    line: Line,
    service: Service,
    request: SpooledTempFile,
    answer: Option<Box<dyn Read + Send>>,
}

impl Exchange {
    fn send(&mut self) -> io::Result<Box<dyn Read + Send>> {
        let service = match self.service {
            Service::UploadPackLs | Service::UploadPack => "git-upload-pack",
            Service::ReceivePackLs | Service::ReceivePack => "git-receive-pack",
        };
        let Line { client, view } = &self.line;
        Ok(match self.service {
            Service::UploadPackLs | Service::ReceivePackLs => {
                Box::new(Cursor::new(view.apply(client.advertisement(service)?)))
            }
            Service::UploadPack | Service::ReceivePack => {
                Box::new(client.call(service, &mut self.request)?)
            }
        })
    }
}

impl Read for Exchange {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let answer = match self.answer.take() {
            Some(answer) => answer,
            None => self.send()?,
        };
        self.answer.insert(answer).read(buffer)
    }
}

impl Write for Exchange {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.request.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

//! Plain HTTP requests, for forges and webhooks.

mod agent;
mod rate_limit;

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use dispat_core::base::Digest;
use dispat_core::ports::{BodyPart, HttpAnswer, HttpRequest, ShellError, Timestamp};
use sha2::{Digest as _, Sha256};
use ureq::http::{Request, header};
use ureq::{Agent, SendBody};

pub use self::agent::AgentSettings;
pub(crate) use self::agent::HangUp;
use crate::threads::off_thread;

const MAX_ANSWER_BYTES: u64 = 16 << 20;

/// Sends `request` once, and hangs up if it is dropped. An error quotes neither the address nor the
/// headers.
pub(crate) async fn send(request: HttpRequest) -> Result<HttpAnswer, ShellError> {
    let agent = AgentSettings::default().build();
    let _hang_up = HangUp(agent.clone());
    off_thread(move || send_blocking(&agent, &request)).await.map_err(|error| {
        ShellError::Http(match error {
            ureq::Error::BadUri(_) => "the address is not a valid URL".into(),
            ureq::Error::Http(error) => format!("cannot make the request: {error}"),
            ureq::Error::Io(error) => error.to_string(),
            other => other.to_string(),
        })
    })
}

fn send_blocking(agent: &Agent, request: &HttpRequest) -> Result<HttpAnswer, ureq::Error> {
    let head = Request::builder().method(request.method).uri(&request.url);
    let head = request.headers.iter().fold(head, |head, (name, value)| head.header(name, value));
    let answer = if request.body.is_empty() {
        agent.run(head.body(())?)?
    } else {
        let (length, mut body) = open(&request.body)?;
        let head = head.header(header::CONTENT_LENGTH, length);
        agent.run(head.body(SendBody::from_reader(&mut body))?)?
    };
    let status = answer.status().as_u16();
    let retry_after = rate_limit::asked_wait(status, answer.headers(), Timestamp::now());
    let mut body = Vec::new();
    // The server has acted as its status says, whether or not the rest arrives.
    let _ = answer.into_body().into_reader().take(MAX_ANSWER_BYTES).read_to_end(&mut body);
    Ok(HttpAnswer { status, retry_after, body })
}

/// The length of a body, and its bytes.
fn open(parts: &[BodyPart]) -> io::Result<(u64, Box<dyn Read + '_>)> {
    let (mut length, mut body): (_, Box<dyn Read>) = (0, Box::new(io::empty()));
    for part in parts {
        let (size, part): (_, Box<dyn Read>) = match part {
            BodyPart::Text(text) => (text.len() as u64, Box::new(text.as_bytes())),
            BodyPart::File(path) => {
                let (size, file) = open_file(path)?;
                (size, Box::new(Exactly(file.take(size))))
            }
        };
        (length, body) = (length + size, Box::new(body.chain(part)));
    }
    Ok((length, body))
}

pub(crate) fn open_file(path: &Path) -> io::Result<(u64, File)> {
    // Opening a named pipe would wait for a writer.
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    let file = File::open(path)?;
    Ok((file.metadata()?.len(), file))
}

/// The hash of the file at `path`, up to the length that it has when it is opened.
pub(crate) async fn digest(path: PathBuf) -> io::Result<Digest> {
    off_thread(move || {
        let (size, file) = open_file(&path)?;
        let (mut file, mut hash) = (Exactly(file.take(size)), Sha256::new());
        let mut buffer = vec![0; 64 << 10];
        loop {
            match file.read(&mut buffer)? {
                0 => return Ok(<[u8; 32]>::from(hash.finalize()).into()),
                length => hash.update(&buffer[..length]),
            }
        }
    })
    .await
}

/// A file whose length has been promised to the server, which would wait for bytes that are missing.
struct Exactly(io::Take<File>);

impl Read for Exactly {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.read(buffer)? {
            0 if self.0.limit() > 0 && !buffer.is_empty() => {
                Err(io::Error::other("the file shrank while it was being sent"))
            }
            length => Ok(length),
        }
    }
}

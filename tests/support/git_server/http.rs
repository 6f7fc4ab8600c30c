//! As much of HTTP/1.1 and CGI as it takes to put `git http-backend` behind a socket.

use std::io::{self, BufRead, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, LazyLock};
use std::{env, fmt, thread};

/// The path of the one repository that a server has.
pub(super) const REPOSITORY: &str = "/remote.git";

/// A second path of the repository, with an owner.
pub(super) const ON_A_FORGE: &str = "/acme/shop.git";

/// The program behind `git http-backend`. Starting it directly saves a process for each request.
static BACKEND: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Command::new("git").arg("--exec-path").output().unwrap().stdout;
    Path::new(str::from_utf8(&folder).unwrap().trim_end()).join("git-http-backend")
});

/// What a client sent.
#[derive(Clone)]
pub(crate) struct Request {
    pub(crate) method: String,
    pub(crate) target: String,
    headers: Vec<(String, String)>,
    body: Arc<[u8]>,
}

impl Request {
    /// Whether it is part of a listing or a fetch, rather than of a push.
    pub(crate) fn is_read(&self) -> bool {
        self.target.ends_with("git-upload-pack")
    }

    /// Whether it is a push that creates or moves the ref `name`.
    pub(crate) fn writes(&self, name: &str) -> bool {
        self.commands().contains(&(name, false))
    }

    /// Whether it is a push that deletes the ref `name`.
    pub(crate) fn deletes(&self, name: &str) -> bool {
        self.commands().contains(&(name, true))
    }

    pub(super) fn is_tunnel(&self) -> bool {
        self.method == "CONNECT"
    }

    /// The first header called `name`, in any case.
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        let mut headers = self.headers.iter();
        headers.find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }

    /// The body, as it was sent.
    pub(crate) fn body(&self) -> &[u8] {
        &self.body
    }

    /// The refs that a push changes, each with whether it is deleted.
    fn commands(&self) -> Vec<(&str, bool)> {
        let mut rest = if self.is_read() { &[] } else { self.body() };
        let packets = std::iter::from_fn(|| {
            let length = usize::from_str_radix(str::from_utf8(rest.get(..4)?).ok()?, 16).ok()?;
            let packet = str::from_utf8(rest.get(4..length)?).ok();
            rest = &rest[length..];
            packet
        });
        let commands = packets.filter_map(|packet| {
            let mut words = packet.split([' ', '\0', '\n']).skip(1);
            let is_deleted = words.next()?.bytes().all(|digit| digit == b'0');
            Some((words.next()?, is_deleted))
        });
        commands.collect()
    }

    pub(crate) fn read(from: &mut impl BufRead) -> io::Result<Self> {
        let first = line(from)?;
        let mut words = first.split(' ').map(str::to_owned);
        let (method, target) = words.next().zip(words.next()).ok_or(io::ErrorKind::InvalidData)?;
        let mut request = Self { method, target, headers: headers(from)?, body: Arc::default() };
        let mut body = Vec::new();
        if request.header("transfer-encoding") == Some("chunked") {
            loop {
                let size = u64::from_str_radix(&line(from)?, 16).map_err(io::Error::other)?;
                from.take(size).read_to_end(&mut body)?;
                line(from)?;
                if size == 0 {
                    break;
                }
            }
        } else if let Some(length) = request.header("content-length") {
            body.resize(length.parse().map_err(io::Error::other)?, 0);
            from.read_exact(&mut body)?;
        }
        request.body = body.into();
        Ok(request)
    }

    /// The request as the only one of a connection, `without` some headers.
    pub(crate) fn to_bytes(&self, without: &[&str]) -> Vec<u8> {
        let is_kept = |(name, _): &&(String, String)| !without.contains(&&*name.to_lowercase());
        let lines: Vec<_> = self
            .headers
            .iter()
            .filter(is_kept)
            .map(|(name, it)| format!("{name}: {it}\r\n"))
            .collect();
        let Self { method, target, body, .. } = self;
        let head =
            format!("{method} {target} HTTP/1.1\r\n{}Connection: close\r\n\r\n", lines.concat());
        [head.as_bytes(), body].concat()
    }

    pub(super) fn serve(&self, repository: &Path) -> io::Result<Answer> {
        let origin = format!("http://{}", self.header("host").unwrap_or_default());
        let target = self.target.strip_prefix(&origin).unwrap_or(&self.target);
        if let Some(rest) = target.strip_prefix("/moved.git").filter(|_| self.method == "GET") {
            let mut answer = Answer::status(301);
            answer.headers.push(("Location".into(), format!("{origin}{REPOSITORY}{rest}")));
            return Ok(answer);
        }
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let inside = path.strip_prefix(REPOSITORY).or_else(|| path.strip_prefix(ON_A_FORGE));
        let Some(path) = inside else { return Ok(Answer::status(404)) };
        let header = |name| self.header(name).unwrap_or_default();
        let mut backend = Command::new(&*BACKEND)
            .env_clear()
            .env("PATH", env::var_os("PATH").unwrap_or_default())
            .env("GIT_PROJECT_ROOT", repository)
            .env("CONTENT_LENGTH", self.body.len().to_string())
            .envs([
                ("GIT_CONFIG_NOSYSTEM", "1"),
                ("GIT_HTTP_EXPORT_ALL", "1"),
                ("REMOTE_USER", "test"),
                ("REQUEST_METHOD", &self.method),
                ("PATH_INFO", path),
                ("QUERY_STRING", query),
                ("CONTENT_TYPE", header("content-type")),
                ("HTTP_CONTENT_ENCODING", header("content-encoding")),
                ("GIT_PROTOCOL", header("git-protocol")),
            ])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        let (stdin, body) = (backend.stdin.take(), self.body.clone());
        thread::spawn(move || stdin.map(|mut stdin| stdin.write_all(&body)));
        let output = backend.wait_with_output()?.stdout;

        let mut body = output.as_slice();
        let mut headers = headers(&mut body)?;
        let status = headers.extract_if(.., |(name, _)| name == "Status").next();
        let status = status.map_or_else(|| "200 OK".into(), |(_, status)| status);
        Ok(Answer { status, headers, body: body.to_vec() })
    }
}

impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {:?}", self.method, self.target, self.commands())
    }
}

pub(super) struct Answer {
    status: String,
    headers: Vec<(String, String)>,
    body: Vec<u8>,
}

impl Answer {
    pub(super) fn status(code: u16) -> Self {
        let mut headers = vec![("Content-Type".into(), "text/plain".into())];
        if code == 401 {
            headers.push(("WWW-Authenticate".into(), "Basic realm=\"test\"".into()));
        }
        Self { status: format!("{code} Fault"), headers, body: "the server says no\n".into() }
    }

    pub(super) fn write(&self, to: &mut impl Write, keeps_alive: bool) -> io::Result<()> {
        let mut bytes = Vec::new();
        write!(bytes, "HTTP/1.1 {}\r\n", self.status)?;
        for (name, value) in &self.headers {
            write!(bytes, "{name}: {value}\r\n")?;
        }
        let connection = if keeps_alive { "keep-alive" } else { "close" };
        write!(bytes, "Connection: {connection}\r\nContent-Length: {}\r\n\r\n", self.body.len())?;
        bytes.extend(&self.body);
        to.write_all(&bytes)?;
        to.flush()
    }
}

fn line(from: &mut impl BufRead) -> io::Result<String> {
    let mut line = String::new();
    match from.read_line(&mut line)? {
        0 => Err(io::ErrorKind::UnexpectedEof.into()),
        _ => Ok(line.trim_end().to_owned()),
    }
}

/// Reads up to and including the empty line.
fn headers(from: &mut impl BufRead) -> io::Result<Vec<(String, String)>> {
    let mut headers = Vec::new();
    while let Some((name, value)) = line(from)?.split_once(':') {
        headers.push((name.to_owned(), value.trim().to_owned()));
    }
    Ok(headers)
}

//! A git server on loopback that takes as long as a distant one, and notes when each request came.

use std::io::{self, BufReader};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use crate::http::{REPOSITORY, Request};

const LATENCY: Duration = Duration::from_millis(100);

type Arrivals = Mutex<Vec<Instant>>;

/// It serves until the process ends.
pub(crate) struct Server {
    pub(crate) url: String,
    arrivals: Arc<Arrivals>,
}

impl Server {
    pub(crate) fn start(repository: PathBuf) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let url = format!("http://{}{REPOSITORY}", listener.local_addr()?);
        let arrivals = Arc::<Arrivals>::default();
        let server = Self { url, arrivals: Arc::clone(&arrivals) };
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (repository, arrivals) = (repository.clone(), Arc::clone(&arrivals));
                thread::spawn(move || answer(stream, &repository, &arrivals));
            }
        });
        Ok(server)
    }

    /// How many requests have come in the last `period`.
    pub(crate) fn requests_within(&self, period: Duration) -> u32 {
        let arrivals = self.arrivals.lock().unwrap_or_else(PoisonError::into_inner);
        arrivals.iter().map(|at| u32::from(at.elapsed() <= period)).sum()
    }
}

fn answer(stream: TcpStream, repository: &Path, arrivals: &Arrivals) -> io::Result<()> {
    let mut stream = BufReader::new(stream);
    let request = Request::read(&mut stream)?;
    arrivals.lock().unwrap_or_else(PoisonError::into_inner).push(Instant::now());
    thread::sleep(LATENCY);
    request.serve(repository)?.write(stream.get_mut(), false)
}

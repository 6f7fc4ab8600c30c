//! A whole release of one package whose build leaves many bytes.

use std::path::Path;
use std::time::Duration;
use std::{fmt, fs};

use serde_json::{Value, json};

use crate::Result;
use crate::farm::{Farm, peak_mib};

/// The files are made beforehand, so that the build itself takes no time.
pub(crate) const BUILD: &str = r#"mv "$HOME/dist" dist"#;

const MAX_MIB: u64 = 200;

pub(crate) fn settings() -> Value {
    json!({ "buildOutputs": ["dist"] })
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Content {
    /// It does not compress, as archives and images do not.
    Random,
    /// Words, which compress to about a third, as scripts and programs do.
    Text,
}

#[derive(Clone, Copy)]
pub(crate) struct Moved {
    took: Duration,
    floor: Duration,
    orchestrator_mib: u64,
    worker_mib: u64,
}

impl Moved {
    pub(crate) fn ratio(&self) -> f64 {
        self.took.div_duration_f64(self.floor)
    }

    pub(crate) fn fits_in_memory(&self) -> bool {
        self.orchestrator_mib.max(self.worker_mib) < MAX_MIB
    }
}

impl fmt::Display for Moved {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { took, orchestrator_mib, worker_mib, .. } = self;
        write!(f, "{took:.1?}, {:.1} x `tar | sha256sum`; ", self.ratio())?;
        write!(f, "orchestrator {orchestrator_mib} MiB, worker {worker_mib} MiB")
    }
}

/// Releases so many `bytes` in so many `files`.
pub(crate) fn release(
    farm: &Farm,
    (files, bytes): (usize, usize),
    content: Content,
) -> Result<Moved> {
    let (mut file, mut rng) = (vec![0; bytes.div_ceil(files)], fastrand::Rng::with_seed(1));
    let mut word = |_| (0..rng.usize(2..12)).map(|_| rng.alphabetic()).chain([' ']).collect();
    let words: Vec<String> = (0..2000).map(&mut word).collect();
    for at in 0..files {
        match content {
            Content::Random => rng.fill(&mut file),
            Content::Text => {
                let text = std::iter::repeat_with(|| words[rng.usize(..words.len())].bytes());
                file.iter_mut().zip(text.flatten()).for_each(|(place, byte)| *place = byte);
            }
        }
        fs::create_dir_all(farm.path(&format!("dist/{}", at / 100)))?;
        fs::write(farm.path(&format!("dist/{}/{at}", at / 100)), &file)?;
    }
    // Writing them back would otherwise fall into the time of the release.
    farm.sh("sync --file-system .")?;
    let floor = farm.sh("tar -cf - -C .. dist | sha256sum")?.1;
    let (builds, took) = farm.release()?;
    if builds.iter().all(|build| build["files"] != files) {
        return Err("the files did not come from the worker".into());
    }
    let worker_mib = peak_mib(Path::new(&format!("/proc/{}/status", farm.workers[0].id())))?;
    Ok(Moved { took, floor, orchestrator_mib: peak_mib(&farm.path("status"))?, worker_mib })
}

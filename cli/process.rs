//! This process: its environment, its secrets and its signals.

use std::path::{Path, PathBuf};
use std::pin::pin;

use dispat_adapters::config_files::DiskFiles;
use dispat_adapters::{Private, platform};
use dispat_core::base::{Environment, Interrupt, Mask};
use dispat_core::config::env_file::{self, EnvFiles};
use futures::future::{Either, select};

use crate::arguments::Global;
use crate::failure::{Failure, Result};
use crate::log;
use crate::registry::Registry;

/// Tells a step command which environment files the run that called it has read.
const ENV_PATHS_VARIABLE: &str = "DISPAT_INTERNAL_ENV_FILES";

/// This process, once the environment files have joined it.
#[derive(Debug, Clone)]
pub(crate) struct Process {
    pub(crate) environment: Environment,
    pub(crate) mask: Mask,
    /// Raised by a signal, from the start of [`Process::block_on`].
    pub(crate) interrupt: Interrupt,
    /// Where the command was given, or where `--root` says that it was.
    pub(crate) folder: PathBuf,
    /// Kept until the configuration has said how to log it.
    pub(crate) env_files: EnvFiles,
    /// The real paths of those files, and of the ones that any dispat above this process has read.
    pub(crate) env_paths: Vec<PathBuf>,
    pub(crate) registry: &'static Registry,
}

impl Process {
    /// Reads the environment files. No other thread may have started.
    pub(crate) fn start(global: &Global, mask: Mask, registry: Registry) -> Result<Self> {
        let current = std::env::current_dir().map_err(|error| {
            Failure::new("cannot read the current folder", error)
                .hint("it may have been deleted; change to a folder that exists")
                .on_stderr()
        })?;
        let (env_files, env_paths) = add_env_files(&current, &global.env_files, &mask)
            .map_err(|error| Failure::new("cannot read an environment file", error).on_stderr())?;
        let environment = platform::environment();
        log::choose_look(&environment);
        let folder = current.join(&global.root).components().collect();
        let interrupt = Interrupt::default();
        // It lasts as long as the process, and every copy of this shares it.
        let registry = Box::leak(Box::new(registry));
        Ok(Self { environment, mask, interrupt, folder, env_files, env_paths, registry })
    }

    /// What this process must not send to a mailbox.
    pub(crate) fn private(&self) -> Private {
        Private { mask: self.mask.clone(), env_files: self.env_paths.clone() }
    }

    /// Masks the values of the variables that the configuration says are secret.
    pub(crate) fn hide(&self, names: &[String]) {
        let values = names.iter().filter_map(|name| self.environment.get(name));
        values.for_each(|value| self.mask.hide(value));
    }

    /// Runs `work` on this thread. From now on a signal only raises the interrupt.
    pub(crate) fn block_on<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let runtime = platform::raise_on_signals(self.interrupt.clone())
            .and_then(|()| tokio::runtime::Builder::new_current_thread().enable_all().build())
            .map_err(|error| Failure::new("cannot start", error))?;
        let result = runtime.block_on(work);
        // What may be left on other threads is reading that an interrupt made pointless.
        runtime.shutdown_background();
        result
    }

    /// Runs `work`, or drops it at an interrupt. It is for work that changes nothing.
    pub(crate) async fn unless_interrupted<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        match select(self.interrupt.raised(), pin!(work)).await {
            Either::Left(_) => Err(Failure::new("interrupted", "a signal asked dispat to stop")
                .state("nothing was changed")),
            Either::Right((result, _)) => Ok(result),
        }
    }
}

fn add_env_files(
    current: &Path,
    named: &[PathBuf],
    mask: &Mask,
) -> Result<(EnvFiles, Vec<PathBuf>), Box<dyn std::error::Error>> {
    let read = env_file::read(&DiskFiles, current, named, &platform::environment())?;
    read.added.iter().for_each(|(name, value)| mask.learn(name, value));
    platform::set_variables(read.added.iter())?;
    let inherited = std::env::var(ENV_PATHS_VARIABLE).unwrap_or_default();
    let mut paths: Vec<PathBuf> = serde_json::from_str(&inherited).unwrap_or_default();
    paths.extend(read.files.iter().filter_map(|file| current.join(file).canonicalize().ok()));
    if !read.files.is_empty() {
        let texts: Vec<_> = paths.iter().map(|path| path.to_string_lossy()).collect();
        platform::set_variables([(ENV_PATHS_VARIABLE, serde_json::to_string(&texts)?)])?;
    }
    Ok((read, paths))
}

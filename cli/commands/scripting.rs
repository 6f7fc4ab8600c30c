//! `exec`, `if`, `for` and `trigger`: the commands that scripts are built from.
//!
//! They take no lock and no lease, so they can run inside a release and on a worker. Each reads only as
//! much of the configuration as its flags call for.

mod branch;
mod each;
mod exec;
mod terminal;
mod trigger;

use std::path::PathBuf;

use dispat_core::planning::selection::Level;
use tracing::info;

use crate::arguments::Global;
use crate::arguments::scripting::{Folder, Location, Scripting, SettingArgs};
use crate::failure::{Exit, Failure, Result};
use crate::log::{self, Stream};
use crate::process::Process;
use crate::session::Session;

pub(super) fn run(process: Process, global: &Global, command: &Scripting) -> Result<Exit> {
    match command {
        Scripting::Exec(args) => {
            let session = discover(process, global)?;
            session.process.block_on(exec::run(&session, args))
        }
        Scripting::If(args) => {
            let scope = Scope::open(process, global, args.changed, &args.setting)?;
            scope.process().block_on(branch::run(&scope, args))
        }
        Scripting::For(args) => {
            let scope = Scope::open(process, global, each::visits_workspace(args), &args.setting)?;
            scope.process().block_on(each::run(&scope, args))
        }
        Scripting::Trigger(args) => trigger::run(process.set_up(global)?, args),
    }
}

/// What there is to say about the packages stays out of an output that a script may capture.
fn discover(process: Process, global: &Global) -> Result<Session> {
    let setup = process.set_up(global)?;
    log::set_stream(Stream::Stderr);
    let session = setup.discover();
    log::set_stream(Stream::Stdout);
    session
}

/// A process, with its packages only if the command line has a use for them.
enum Scope {
    Bare(Process),
    Configured(Box<Session>),
}

impl Scope {
    fn open(
        process: Process,
        global: &Global,
        needs_packages: bool,
        setting: &SettingArgs,
    ) -> Result<Self> {
        if needs_packages || matches!(setting.folder, Some(Folder::Of(_))) {
            return Ok(Self::Configured(Box::new(discover(process, global)?)));
        }
        Ok(Self::Bare(process))
    }

    fn process(&self) -> &Process {
        match self {
            Self::Bare(process) => process,
            Self::Configured(session) => &session.process,
        }
    }

    fn session(&self) -> Option<&Session> {
        match self {
            Self::Bare(_) => None,
            Self::Configured(session) => Some(session),
        }
    }
}

/// The folder that `--in` names, which exists.
fn working_folder(
    process: &Process,
    session: Option<&Session>,
    setting: &SettingArgs,
) -> Result<PathBuf> {
    let folder = match &setting.folder {
        None => process.folder.clone(),
        Some(Folder::Path(path)) => process.folder.join(path).components().collect(),
        Some(Folder::Of(location)) => {
            let session = session.expect("a location has the configuration read");
            level(session, location)?.dir(&session.workspace).under(&session.workspace.root)
        }
    };
    if folder.is_dir() {
        return Ok(folder);
    }
    Err(Failure::new("invalid location", format_args!("{} is not a folder", folder.display())))
}

fn level(session: &Session, location: &Location) -> Result<Level> {
    let workspace = &session.workspace;
    let found = match location {
        Location::Package(name) => Level::package(workspace, name),
        Location::Space(name) => Level::space(workspace, name),
        Location::Root => Ok(Level::Root),
        Location::Cwd => Ok(Level::around(workspace, &session.folder()).unwrap_or_else(|| {
            info!("the current folder is in no package and no space, using the top level");
            Level::Root
        })),
    };
    found.map_err(|error| Failure::new("invalid location", error))
}

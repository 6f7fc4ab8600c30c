//! From files to a tree. They are surveyed first, so that a set which breaks a rule stores nothing.
//! Each is then read once, and hashed on its way to `git fast-import`, which writes one pack.

use std::fs::{self, Metadata};
use std::io::{self, BufRead, BufWriter, ErrorKind, Read, Write};
use std::path::Path;

use dispat_core::base::{Digest, ObjectId};
use dispat_core::model::outputs::{EntryKind, File, InvalidOutputs, Mode, check_path};
use dispat_core::model::workspace::Limits;
use dispat_core::ports::{Captured, Secrecy, ShellError, TransferError};

use super::job::{CHUNK_BYTES, CopyError, Job};
use super::listing::Budget;
use super::local_failure;
use super::parts::Importer;
use super::withholding::{check_not_added, refusal};
use crate::files::failed;
use crate::platform;
use crate::secrets::Search;

/// The largest set that is compressed. That is about a second's work; a gibibyte would take longer
/// to compress than to send.
const MAX_COMPRESSED_BYTES: u64 = 32 << 20;

/// The importer builds trees only for a commit on a branch. The branch is given up before the end.
const BRANCH: &str = "refs/dispat/capture";

pub(super) fn capture(
    job: &Job,
    dir: &Path,
    roots: &[String],
    limits: &Limits,
) -> Result<Captured, TransferError> {
    let (mut entries, mut allowance, mut lacks_root) = (Vec::new(), Budget(*limits), false);
    for root in roots {
        check_path(root)?;
        match find_root(dir, root)? {
            Some(found) => survey(job, dir, (root.clone(), found), &mut allowance, &mut entries)?,
            None => lacks_root = true,
        }
    }
    entries.sort_by(|a, b| a.path.cmp(&b.path));
    if entries.windows(2).any(|pair| pair[0].path == pair[1].path) {
        return Err(InvalidOutputs::DuplicatePath.into());
    }
    let env_files = job.store.private().env_files;
    if let Ok(real_dir) = dir.canonicalize()
        && let Some(file) = entries.iter().find(|it| env_files.contains(&real_dir.join(&it.path)))
    {
        return Err(refusal(&file.path, Secrecy::EnvFile).into());
    }
    let tree = if entries.is_empty() {
        job.store.objects().and_then(|objects| objects.write_tree(&[])).map_err(local_failure)?
    } else {
        import(job, dir, &mut entries)?
    };
    Ok(Captured { tree, entries, lacks_root })
}

fn refused(flaw: InvalidOutputs, path: &str) -> TransferError {
    TransferError::RefusedPath(flaw, path.into())
}

/// What is at `root`, which no link may lead to.
fn find_root(dir: &Path, root: &str) -> Result<Option<Metadata>, TransferError> {
    let (mut path, mut found) = (dir.to_owned(), None);
    for part in root.split('/') {
        if found.as_ref().is_some_and(Metadata::is_symlink) {
            return Err(refused(InvalidOutputs::LinkEscape, root));
        }
        path.push(part);
        found = match path.symlink_metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            Err(error) if error.kind() == ErrorKind::NotADirectory => return Ok(None),
            found => Some(found.map_err(failed("read", &path))?),
        };
    }
    Ok(found)
}

/// Adds what is at and below `root` to `entries`. The hash of a file is still to be filled in.
fn survey(
    job: &Job,
    dir: &Path,
    root: (String, Metadata),
    allowance: &mut Budget,
    entries: &mut Vec<File>,
) -> Result<(), TransferError> {
    let mut folders = Vec::new();
    let mut visit = |(path, found): (String, Metadata), folders: &mut Vec<String>| {
        job.proceed()?;
        if found.is_dir() {
            folders.push(path);
        } else {
            let file = describe(dir, path, &found)?;
            allowance.spend(&file.path, file.size)?;
            entries.push(file);
        }
        Ok::<_, TransferError>(())
    };
    visit(root, &mut folders)?;
    while let Some(folder) = folders.pop() {
        let place = dir.join(&folder);
        for entry in fs::read_dir(&place).map_err(failed("read", &place))? {
            let entry = entry.map_err(failed("read", &place))?;
            let name = entry.file_name();
            let path = format!("{folder}/{}", name.display());
            match name.to_str() {
                None => Err(InvalidOutputs::PathComponent),
                Some(".git") => Err(InvalidOutputs::Gitlink),
                Some(name) => check_path(name),
            }
            .map_err(|flaw| refused(flaw, &path))?;
            let found = entry.metadata().map_err(failed("read", &entry.path()))?;
            visit((path, found), &mut folders)?;
        }
    }
    Ok(())
}

fn describe(dir: &Path, path: String, found: &Metadata) -> Result<File, TransferError> {
    let (kind, mode, size, target) = if found.is_symlink() {
        let link = dir.join(&path);
        let target = fs::read_link(&link).map_err(failed("read", &link))?.into_os_string();
        let target =
            target.into_string().map_err(|_| refused(InvalidOutputs::PathComponent, &path))?;
        (EntryKind::Symlink, Mode::Plain, target.len() as u64, target)
    } else if found.is_file() {
        // As in git, the owner's right to run it is all that is kept. The rest is the umask's doing.
        let mode = if platform::mode(found) & 0o100 == 0 { Mode::Plain } else { Mode::Executable };
        (EntryKind::File, mode, found.len(), String::new())
    } else {
        return Err(refused(InvalidOutputs::EntryType, &path));
    };
    Ok(File { path, kind, mode, size, sha256: Digest::of(&target), target })
}

/// Stores `entries` and fills in their hashes. If one has had a secret added, no tree is given out.
fn import(job: &Job, dir: &Path, entries: &mut [File]) -> Result<ObjectId, ShellError> {
    let is_small = entries.iter().map(|file| file.size).sum::<u64>() <= MAX_COMPRESSED_BYTES;
    let git = job.store.git("fast-import").args(["--quiet", "--done", "--depth=0"]);
    let git = git.setting("pack.compression", if is_small { "1" } else { "0" });
    // A push copies what is packed as it is.
    let git = git.setting("fastimport.unpackLimit", "0").setting("core.ignoreCase", "false");
    let mut git = job.start(git, None)?;
    let stdin = git.stdin.take().ok_or_else(|| git.failure("it has no input"))?;
    let mut stream = BufWriter::with_capacity(CHUNK_BYTES, stdin);
    let begin = format!("commit {BRANCH}\ncommitter dispat <dispat@localhost> 0 +0000\ndata 0\n");
    stream.write_all(begin.as_bytes()).map_err(|error| git.failure(error))?;
    let (mask, mut suspects) = (job.store.private().mask, Vec::new());
    for file in entries {
        job.proceed()?;
        let path = dir.join(&file.path);
        let importer = Importer::start(&mut stream, git_mode(file), &file.path, file.size);
        let stream = importer.map_err(|error| git.failure(error))?;
        let mut searched = Searched { stream, search: Search::new(&mask) };
        file.sha256 = send(job, &path, file, &mut searched).map_err(|broke| match broke {
            CopyError::Reading(error) => failed("capture", &path)(error),
            CopyError::Writing(error) => git.failure(error),
        })?;
        let found = searched.search.finish();
        if !found.is_empty() {
            suspects.push((file.path.clone(), found));
        }
    }
    let mut answer = String::new();
    write!(stream, "ls \"\"\n\nreset {BRANCH}\n\ndone\n")
        .and_then(|()| stream.flush())
        .and_then(|()| git.stdout.read_line(&mut answer))
        .map_err(|error| git.failure(error))?;
    drop(stream);
    git.finish()?;
    suspects.iter().try_for_each(|(path, found)| check_not_added(job, dir, path, found))?;
    let tree = answer.split_ascii_whitespace().nth(2).and_then(|id| id.parse().ok());
    tree.ok_or_else(|| ShellError::Git("git fast-import named no tree".into()))
}

/// The stream to git, with a search for secrets in the content that passes.
struct Searched<'a, W> {
    stream: W,
    search: Search<'a>,
}

impl<W: Write> Write for Searched<'_, W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stream.write_all(bytes)?;
        self.search.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stream.flush()
    }
}

fn git_mode(file: &File) -> &'static str {
    match (file.kind, file.mode) {
        (EntryKind::Symlink, _) => "120000",
        (_, Mode::Executable) => "100755",
        _ => "100644",
    }
}

fn send(job: &Job, path: &Path, file: &File, stream: &mut impl Write) -> Result<Digest, CopyError> {
    if file.kind == EntryKind::Symlink {
        return job.copy(file.target.as_bytes(), stream, file.size);
    }
    let mut source = platform::open_regular(path).map_err(CopyError::Reading)?;
    let changed = || CopyError::Reading(io::Error::other("something is still writing to it"));
    match job.copy(&mut source, stream, file.size) {
        Err(CopyError::Reading(error)) if error.kind() == ErrorKind::UnexpectedEof => {
            Err(changed())
        }
        Ok(_) if source.read(&mut [0]).map_err(CopyError::Reading)? > 0 => Err(changed()),
        copied => copied,
    }
}

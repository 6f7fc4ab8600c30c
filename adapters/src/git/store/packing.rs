//! The store as [`Parcels`]. Outputs are kept in parts anyway. A state becomes a pack of git's.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, BufRead};

use async_trait::async_trait;
use dispat_core::base::ObjectId;
use dispat_core::ports::{RemoteError, ShellError};
use gix::objs::Kind;

use super::job::{self, Job};
use super::stream::{PartReader, PartWriter};
use super::{ObjectStore, layout, local_failure};
use crate::git::local::to_gix;
use crate::git::objects::unusable;
use crate::parcels::{Parcel, ParcelKind, Parcels};
use crate::threads::{locked, off_thread};

/// How many states in a row are sent as their difference from the same one. A worker then fetches few
/// parcels besides those of its own tasks, and none of them grows with the length of the run.
const STATES_PER_BASE: usize = 32;

/// For each state that follows another, the one that it is sent against and how far back that lies.
#[derive(Debug, Default)]
pub(super) struct Bases(BTreeMap<ObjectId, (ObjectId, usize)>);

impl Bases {
    pub(super) fn note(&mut self, state: ObjectId, previous: ObjectId) {
        let base = match self.0.get(&previous) {
            Some(&(base, distance)) if distance < STATES_PER_BASE => (base, distance + 1),
            _ => (previous, 1),
        };
        self.0.insert(state, base);
    }

    fn of(&self, state: ObjectId) -> Option<ObjectId> {
        self.0.get(&state).map(|&(base, _)| base)
    }
}

#[async_trait]
impl Parcels for ObjectStore {
    async fn write_part(&self, bytes: Vec<u8>) -> Result<ObjectId, RemoteError> {
        let store = self.clone();
        off_thread(move || store.keep_part(&bytes)).await.map_err(unusable)
    }

    async fn read_part(&self, digest: ObjectId) -> Result<Option<Vec<u8>>, RemoteError> {
        let store = self.clone();
        off_thread(move || store.part(digest)).await.map_err(unusable)
    }

    async fn has_part(&self, digest: ObjectId) -> bool {
        self.part_path(digest).is_file()
    }

    async fn holds(&self, digest: ObjectId) -> bool {
        self.has_outputs(digest) || self.has_state(digest)
    }

    async fn pack(&self, digest: ObjectId) -> Result<Parcel, RemoteError> {
        if let Some(outputs) = self.outputs(digest).map_err(unusable)? {
            return Ok(outputs);
        }
        if !self.has_state(digest) {
            return Err(unusable(format_args!("this node does not have {digest}")));
        }
        job::run(self, move |job| pack_state(job, digest)).await.map_err(unusable)
    }

    async fn unpack(&self, parcel: &Parcel) -> Result<(), RemoteError> {
        let parcel = parcel.clone();
        let unpack = move |job: &Job| match parcel.kind {
            ParcelKind::State => unpack_state(job, &parcel),
            ParcelKind::Outputs => unpack_outputs(&job.store, &parcel),
        };
        job::run(self, unpack).await.map_err(unusable)
    }
}

impl ObjectStore {
    fn has_state(&self, digest: ObjectId) -> bool {
        self.objects().and_then(|objects| objects.has(digest, Kind::Commit)) == Ok(true)
    }
}

fn not_whole(parcel: &Parcel) -> ShellError {
    local_failure(format_args!("the mailbox has something else than {}", parcel.digest))
}

fn unpack_outputs(store: &ObjectStore, parcel: &Parcel) -> Result<(), ShellError> {
    let has_parts = parcel.parts.iter().all(|&part| store.part_path(part).is_file());
    if !has_parts || !parcel.is_named_by_its_parts() {
        return Err(not_whole(parcel));
    }
    store.keep_outputs(parcel).map(drop)
}

fn pack_state(job: &Job, state: ObjectId) -> Result<Parcel, ShellError> {
    let base = locked(&job.store.0.bases).of(state);
    // At home, git can fetch what a partial clone lacks.
    let git = job.store.git_at_home("pack-objects");
    let git = git.args(["--quiet", "--revs", "--thin", "--delta-base-offset", "--stdout"]);
    let mut git = job.start(git, Some(range(state, base).as_bytes()))?;
    let mut stream = PartWriter::new(&job.store);
    let parts = io::copy(&mut git.stdout, &mut stream).and_then(|_| stream.finish());
    let parts = parts.map_err(|error| git.failure(error))?;
    git.finish()?;
    Ok(Parcel { digest: state, kind: ParcelKind::State, base, parts })
}

fn unpack_state(job: &Job, parcel: &Parcel) -> Result<(), ShellError> {
    let store = &job.store;
    take_format_of(store, parcel.digest)?;
    let mut git = job.start(store.git("index-pack").args(["--stdin", "--fix-thin"]), None)?;
    let mut stdin = git.stdin.take().ok_or_else(|| git.failure("it has no input"))?;
    let copied = io::copy(&mut PartReader::new(store, &parcel.parts), &mut stdin);
    drop(stdin);
    let mut answer = String::new();
    let answered = git.stdout.read_line(&mut answer);
    // Git has a copy now. If it has failed, they may be damaged.
    for &part in &parcel.parts {
        let _ = fs::remove_file(store.part_path(part));
    }
    copied.and(answered).map_err(|error| git.failure(error))?;
    git.finish()?;

    let walk = store.git("rev-list").args(["--quiet", "--objects", "--stdin"]);
    let walked = job.start(walk, Some(range(parcel.digest, parcel.base).as_bytes()))?.finish();
    if walked.is_err() {
        // A commit without all its files must not pass for a state that is held.
        if let Some(pack) = answer.split_ascii_whitespace().nth(1) {
            let _ = fs::remove_file(store.0.dir.join(format!("objects/pack/pack-{pack}.idx")));
        }
        return Err(not_whole(parcel));
    }
    Ok(())
}

/// The commits from `base` to `state`, as git reads them from its input.
fn range(state: ObjectId, base: Option<ObjectId>) -> String {
    base.map_or_else(|| format!("{state}\n"), |base| format!("{state}\n^{base}\n"))
}

/// A worker learns its hash function from the first state that it gets.
fn take_format_of(store: &ObjectStore, state: ObjectId) -> Result<(), ShellError> {
    let format = to_gix(&state).kind();
    match store.open().map(|repository| repository.object_hash()) {
        Ok(own) if own == format => Ok(()),
        Ok(_) if store.0.source.is_some() || layout::has_packs(&store.0.dir) => {
            store.suspect();
            Err(local_failure(
                "this worker has served a repository with another hash function; give SHA-1 and \
                 SHA-256 repositories workers of their own",
            ))
        }
        _ => store.empty_objects(format),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_state_is_sent_against_a_recent_one_that_many_share() {
        let state = |number: u8| ObjectId::from([number; 32]);
        let mut bases = Bases::default();
        (1..=70).for_each(|number| bases.note(state(number), state(number - 1)));
        let found = [0, 1, 32, 33, 64, 65].map(|number| bases.of(state(number)));
        assert_eq!(
            found,
            [None, Some(0), Some(0), Some(32), Some(32), Some(64)].map(|it| it.map(state))
        );
    }
}

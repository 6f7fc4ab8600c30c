//! The rules of [`RemoteRefs`].
//!
//! The checks write below `refs/tags/contract/` and `refs/dispat/contract/`, and leave refs there.
//! Give them a store made for the purpose, on which nothing fails.

#[cfg(test)]
mod tests;

use futures::future::{join_all, try_join_all};

use super::{Checked, LANDED, STALE, Violation, ensure, rule, same, sole_winner};
use crate::base::RefName;
use crate::ports::{Entry, MAX_DOCUMENT_BYTES, RemoteRefs, Swap, WriteOutcome};

/// A store may keep tags in another form than other refs, so every rule is checked on both.
const SPACES: [&str; 2] = ["refs/tags/contract/", "refs/dispat/contract/"];

/// Checks two clients of one store, one call at a time. The clients should share nothing else, as
/// if they were on two machines.
pub async fn check(writer: &dyn RemoteRefs, rival: &dyn RemoteRefs) -> Result<(), Violation> {
    for space in SPACES {
        let on = Clients { writer, rival, space };
        rule("a revision names one document and needs no store", on.staging()).await?;
        rule("a document reads back as it was written", on.round_trips()).await?;
        rule("a creation needs an absent ref", on.creation()).await?;
        rule("an update needs the expected revision", on.update()).await?;
        rule("a deletion needs the expected revision", on.deletion()).await?;
        rule("a repeated write has landed", on.repetition()).await?;
        rule("each swap of a call has its own outcome", on.batch()).await?;
        rule("a name is matched whole, and a prefix as text", on.names()).await?;
        rule("an oversized document is refused", on.oversized()).await?;
    }
    Ok(())
}

/// Lets all `clients` of one store create, then update, then delete one ref at the same time, and
/// checks that each race has one winner. It may be run again and again on the same store.
pub async fn race(clients: &[&dyn RemoteRefs]) -> Result<(), Violation> {
    rule("of rival writes exactly one lands", races(clients)).await
}

async fn races(clients: &[&dyn RemoteRefs]) -> Checked {
    for space in SPACES {
        let name = RefName::new(format!("{space}race"));
        let mut expected = None;
        for step in [Some("created"), Some("updated"), None] {
            let offers = clients.iter().enumerate().map(async |(at, client)| {
                let new = match step {
                    Some(step) => Some(client.stage(&name, &format!("{step} by {at}")).await?),
                    None => None,
                };
                Checked::Ok(Swap { name: name.clone(), expected, new })
            });
            let swaps = try_join_all(offers).await?;
            let writes = clients.iter().zip(&swaps).map(|(client, one)| swap(*client, one.clone()));
            let outcomes = join_all(writes).await.into_iter().collect::<Checked<Vec<_>>>()?;
            let won = &swaps[sole_winner(&outcomes)?].new;
            same("a read after the race", &clients[0].read(&name).await?, won)?;
            expected = won.as_ref().map(|entry| entry.revision);
        }
    }
    Ok(())
}

async fn swap(client: &dyn RemoteRefs, swap: Swap) -> Checked<WriteOutcome> {
    let mut outcomes = client.swap(&[swap]).await;
    same("counting the outcomes of one swap", &outcomes.len(), &1)?;
    Ok(outcomes.remove(0))
}

fn replace(name: &RefName, old: &Entry, new: &Entry) -> Swap {
    Swap { name: name.clone(), expected: Some(old.revision), new: Some(new.clone()) }
}

#[derive(Clone, Copy)]
struct Clients<'a> {
    writer: &'a dyn RemoteRefs,
    rival: &'a dyn RemoteRefs,
    space: &'static str,
}

impl Clients<'_> {
    fn name(self, rest: &str) -> RefName {
        RefName::new(format!("{}{rest}", self.space))
    }

    async fn create(self, name: &RefName, document: &str) -> Checked<Entry> {
        let entry = self.writer.stage(name, document).await?;
        let outcome = swap(self.writer, Swap::create(name.clone(), entry.clone())).await?;
        same("creating an absent ref", &outcome, &LANDED)?;
        Ok(entry)
    }

    async fn holds(self, name: &RefName, entry: Option<&Entry>) -> Checked {
        same(&format!("reading {name}"), &self.rival.read(name).await?.as_ref(), &entry)
    }

    async fn staging(self) -> Checked {
        let name = self.name("staged");
        let entry = self.writer.stage(&name, "one\n").await?;
        same("staging", &&*entry.document, &"one\n")?;
        same("staging on another client", &self.rival.stage(&name, "one\n").await?, &entry)?;
        for other in ["two\n", "one", "one\n\n", " one\n"] {
            let revision = self.writer.stage(&name, other).await?.revision;
            ensure(revision != entry.revision, format!("{other:?} has another's revision"))?;
        }
        self.holds(&name, None).await
    }

    async fn round_trips(self) -> Checked {
        let awkward = "\n\n# caf\u{e9} \r\n\0$(id)\n-----BEGIN PGP SIGNATURE-----\n\nno line end ";
        let largest = "x".repeat(MAX_DOCUMENT_BYTES);
        for (name, document) in [("empty", ""), ("awkward", awkward), ("largest", &largest)] {
            let name = self.name(name);
            let entry = self.create(&name, document).await?;
            same("staging", &&*entry.document, &document)?;
            self.holds(&name, Some(&entry)).await?;
        }
        Ok(())
    }

    async fn creation(self) -> Checked {
        let name = self.name("created");
        let first = self.create(&name, "first").await?;
        let second = Swap::create(name.clone(), self.rival.stage(&name, "second").await?);
        same("a second creation", &swap(self.rival, second).await?, &STALE)?;
        self.holds(&name, Some(&first)).await
    }

    async fn update(self) -> Checked {
        let name = self.name("updated");
        let first = self.writer.stage(&name, "first").await?;
        let second = self.rival.stage(&name, "second").await?;
        let third = self.writer.stage(&name, "third").await?;
        let late = replace(&name, &first, &third);
        same("updating an absent ref", &swap(self.writer, late.clone()).await?, &STALE)?;
        self.create(&name, "first").await?;
        // The rival has never read the ref: knowing the revision is enough.
        same("an update", &swap(self.rival, replace(&name, &first, &second)).await?, &LANDED)?;
        same("updating a replaced revision", &swap(self.writer, late).await?, &STALE)?;
        self.holds(&name, Some(&second)).await
    }

    async fn deletion(self) -> Checked {
        let name = self.name("deleted");
        let entry = self.create(&name, "first").await?;
        let delete = |expected| swap(self.rival, Swap { name: name.clone(), expected, new: None });
        let other = self.rival.stage(&name, "second").await?;
        same("deleting another revision", &delete(Some(other.revision)).await?, &STALE)?;
        same("deleting without a revision", &delete(None).await?, &STALE)?;
        self.holds(&name, Some(&entry)).await?;
        same("a deletion", &delete(Some(entry.revision)).await?, &LANDED)?;
        self.holds(&name, None).await?;
        same("deleting an absent ref", &delete(Some(entry.revision)).await?, &STALE)?;
        self.create(&name, "again").await.map(drop)
    }

    async fn repetition(self) -> Checked {
        let name = self.name("repeated");
        let first = self.create(&name, "first").await?;
        self.create(&name, "first").await?;
        let second = self.writer.stage(&name, "second").await?;
        for what in ["an update", "the same update again"] {
            same(what, &swap(self.writer, replace(&name, &first, &second)).await?, &LANDED)?;
        }
        self.holds(&name, Some(&second)).await
    }

    async fn batch(self) -> Checked {
        same("a call without swaps", &self.writer.swap(&[]).await, &Vec::new())?;
        let [taken, free, doomed] = ["batch/z", "batch/m", "batch/a"].map(|name| self.name(name));
        let (kept, old) = (self.create(&taken, "kept").await?, self.create(&doomed, "old").await?);
        let new = self.rival.stage(&free, "new").await?;
        let swaps = [
            Swap::create(taken.clone(), self.rival.stage(&taken, "late").await?),
            Swap::create(free.clone(), new.clone()),
            Swap::delete(doomed.clone(), old.revision),
            Swap::create(free.clone(), self.rival.stage(&free, "late").await?),
        ];
        same("the call", &self.rival.swap(&swaps).await, &vec![STALE, LANDED, LANDED, STALE])?;
        self.holds(&taken, Some(&kept)).await?;
        self.holds(&free, Some(&new)).await?;
        self.holds(&doomed, None).await
    }

    async fn names(self) -> Checked {
        let mut all = Vec::new();
        for name in ["names/@acme/ui@1.0.0+7", "names/ab", "names/ac/d", "names/b", "names/\u{e9}"]
        {
            let name = self.name(name);
            let revision = self.create(&name, name.as_str()).await?.revision;
            all.push((name, revision));
        }
        for absent in ["names/a", "names/ac", "ab"] {
            self.holds(&self.name(absent), None).await?;
        }
        for (prefixes, expected) in [
            (&["names/"][..], &all[..]),
            (&["names/b", "names/a", "names/ab"], &all[1..4]),
            (&["names/z", "names/*", "ab"], &[]),
            (&[], &[]),
        ] {
            let prefixes: Vec<_> = prefixes.iter().map(|prefix| self.name(prefix)).collect();
            let prefixes: Vec<_> = prefixes.iter().map(RefName::as_str).collect();
            let listed = self.rival.list(&prefixes).await?;
            let listed: Vec<_> = listed.into_iter().map(|one| (one.name, one.revision)).collect();
            same(&format!("listing {prefixes:?}"), &&listed[..], &expected)?;
            let read = self.rival.read_all(&prefixes).await?;
            let is_whole = read.iter().all(|(name, entry)| *entry.document == *name.as_str());
            ensure(is_whole, format!("reading all of {prefixes:?} gave other documents"))?;
            let read: Vec<_> = read.into_iter().map(|(name, it)| (name, it.revision)).collect();
            same(&format!("reading all of {prefixes:?}"), &&read[..], &expected)?;
        }
        Ok(())
    }

    async fn oversized(self) -> Checked {
        let name = self.name("oversized");
        if let Ok(entry) = self.writer.stage(&name, &"x".repeat(MAX_DOCUMENT_BYTES + 1)).await {
            let outcome = swap(self.writer, Swap::create(name.clone(), entry)).await?;
            ensure(outcome != LANDED, "it landed")?;
        }
        self.holds(&name, None).await
    }
}

//! States on their way through a mailbox that knows nothing of git.

use dispat_adapters::parcels::{Parcel, Parcels};
use dispat_core::base::ObjectId;
use dispat_core::ports::{Lineage, RemoteError, SlotContent, WorkerStateDir};

use super::{Pool, commit, isolated, project};

/// Carries `parcel` to the worker, and gives the bytes of its parts.
async fn carry(pool: &Pool, parcel: &Parcel) -> Result<usize, RemoteError> {
    let mut bytes = 0;
    for &part in &parcel.parts {
        let content = pool.store.read_part(part).await?.unwrap();
        bytes += content.len();
        assert_eq!(pool.worker.store().write_part(content).await?, part);
    }
    pool.worker.store().unpack(parcel).await.map(|()| bytes)
}

async fn tracked_in(pool: &Pool, state: ObjectId) -> String {
    let content = SlotContent { states: vec![("".into(), state)], ..SlotContent::default() };
    std::fs::read_to_string(pool.worker.check_out(&content).await.unwrap().join("tracked")).unwrap()
}

#[test]
fn a_later_state_costs_only_its_difference_under_either_hash_function() {
    isolated(async {
        for format in ["--object-format=sha1", "--object-format=sha256"] {
            let (repo, mut noise) = (project(&[format]), vec![0; 3 << 20]);
            fastrand::Rng::with_seed(1).fill(&mut noise);
            repo.write("large", noise);
            let (history, pool) = (Some(commit(&repo)), Pool::beside(&repo));
            let mut states = vec![pool.capture(Lineage { previous: None, history }).await];
            for text in ["two\n", "three\n"] {
                repo.write("tracked", text);
                states.push(
                    pool.capture(Lineage { previous: states.last().copied(), history }).await,
                );
            }
            let first = pool.store.pack(states[0]).await.unwrap();
            let third = pool.store.pack(states[2]).await.unwrap();
            assert_eq!((first.base, first.parts.len(), third.base), (None, 2, Some(states[0])));
            carry(&pool, &first).await.unwrap();
            assert!(carry(&pool, &third).await.unwrap() < 2000);
            assert_eq!(tracked_in(&pool, states[2]).await, "three\n");
        }
    });
}

#[test]
fn a_state_without_all_its_files_is_not_held_and_can_still_arrive() {
    isolated(async {
        let repo = project(&[]);
        let pool = Pool::beside(&repo);
        let first = pool.capture(Lineage::default()).await;
        repo.write("new/file", "new");
        let second = pool.capture(Lineage { previous: Some(first), history: None }).await;
        let [whole, difference] = [pool.store.pack(first).await, pool.store.pack(second).await];
        let (whole, difference) = (whole.unwrap(), difference.unwrap());
        assert!(carry(&pool, &Parcel { base: None, ..difference.clone() }).await.is_err());
        assert!(carry(&pool, &Parcel { digest: second, ..whole.clone() }).await.is_err());
        assert!(!pool.worker.store().holds(second).await);
        carry(&pool, &whole).await.unwrap();
        carry(&pool, &difference).await.unwrap();
        assert_eq!(tracked_in(&pool, second).await, "one\n");
    });
}

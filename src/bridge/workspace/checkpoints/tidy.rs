//! Keeps the stores within their bounds, and takes out what only a forgotten thread had.

use std::collections::HashSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use threadkeeper_journal::StreamId;

use super::{Git, Result, own_config_only, said, stores};

/// Begins the name of a thread's first checkpoint of a directory.
pub(super) const FIRST: &str = "first-";
/// Far more than the turns that can be undone need.
const KEPT_PER_THREAD: usize = 400;
/// Of one store. Beyond this the older half of its checkpoints go, whoever's they are.
const MAX_KIB: u64 = 8 << 20;
/// With more loose objects or packs than this, the store is packed.
const MAX_LOOSE: u64 = 5000;
const MAX_PACKS: u64 = 50;
/// Present from when a checkpoint is dropped until its objects are gone.
const HAS_GARBAGE: &str = "has-garbage";

pub async fn tidy(data_dir: &Path, is_forgotten: impl Fn(StreamId) -> bool) -> Result<()> {
    let mut result = Ok(());
    for store in entries(&stores(data_dir)) {
        result = result.and(tidy_store(&store, &is_forgotten, MAX_KIB).await);
    }
    result
}

async fn tidy_store(store: &Path, is_forgotten: &impl Fn(StreamId) -> bool, max_kib: u64) -> Result<()> {
    let git = own_config_only(Git::outside_sandbox(store)?, store).locking(&store.join("tidying")).await?;
    let drop_ref = |path: &PathBuf| {
        File::create(store.join(HAS_GARBAGE)).and_then(|_| fs::remove_file(path)).map_err(said)
    };
    let mut all = Vec::new();
    for thread in entries(&store.join("refs/threads")) {
        let mut refs = entries(&thread);
        if thread.file_name().and_then(|name| name.to_str()?.parse().ok()).is_some_and(is_forgotten) {
            refs.iter().try_for_each(drop_ref).and_then(|()| fs::remove_dir(thread).map_err(said))?;
            continue;
        }
        refs.sort_by_cached_key(|path| {
            (
                path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(FIRST.as_bytes())),
                age(path),
            )
        });
        refs.drain(..refs.len().saturating_sub(KEPT_PER_THREAD)).try_for_each(|path| drop_ref(&path))?;
        all.extend(refs);
    }
    all.sort_by_cached_key(|path| age(path));
    loop {
        let counts = git.text(&["count-objects", "--verbose"]).await?;
        let count =
            |name| counts.lines().find_map(|line| line.strip_prefix(name)?.parse().ok()).unwrap_or(0_u64);
        if count("size: ") + count("size-pack: ") > max_kib && !all.is_empty() {
            all.drain(..all.len().div_ceil(2)).try_for_each(|path| drop_ref(&path))?;
            collect_garbage(&git, store).await?;
        } else if store.join(HAS_GARBAGE).exists()
            || count("count: ") > MAX_LOOSE
            || count("packs: ") > MAX_PACKS
        {
            return collect_garbage(&git, store).await;
        } else {
            return Ok(());
        }
    }
}

/// Packing takes long, and is safe beside checkpoints. Pruning is not, and is quick.
async fn collect_garbage(git: &Git, store: &Path) -> Result<()> {
    git.text(&["repack", "-A", "-d", "-n", "-q", "--no-write-bitmap-index"]).await?;
    let lock = File::create(store.join("in-use")).map_err(said)?;
    let _alone =
        tokio::task::spawn_blocking(|| lock.lock().map(|()| lock)).await.map_err(said)?.map_err(said)?;
    let refs = entries(&store.join("refs/threads")).into_iter().flat_map(|thread| entries(&thread));
    let kept: HashSet<_> =
        refs.filter_map(|path| Some(fs::read_to_string(path).ok()?.trim().to_owned())).collect();
    // An index that names a pruned object would pass it on to the next checkpoint.
    for file in entries(&store.join("indexes")) {
        if !fs::read_to_string(file.with_extension("tree")).is_ok_and(|tree| kept.contains(&tree)) {
            fs::remove_file(file).map_err(said)?;
        }
    }
    git.text(&["prune", "--expire=now"]).await?;
    let _ = fs::remove_file(store.join(HAS_GARBAGE));
    Ok(())
}

fn entries(dir: &Path) -> Vec<PathBuf> {
    fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

/// The oldest sorts first.
fn age(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|file| file.modified()).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn the_oldest_checkpoints_go_when_there_are_too_many_or_they_take_too_much() {
        let store = tempfile::tempdir().unwrap();
        let git = |script: &str| {
            let output =
                std::process::Command::new("sh").args(["-c", script]).current_dir(&store).output().unwrap();
            String::from_utf8(output.stdout).unwrap()
        };
        git("git init -q --bare .");
        let [large, small] = ["head -c 200000 /dev/urandom", "echo"]
            .map(|content| git(&format!("{content} | git hash-object -w --stdin")));
        let refs = store.path().join("refs/threads/7");
        fs::create_dir_all(&refs).unwrap();
        for number in 100..=500 {
            let path = refs.join(number.to_string());
            fs::write(&path, if number == 101 { &large } else { &small }).unwrap();
            let at = SystemTime::UNIX_EPOCH + std::time::Duration::from_secs(number);
            File::open(path).unwrap().set_modified(at).unwrap();
        }
        for (max_kib, oldest) in [(MAX_KIB, "101"), (100, "301")] {
            tidy_store(store.path(), &|_| false, max_kib).await.unwrap();
            assert_eq!(entries(&refs).into_iter().min(), Some(refs.join(oldest)));
        }
    }
}

//! The first start on a journal that was restored from a backup.

use std::path::Path;

use threadkeeper_actors::keeper::ThreadDir;
use threadkeeper_journal::{Error, Journal, RESTORED, Timestamp};

use crate::config::Config;

/// The note that marks a copy: 1 until it is first opened, and then 0.
pub const MARK: &str = "backup";
/// The note of each of several hosts that holds when it last ended its keepers for a restore.
const SWEPT: &str = "swept";

/// When the journal was last restored: now, if it is still marked. Each host ends its keepers once for that.
pub async fn restored(journal: &Journal, config: &Config) -> Result<Option<Timestamp>, Error> {
    let now = Timestamp::now();
    if journal.read(|reader| reader.note(MARK)).await? == Some(1) {
        end_keepers(&config.data_dir).await;
        journal.set_note(RESTORED.into(), now.0).await?;
        journal.set_note(MARK.into(), 0).await?;
    }
    let Some(restored) = journal.read(|reader| reader.note(RESTORED)).await? else { return Ok(None) };
    if config.host.is_one_of_several() {
        let swept = config.host.note(SWEPT);
        let name = swept.clone();
        if journal.read(move |reader| reader.note(&name)).await? < Some(restored) {
            end_keepers(&config.data_dir).await;
            journal.set_note(swept, restored.max(Timestamp::now().0)).await?;
        }
    }
    Ok(Some(Timestamp(restored)))
}

pub async fn end_keepers(data_dir: &Path) {
    for stream in ThreadDir::inhabited(data_dir) {
        let home = ThreadDir::of(data_dir, stream);
        home.sweep().await;
        // Its log may tell of turns that this journal has never heard of.
        home.clear();
    }
}

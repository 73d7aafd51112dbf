//! `send_file`. The file is copied into the journal's store, so what arrives is what was there at the
//! call, however long Discord keeps the outbox waiting.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use rustix::fs::{Mode, OFlags};
use threadkeeper_actors::sandbox::{Access, Policy};
use threadkeeper_actors::session::{Request, Session};
use threadkeeper_journal::{Media, StreamId};

use crate::bridge::Inbox;
use crate::config::Config;

/// Only a boosted server takes more.
const LARGEST_UPLOAD: u64 = 10 << 20;

pub async fn post(
    inbox: &Inbox,
    thread: StreamId,
    session: &Session,
    path: &str,
    caption: Option<String>,
) -> Result<Request, String> {
    // The thread may have moved to another directory while the agent was still at work in this one.
    let settings = session.agent().map_or(&session.conversations.current().settings, |agent| &agent.settings);
    let (config, files, dir, wanted) =
        (inbox.config(), inbox.files().clone(), settings.dir.clone(), path.to_owned());
    let launch = inbox.launch(thread, session.project(), settings);
    let storing = tokio::task::spawn_blocking(move || {
        let wanted = Path::new(&wanted);
        let policy = launch.and_then(|launch| launch.preview_policy());
        let policy = policy.map_err(|cause| io::Error::other(config.renderer().cause(&cause)))?;
        let content = read(&dir, wanted, &config, policy)?;
        files.put(&wanted.file_name().unwrap_or_default().to_string_lossy(), Media::Other {}, &content)
    });
    let stored = storing.await.map_err(io::Error::other).flatten();
    let file = stored.map_err(|error| format!("{path} was not sent: {error}"))?;
    Ok(Request::Say(inbox.config().project(session.project()).renderer().file(file, caption.as_deref())))
}

fn read(dir: &Path, path: &Path, config: &Config, policy: Option<Policy>) -> io::Result<Vec<u8>> {
    let refuse = |why: String| Err(io::Error::other(why));
    let (dir, data_dir) = (dir.canonicalize()?, config.data_dir.canonicalize()?);
    let path = dir.join(path).canonicalize()?;
    let Ok(inside) = path.strip_prefix(&dir) else {
        return refuse(format!("it is outside the working directory, {}", dir.display()));
    };
    // A working directory such as the home directory can hold our own files, and with them other threads.
    if path.starts_with(&data_dir) && data_dir.starts_with(&dir) {
        return refuse("it is one of Threadkeeper's own files".into());
    } else if policy.is_some_and(|policy| policy.access(&path) == Access::Hidden) {
        return refuse("the sandbox hides it".into());
    }
    let file = open_without_links(&dir, inside)?;
    if !file.metadata()?.is_file() {
        return refuse("it is not a regular file. To send a directory, make an archive of it".into());
    }
    let (mut content, limit) = (Vec::new(), config.attachment_bytes.min(LARGEST_UPLOAD));
    if file.take(limit.saturating_add(1)).read_to_end(&mut content)? as u64 > limit {
        return refuse(format!(
            "it is larger than {} MiB, the most that Discord and `limits.attachment_mib` allow",
            limit >> 20
        ));
    } else if config.holds_secret(&String::from_utf8_lossy(&content)) {
        return refuse("it holds the bot's token or the journal's password".into());
    }
    Ok(content)
}

/// `inside` had no links when it was checked, so one that has appeared since is an error. A pipe does not block.
fn open_without_links(dir: &Path, inside: &Path) -> io::Result<File> {
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    let step = |parent: File, name| Ok(rustix::fs::openat(parent, name, flags, Mode::empty())?.into());
    inside.iter().try_fold(File::open(dir)?, step)
}

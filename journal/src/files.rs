//! Attachments, kept beside the journal under the hash of their content.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::{Attachment, Event, Media, Outgoing, Upload};

#[derive(Clone, Debug)]
pub struct Files {
    dir: PathBuf,
    /// Where one thread's agent finds its own files. The store holds every thread's, and is hidden from it.
    lent_to: Option<PathBuf>,
}

impl Files {
    pub fn new(data_dir: &Path) -> Self {
        Self { dir: data_dir.join("files"), lent_to: None }
    }

    pub fn lending_to(&self, dir: PathBuf) -> Self {
        Self { lent_to: Some(dir), ..self.clone() }
    }

    /// Returns once the file is synced, so that an event may refer to it.
    pub fn put(&self, name: &str, media: Media, content: &[u8]) -> io::Result<Attachment> {
        Ok(Attachment { name: name.to_owned(), hash: self.keep(content)?, size: content.len() as u64, media })
    }

    /// Returns the content's hash.
    pub(crate) fn keep(&self, content: &[u8]) -> io::Result<String> {
        let hash = sha256(content);
        private_dir(&self.dir)?;
        let mut file = tempfile::NamedTempFile::new_in(&self.dir)?;
        file.write_all(content)?;
        file.as_file().sync_all()?;
        file.persist(self.named(&hash))?;
        File::open(&self.dir)?.sync_all()?;
        Ok(hash)
    }

    pub(crate) fn holds(&self, hash: &str) -> bool {
        self.named(hash).exists()
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// The path to give an agent. It has an extension, by which file readers tell an image or a PDF.
    pub fn lend(&self, attachment: &Attachment) -> PathBuf {
        let extension = match &attachment.media {
            Media::Image { mime } => mime.split_once('/'),
            _ => attachment.name.rsplit_once('.'),
        };
        let is_plain =
            |it: &&str| (1..=10).contains(&it.len()) && it.chars().all(|c| c.is_ascii_alphanumeric());
        let file = self.path(attachment);
        let (Some(dir), Some(name)) = (&self.lent_to, file.file_name()) else { return file };
        let extension = extension.map(|(_, extension)| extension).filter(is_plain).unwrap_or_default();
        let lent = dir.join(name).with_extension(extension.to_ascii_lowercase());
        if !lent.exists() {
            // If this fails, the agent finds the file missing, and says so.
            let _ = private_dir(dir)
                .and_then(|()| fs::hard_link(&file, &lent).or_else(|_| fs::copy(&file, &lent).map(drop)));
        }
        lent
    }

    /// Removes the links that the first release made for agents, where their files are gone.
    pub fn remove_broken_links(&self) -> io::Result<()> {
        let entries = fs::read_dir(&self.dir)?.flatten().map(|entry| entry.path());
        entries.filter(|path| path.is_symlink() && !path.exists()).try_for_each(fs::remove_file)
    }

    pub fn read(&self, attachment: &Attachment) -> io::Result<Vec<u8>> {
        fs::read(self.path(attachment))
    }

    pub fn path(&self, attachment: &Attachment) -> PathBuf {
        self.named(&attachment.hash)
    }

    fn named(&self, hash: &str) -> PathBuf {
        // An imported journal can hold any string here.
        self.dir.join(hash.replace(|c: char| !c.is_ascii_hexdigit(), "_"))
    }
}

impl Event {
    /// The stored files that it refers to.
    pub fn attachments(&self) -> impl Iterator<Item = &Attachment> {
        let (received, sent): (&[_], &[_]) = match self {
            Self::MessageAdmitted { entry } => (&entry.input.attachments, &[]),
            Self::ReplyQueued {
                item: Outgoing::Message { body, .. } | Outgoing::Edit { body, .. }, ..
            } => (&[], &body.files),
            _ => (&[], &[]),
        };
        received.iter().chain(sent.iter().filter_map(|upload| match upload {
            Upload::Stored { file } => Some(file),
            Upload::Text { .. } => None,
        }))
    }
}

/// Creates `dir` if need be, and closes it to other users.
pub fn private_dir(dir: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(dir)?;
    fs::set_permissions(dir, Permissions::from_mode(0o700))
}

/// In hexadecimal, as a file is named.
pub fn sha256(content: impl AsRef<[u8]>) -> String {
    Sha256::digest(content).iter().map(|byte| format!("{byte:02x}")).collect()
}

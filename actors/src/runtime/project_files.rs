//! Tells a project's own files from the rest. That takes the disk, so the core is told and cannot look.

use std::path::{Component, Path};

use threadkeeper_journal::Action;

use crate::sandbox::real_path;

/// What git, or an agent at its next start, takes orders from.
const SETTINGS: [&str; 10] = [
    ".git",
    ".agents",
    ".claude",
    ".claude.json",
    ".codex",
    ".mcp.json",
    ".opencode",
    ".pi",
    "opencode.json",
    "opencode.jsonc",
];

/// Replaces the files of `action` by where they really are, and marks it if one is not the project's own.
pub(super) fn locate(action: &mut Action, dir: &Path) {
    let dir = real_path(dir);
    // In a home directory, every hidden file is some program's settings.
    let is_home = std::env::home_dir().is_some_and(|home| real_path(&home).starts_with(&dir));
    let is_ordinary = |part: Component<'_>| {
        let Component::Normal(name) = part else { return false };
        let name = name.to_string_lossy().to_lowercase();
        !(SETTINGS.contains(&name.as_str()) || (is_home && name.starts_with('.')))
    };
    for file in &mut action.files {
        // An agent may take these for a home directory or an address.
        let is_shorthand =
            ["~", "@", "file:"].iter().any(|prefix| file.to_string_lossy().starts_with(prefix));
        let real = real_path(&dir.join(&*file));
        // What is still a link leads to a file that is yet to be made, anywhere.
        let is_dangling = real.ancestors().any(Path::is_symlink);
        let is_inside = real.strip_prefix(&dir).is_ok_and(|inside| inside.components().all(is_ordinary));
        action.sensitive |= is_shorthand || is_dangling || !is_inside;
        if !is_shorthand {
            let target = real.read_link().ok().zip(real.parent()).map(|(target, parent)| parent.join(target));
            *file = real_path(&target.unwrap_or(real)).to_string_lossy().into_owned().into();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn only_ordinary_files_inside_the_directory_are_the_projects_own() {
        let root = tempfile::tempdir().unwrap();
        let (root, dir) = (real_path(root.path()), real_path(root.path()).join("shop"));
        std::fs::create_dir_all(dir.join("src")).unwrap();
        symlink(&root, dir.join("up")).unwrap();
        symlink(root.join("unmade"), dir.join("dangling")).unwrap();
        let located = |file: &str| {
            let mut action = Action { files: vec!["src/fine.rs".into(), file.into()], ..Action::default() };
            locate(&mut action, &dir);
            action
        };
        for own in ["README.md", "new/deep/file", ".gitignore", "src/../b", "up/shop/c"] {
            assert!(!located(own).sensitive, "{own}");
        }
        for other in [
            "../outside",
            "/etc/passwd",
            "~/x",
            "up/x",
            "new/../../x",
            "dangling",
            ".git/hooks/pre-commit",
            "vendor/lib/.GIT/config",
            ".claude/settings.local.json",
            ".mcp.json",
        ] {
            assert!(located(other).sensitive, "{other}");
        }
        assert_eq!(located("up/x").files, [dir.join("src/fine.rs"), root.join("x")]);
        assert_eq!(located("dangling").files[1], root.join("unmade"));
    }
}

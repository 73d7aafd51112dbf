//! The built-in lists. A relative path starts at the user's home.

/// The user's keys and credentials, and the sockets by which a program can have something run outside.
pub const SECRETS: &[&str] = &[
    ".ssh",
    ".gnupg",
    ".password-store",
    ".local/share/keyrings",
    ".pki",
    ".netrc",
    ".git-credentials",
    ".config/git/credentials",
    ".cache/git/credential",
    ".config/gh",
    ".config/glab-cli",
    ".aws",
    ".azure",
    ".config/gcloud",
    ".config/doctl",
    ".config/rclone",
    ".config/sops",
    ".config/op",
    ".oci",
    ".fly",
    ".kube",
    ".docker",
    ".terraform.d",
    ".vault-token",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".gem/credentials",
    ".npmrc",
    ".pypirc",
    ".pgpass",
    ".my.cnf",
    ".postgresql",
    ".bash_history",
    ".zsh_history",
    ".local/share/fish",
    ".mozilla",
    ".config/google-chrome",
    ".config/chromium",
    ".config/discord",
    ".cc-connect",
    ".config/threadkeeper",
    ".local/state/threadkeeper",
    // Each agent's login and conversations. An agent's footprint gives it back its own.
    ".codex",
    ".claude",
    ".claude.json",
    ".pi",
    ".local/share/opencode",
    ".gemini",
    "/run/user",
    "/run/dbus",
    "/run/systemd/private",
    "/run/screen",
    "/run/docker.sock",
    "/run/containerd",
    "/run/podman",
    "/run/libvirt",
    "/run/snapd.socket",
    "/run/secrets",
    "/run/credentials",
];

/// What in those is no secret, and is needed: to push through an SSH agent, or as instructions for any agent.
pub const NO_SECRETS: &[&str] =
    &[".ssh/config", ".ssh/known_hosts", ".ssh/allowed_signers", ".claude/CLAUDE.md", ".claude/skills"];

/// Where other programs keep their temporary files and their sockets.
pub const SHARED_TEMP_DIRS: [&str; 2] = ["/tmp", "/var/tmp"];

/// Build caches: the variable that moves a tool's directory, its usual place, and what in it is cache.
/// The rest of such a directory holds programs and settings, which the user runs outside the sandbox.
pub const CACHES: &[(&str, &str, &[&str])] = &[
    ("XDG_CACHE_HOME", ".cache", &[""]),
    ("npm_config_cache", ".npm", &[""]),
    (
        "CARGO_HOME",
        ".cargo",
        &["registry", "git", ".package-cache", ".package-cache-mutate", ".global-cache"],
    ),
    ("PNPM_HOME", ".local/share/pnpm", &["store"]),
    ("BUN_INSTALL", ".bun", &["install/cache"]),
    ("YARN_GLOBAL_FOLDER", ".yarn/berry", &[""]),
    ("GOPATH", "go", &["pkg"]),
    ("GRADLE_USER_HOME", ".gradle", &["caches", "daemon", "native", "wrapper", ".tmp"]),
    ("MAVEN_USER_HOME", ".m2", &["repository", "wrapper"]),
    ("NUGET_PACKAGES", ".nuget/packages", &[""]),
    ("CCACHE_DIR", ".ccache", &[""]),
];

/// Caches that a tool makes on its first run, which it cannot do in a home that is read-only.
pub const MADE_ON_DEMAND: &[&str] = &[".cache", ".npm", ".cargo/registry", ".cargo/git"];

/// The credentials that an agent does not inherit from the bridge. Its `env` can pass any of them on.
pub const CREDENTIAL_VARIABLES: &[&str] = &[
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AZURE_CLIENT_SECRET",
    "CARGO_REGISTRY_TOKEN",
    "CLOUDFLARE_API_TOKEN",
    "DIGITALOCEAN_ACCESS_TOKEN",
    "GH_TOKEN",
    "GITHUB_TOKEN",
    "GITLAB_TOKEN",
    "NPM_TOKEN",
    "VAULT_TOKEN",
];

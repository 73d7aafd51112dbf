//! Pushes a branch, and opens a pull request for it.
//!
//! Both can need the user's credentials, which the sandbox hides. What runs outside it for that reason runs in an
//! empty directory, and takes nothing from the repository but its objects and its remote's address.

use std::path::Path;

use serde_json::Value;
use threadkeeper_actors::Setup;
use threadkeeper_journal::{JobOutcome, Site, Span};

use super::commit::current_branch;
use super::git::Git;
use super::{Result, Workspace, said};

const PROTOCOLS: &str = "https:http:ssh:git";

/// A repository on a code forge.
#[derive(Debug, PartialEq)]
pub struct Forge {
    host: String,
    path: String,
}

impl Workspace<'_> {
    pub async fn publish(
        self,
        site: &Site,
        title: &str,
        spans: Option<&[Span]>,
        agreed: &[String],
    ) -> Result<JobOutcome> {
        let asking = self.git(&site.dir, &[])?;
        let branch = current_branch(&asking).await?;
        let remote = asking
            .text(&["config", &format!("branch.{branch}.remote")])
            .await
            .ok()
            .filter(|name| name != ".");
        let remote = remote.unwrap_or("origin".into());
        let address = asking
            .text(&["config", &format!("remote.{remote}.url")])
            .await
            .map_err(|_| format!("the repository has no remote `{remote}`"))?;
        let default =
            asking.text(&["symbolic-ref", "--short", &format!("refs/remotes/{remote}/HEAD")]).await.ok();
        let default = default.and_then(|name| Some(name.strip_prefix(&format!("{remote}/"))?.to_owned()));
        let base = self.base_of(&asking, &branch).await.filter(|base| *base != branch).or(default.clone());
        if [default.as_deref(), self.project.worktrees.base.as_deref(), Some("main"), Some("master")]
            .contains(&Some(&branch))
        {
            return Err(format!(
                "this is {branch} itself, and a pull request needs a branch of its own; ask the agent to make one"
            ));
        }
        if asking.uses_any(&["lfs".into()]).await? {
            return Err("Git LFS uploads from a hook, and we run none; ask the agent to push".into());
        }
        let is_known_there = asking
            .holds(&["show-ref", "--quiet", "--verify", &format!("refs/remotes/{remote}/{branch}")])
            .await?;
        if is_known_there && !self.owns(&site.dir) && !agreed.contains(&branch) {
            return Ok(JobOutcome::NotOurs { files: Vec::new(), branch: Some(branch) });
        }
        if let question @ JobOutcome::NotOurs { .. } = self.commit(site, title, spans, agreed).await? {
            return Ok(question);
        }
        let destination = asking.text(&["remote", "get-url", "--push", "--", &remote]).await?;
        let git = self.push(site, &destination, &branch).await?;

        let Some(forge) = Forge::at(&address) else {
            return Ok(JobOutcome::Published { branch, url: None, is_open: false, error: None });
        };
        let opened = match which::which(forge.tool()) {
            Ok(_) => Some(forge.open_request(&self.as_user(&git), (&branch, base.as_deref()), title).await),
            Err(_) => None,
        };
        Ok(match opened {
            Some(Ok(url)) => JobOutcome::Published { branch, url: Some(url), is_open: true, error: None },
            failed => JobOutcome::Published {
                url: Some(forge.compare_link(&branch, base.as_deref())),
                branch,
                is_open: false,
                error: failed.and_then(Result::err),
            },
        })
    }

    /// Never by force. Returns the git that has the thread's lock.
    async fn push(self, site: &Site, destination: &str, branch: &str) -> Result<Git> {
        let local = site.tree.join(destination.trim_start_matches("file://"));
        let is_local = local.join("HEAD").is_file() && local.join("objects").is_dir();
        let git =
            self.locked_git(&site.dir, &Vec::from_iter(is_local.then_some(&*local))).await?.at(&site.tree);
        let refspec = format!("{}:refs/heads/{branch}", git.text(&["rev-parse", "HEAD"]).await?);
        let push =
            ["push", "--quiet", "--no-follow-tags", "--recurse-submodules=no", "--", destination, &refspec];
        // In the sandbox first, where the repository's own settings count, and an SSH agent is enough.
        match git.clone().with("GIT_ALLOW_PROTOCOL", format!("{PROTOCOLS}:file")).text(&push).await {
            Ok(_) => return Ok(git),
            Err(error) if is_local => return Err(error),
            Err(_) => {}
        }
        let objects = git.text(&["rev-parse", "--path-format=absolute", "--git-path", "objects"]).await?;
        let empty = tempfile::tempdir().map_err(said)?;
        let user = self.as_user(&git).at(empty.path()).with("GIT_ALLOW_PROTOCOL", PROTOCOLS);
        user.text(&["init", "--quiet", "--bare", "--template="]).await?;
        user.with("GIT_DIR", empty.path())
            .with("GIT_ALTERNATE_OBJECT_DIRECTORIES", objects)
            .text(&push)
            .await
            .map(|_| git)
    }

    /// Outside the sandbox and outside any repository, with the user's variables.
    fn as_user(self, git: &Git) -> Git {
        let hidden = self.config.secret_variables();
        let is_forges =
            |name: &str| ["GH_", "GITHUB_", "GITLAB_"].iter().any(|prefix| name.starts_with(prefix));
        let variables = std::env::vars_os().filter(|(name, _)| {
            name.to_str().is_some_and(|name| is_forges(name) || !hidden.iter().any(|it| it == name))
        });
        variables.fold(git.unconfined().at(Path::new("/")), |git, (name, value)| git.with(name, value))
    }
}

impl Forge {
    pub fn at(address: &str) -> Option<Self> {
        let url = match address.split_once(':').filter(|_| !address.contains("://")) {
            Some((host, path)) => url::Url::parse(&format!("ssh://{host}/{path}")),
            None => url::Url::parse(address),
        };
        let url = url.ok()?;
        let port = url.port().filter(|_| url.scheme().starts_with("http")).map(|port| format!(":{port}"));
        let path = url.path().trim_matches('/').trim_end_matches(".git").to_owned();
        Some(Self { host: url.host_str()?.to_owned() + &port.unwrap_or_default(), path })
    }

    fn tool(&self) -> &'static str {
        if self.host.contains("gitlab") { "glab" } else { "gh" }
    }

    pub fn compare_link(&self, branch: &str, base: Option<&str>) -> String {
        let encoded = |name: &str| {
            url::form_urlencoded::byte_serialize(name.as_bytes()).collect::<String>().replace("%2F", "/")
        };
        let (Self { host, path }, branch, base) = (self, encoded(branch), base.map(encoded));
        let page = match (self.tool(), base) {
            ("glab", None) => format!("-/merge_requests/new?merge_request%5Bsource_branch%5D={branch}"),
            ("glab", Some(base)) => format!(
                "-/merge_requests/new?merge_request%5Bsource_branch%5D={branch}&merge_request%5Btarget_branch%5D={base}"
            ),
            (_, None) => format!("compare/{branch}?expand=1"),
            (_, Some(base)) => format!("compare/{base}...{branch}?expand=1"),
        };
        format!("https://{host}/{path}/{page}")
    }

    /// The address of the branch's pull request. It looks for one first, since a crash may have hidden that we opened it.
    async fn open_request(
        &self,
        user: &Git,
        (branch, base): (&str, Option<&str>),
        title: &str,
    ) -> Result<String> {
        let run = async |words: &str, options: &[(&str, Option<&str>)]| {
            let options = options.iter().filter_map(|(name, value)| Some(format!("--{name}={}", (*value)?)));
            let options: Vec<_> =
                options.chain([format!("--repo=https://{}/{}", self.host, self.path)]).collect();
            let args = Vec::from_iter(words.split(' ').chain(options.iter().map(String::as_str)));
            user.run(self.tool(), &args, &[])
                .await?
                .success()
                .map(|output| String::from_utf8_lossy(&output).into_owned())
        };
        let [list, create, head, target, text, link] = match self.tool() {
            "glab" => [
                "mr list --output=json",
                "mr create --yes",
                "source-branch",
                "target-branch",
                "description",
                "web_url",
            ],
            _ => ["pr list --state=open --json=url", "pr create", "head", "base", "body", "url"],
        };
        let open: Vec<Value> =
            serde_json::from_str(&run(list, &[(head, Some(branch))]).await?).map_err(said)?;
        if let Some(url) = open.first().and_then(|request| request[link].as_str()) {
            return Ok(url.to_owned());
        }
        // It tells nothing of the thread, since a pull request may have many more readers.
        let said =
            run(create, &[(head, Some(branch)), (target, base), ("title", Some(title)), (text, Some(title))])
                .await?;
        said.split_whitespace().rfind(|word| word.starts_with("http")).map(str::to_owned).ok_or(said.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::Forge;

    #[test]
    fn every_spelling_of_an_address_leads_to_the_same_page_and_gives_no_password_away() {
        for address in [
            "git@github.com:acme/shop.git",
            "ssh://git@github.com:22/acme/shop",
            "https://me:secret@github.com/acme/shop.git/",
        ] {
            let link = Forge::at(address).unwrap().compare_link("fix/a#b", Some("main"));
            assert_eq!(link, "https://github.com/acme/shop/compare/main...fix/a%23b?expand=1");
        }
        assert_eq!(Forge::at("/srv/git/shop.git"), None);
    }
}

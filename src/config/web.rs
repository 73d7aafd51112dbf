//! Where the web console listens, and by which address people reach it.

use std::net::SocketAddr;

use url::Url;

use super::file;

#[derive(Clone, PartialEq)]
pub struct Web {
    pub listen: SocketAddr,
    /// Nothing but an origin.
    pub public_url: Option<Url>,
}

impl Web {
    /// `None` if the console is off.
    pub(super) fn resolve(file::Web { listen, public_url }: file::Web) -> Result<Option<Self>, String> {
        let public_url = public_url.map(|url| origin(&url.0)).transpose()?;
        match (listen.map(|listen| listen.0), public_url) {
            (None, None) => Ok(None),
            (None, Some(_)) => {
                Err("`web.public_url` is set, but not where to listen\nhelp: add `listen = 8765`".into())
            }
            (Some(listen), None) if !listen.ip().is_loopback() => Err(format!(
                "`web.listen` is {listen}, which other machines can reach\n\
                 help: set `web.public_url` to the address that people will open, or listen on a bare port"
            )),
            (Some(listen), public_url) => Ok(Some(Self { listen, public_url })),
        }
    }
}

fn origin(text: &str) -> Result<Url, String> {
    let is_origin = |url: &Url| {
        matches!(url.scheme(), "http" | "https")
            && url.as_str() == format!("{}/", url.origin().ascii_serialization())
    };
    let url = Url::parse(text.trim()).ok().filter(is_origin);
    url.ok_or(r#"`web.public_url` must be an address with no path, such as "https://box.example""#.into())
}

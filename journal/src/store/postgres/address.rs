//! A `postgres://` URL. No error and no description of it holds its password.

use std::fmt;
use std::net::IpAddr;

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::Error;

#[derive(Clone)]
pub(crate) struct Address {
    pub(super) config: Config,
    pub(super) tls: MakeRustlsConnect,
}

impl Address {
    /// Traffic that leaves the machine is encrypted, and the server's certificate and name are checked,
    /// unless the URL says `sslmode=disable`.
    pub fn parse(url: &str) -> Result<Self, Error> {
        let bad = |problem: &str| Error::BadUrl(problem.to_owned());
        let url = url.trim();
        if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
            return Err(bad("it must start with postgres://"));
        }
        let (base, query) = url.split_once('?').unwrap_or((url, ""));
        // The parser would take a part of such a password for the server's name, which errors show.
        if base.matches('@').count() > 1 || query.contains('@') {
            return Err(bad("in a name or a password, write @ as %40 and ? as %3F"));
        }
        if base.rsplit('@').next().is_some_and(|rest| rest.to_lowercase().contains("password=")) {
            return Err(bad("its options must follow a ?"));
        }

        let (mut mode, mut roots, mut others) = (None, None, Vec::new());
        for option in query.split('&').filter(|option| !option.is_empty()) {
            match option.split_once('=') {
                Some(("sslmode", value)) => mode = Some(value),
                Some(("sslrootcert", path)) => roots = Some(path),
                _ => others.push(option),
            }
        }
        let mut config: Config = format!("{base}?{}", others.join("&"))
            .parse()
            .map_err(|_| bad("its port or one of its options is not valid"))?;
        if config.get_hosts().is_empty() {
            return Err(bad("it names no server"));
        }
        // With a `hostaddr`, the host is only a name for the certificate.
        let stays_here =
            config.get_hosts().iter().all(is_local) && config.get_hostaddrs().iter().all(IpAddr::is_loopback);
        let mode = match (mode, roots) {
            (None | Some("verify-full"), Some("system")) => "verify-full",
            (Some(_), Some("system")) => {
                return Err(bad("with sslrootcert=system, its sslmode must be verify-full"));
            }
            (mode, _) => mode.unwrap_or("prefer"),
        };
        config.ssl_mode(match mode {
            "disable" => SslMode::Disable,
            "allow" | "prefer" if stays_here => SslMode::Disable,
            "allow" | "prefer" | "require" | "verify-ca" | "verify-full" => SslMode::Require,
            _ => return Err(bad("its sslmode must be verify-full or disable")),
        });
        if config.get_application_name().is_none() {
            config.application_name("threadkeeper");
        }
        let tls = roots.map_or_else(|| Ok(MakeRustlsConnect::with_webpki_roots()), trusting);
        Ok(Self {
            config,
            tls: tls.map_err(|error| bad(&format!("its sslrootcert cannot be used: {error}")))?,
        })
    }

    pub fn password(&self) -> Option<String> {
        self.config.get_password().map(|password| String::from_utf8_lossy(password).into_owned())
    }
}

fn is_local(host: &Host) -> bool {
    match host {
        Host::Unix(_) => true,
        Host::Tcp(name) => name == "localhost" || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback()),
    }
}

#[allow(deprecated, reason = "it picks ring, which the connection to Discord uses too")]
fn trusting(path: &str) -> Result<MakeRustlsConnect, Box<dyn std::error::Error>> {
    let mut roots = RootCertStore::empty();
    if path == "system" {
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    } else {
        for certificate in CertificateDer::pem_file_iter(path)? {
            roots.add(certificate?)?;
        }
    }
    if roots.is_empty() {
        return Err("it holds no certificate".into());
    }
    Ok(MakeRustlsConnect::new(ClientConfig::builder().with_root_certificates(roots).with_no_client_auth()))
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let database = self.config.get_dbname().or(self.config.get_user()).unwrap_or_default();
        write!(f, "the PostgreSQL database `{database}` at ")?;
        match (&self.config.get_hosts()[0], self.config.get_ports().first().unwrap_or(&5432)) {
            (Host::Tcp(name), port) => write!(f, "{name}:{port}"),
            (Host::Unix(dir), _) => dir.display().fmt(f),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_local_server_or_the_urls_own_word_goes_without_tls() {
        for (url, mode) in [
            ("postgres://me@db.example/tk", SslMode::Require),
            ("postgres://me@db.example/tk?sslmode=prefer", SslMode::Require),
            ("postgres://me@db.example/tk?sslmode=disable", SslMode::Disable),
            ("postgresql://me@127.0.0.1/tk", SslMode::Disable),
            ("postgres://me@localhost/tk?connect_timeout=3&sslmode=verify-full", SslMode::Require),
            ("postgres://me@localhost/tk?hostaddr=192.0.2.1", SslMode::Require),
            ("postgres://me@localhost/tk?hostaddr=127.0.0.1", SslMode::Disable),
            ("postgres://me@localhost/tk?sslrootcert=system", SslMode::Require),
            ("postgres:///tk?host=/run/postgresql", SslMode::Disable),
        ] {
            assert_eq!(Address::parse(url).unwrap().config.get_ssl_mode(), mode, "{url}");
        }
    }

    #[test]
    fn no_way_of_writing_a_password_gets_it_shown() {
        for url in [
            "postgres://me:sesame@db/tk",
            "postgres://me:open@sesame@db/tk",
            "postgres://me:open?sesame=1@db/tk",
            "postgres://me:open/sesame@db/tk",
            "postgres://me:sesame/tk",
            "postgres://db/tk?password=open@sesame",
            "postgres://db/tk?password=open&sesame=1",
            "postgres://me:sesame@db/tk?sslrootcert=/nowhere",
            "postgres://me@db/tk&password=sesame",
            "postgres://db/tk password=sesame",
            "mysql://me:sesame@db/tk",
        ] {
            let shown = Address::parse(url).map_or_else(|error| error.to_string(), |it| it.to_string());
            assert!(!shown.contains("sesame"), "{shown}");
        }
    }
}

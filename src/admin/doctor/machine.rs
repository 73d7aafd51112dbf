//! The files, the disk, the service and the bridge on this machine.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, ensure};
use indicatif::HumanBytes;
use threadkeeper_actors::sandbox::Enforcer;
use threadkeeper_journal::Error;

use super::Report;
use crate::admin::Status;
use crate::admin::service::{self, Definition, REINSTALL};
use crate::admin::status::Gateway;
use crate::config::{Config, Source};

const LEAST_FREE_BYTES: u64 = 200 << 20;

pub(super) fn describe_config(config: &Config) -> String {
    let file = config.source.file();
    if file.exists() {
        file.display().to_string()
    } else {
        "no file, so the defaults; `threadkeeper init` writes one".into()
    }
}

pub(super) fn files(config: &Config, report: &mut Report) {
    let file = config.source.file();
    if config.discord.has_token_in_file()
        && file.metadata().is_ok_and(|it| it.permissions().mode() & 0o044 != 0)
    {
        report.warn(
            "config",
            &format!("it holds the token, and others can read it\nhelp: chmod 600 {}", file.display()),
        );
    }
    for project in &config.projects {
        let (name, dir) = (&project.name, project.work_dir.display());
        match project.work_dir.is_dir() {
            true => report.pass("project", &format!("{name}, in {dir}")),
            false => report.fail(
                "project",
                &format!("{name} has no directory {dir}\nhelp: create it, or correct `work_dir`"),
            ),
        }
    }
    let data_dir = &config.data_dir;
    report.step("disk", free_space(data_dir), |free| {
        format!("{} free for {}", HumanBytes(*free), data_dir.display())
    });
    let threads = match config.journal().map(|journal| {
        let reader = journal.reader()?;
        reader.check_heads().and_then(|()| reader.heads())
    }) {
        Ok(Err(Error::Missing(_))) => return,
        heads => heads.and_then(|heads| Ok(heads?.len())),
    };
    report.step("journal", threads, |threads| format!("readable; threads: {threads}"));
}

pub(super) fn sandbox(config: &Config, report: &mut Report) {
    for project in &config.projects {
        let (name, sandbox) = (&project.name, &project.sandbox);
        match (sandbox.enforcer(), sandbox.describe()) {
            (_, Err(error)) => report.fail("sandbox", &format!("{name}: {error}")),
            (Ok(None), _) => report.warn("sandbox", &format!("{name}: off, so its agents have all your rights\nhelp: take `enabled = false` out of [sandbox]")),
            (Ok(Some(Enforcer::Landlock)), _) => report.pass("sandbox", &format!("{name}: Landlock; with bubblewrap installed, git's hooks and config would be guarded too")),
            (_, Ok(enforcer)) => report.pass("sandbox", &format!("{name}: {enforcer}")),
        }
    }
}

fn free_space(data_dir: &Path) -> anyhow::Result<u64> {
    let nearest = data_dir.ancestors().find(|dir| dir.exists()).unwrap_or(data_dir);
    let probe = tempfile::tempfile_in(nearest).map_err(|error| {
        anyhow::anyhow!(
            "cannot write in {}: {error}\nhelp: correct its permissions, or choose another `data_dir`",
            nearest.display()
        )
    })?;
    let disk = rustix::fs::fstatvfs(probe).context("cannot learn the free space")?;
    let free = disk.f_bavail.saturating_mul(disk.f_frsize);
    ensure!(
        free >= LEAST_FREE_BYTES,
        "only {} is free in {}\nhelp: make room, or choose another `data_dir`; on a full disk no message is accepted",
        HumanBytes(free),
        nearest.display()
    );
    Ok(free)
}

pub(super) async fn bridge(config: &Config, report: &mut Report) {
    match Status::ask(config).await {
        Ok(None) => report.pass("bridge", "not running"),
        Ok(Some(Status { version, .. })) if version != env!("CARGO_PKG_VERSION") => {
            report
                .warn("bridge", &format!("it runs another version, {version}\nhelp: `threadkeeper restart`"));
        }
        Ok(Some(Status { gateway: gateway @ (Gateway::LoggingIn | Gateway::Connecting), .. })) => {
            report.warn(
                "bridge",
                &format!("its gateway is {}\nhelp: if that lasts, its log says why", gateway.describe()),
            );
        }
        Ok(Some(Status { pid, .. })) => report.pass("bridge", &format!("running as process {pid}")),
        Err(error) => report.fail("bridge", &format!("{error:#}")),
    }
}

/// The service, if one is installed for this config.
pub(super) fn service(source: &Source, report: &mut Report) -> Option<Definition> {
    let manager = service::manager();
    let installed =
        manager.installed().map_err(|error| report.fail("service", &format!("{error:#}"))).ok()?;
    let Some(service) = installed.filter(|service| Path::new(&service.config) == source.file()) else {
        report.pass("service", "none for this config, so the checks use this shell's environment");
        return None;
    };
    if !Path::new(&service.binary).is_file() {
        report.fail("service", &format!("its binary, {}, is gone\nhelp: {REINSTALL}", service.binary));
    } else if !manager.is_running() {
        report.fail(
            "service",
            &format!("it is not running\nhelp: see why with `{}`, then {REINSTALL}", manager.log_command()),
        );
    } else {
        report.pass("service", "running; the checks below use its environment");
    }
    manager.caveat().inspect(|caveat| report.warn("service", caveat));
    Some(service)
}

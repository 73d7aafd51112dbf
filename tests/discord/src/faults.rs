//! What can go wrong with REST.

use std::time::{Duration, Instant};

use crate::Discord;
use crate::http::Call;

const REQUESTS_A_SECOND: u32 = 50;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Effect {
    Status(u16),
    Code(u16, u32),
    GlobalLimit(Duration),
    ProxyPage(u16),
    RateLimit(Duration),
    Hang,
    Lose,
    Hold,
}

/// Strikes every request until it is cleared, unless narrowed. The earliest fault that applies wins.
#[derive(Clone, Debug)]
#[must_use = "pass it to `Discord::inject`"]
pub struct Fault {
    effect: Effect,
    method: Option<String>,
    path: String,
    body: String,
    needs_files: bool,
    skip: usize,
    times: usize,
    hits: usize,
    cleared: bool,
}

impl Fault {
    fn new(effect: Effect) -> Self {
        let (path, body) = Default::default();
        Self {
            effect,
            method: None,
            path,
            body,
            needs_files: false,
            skip: 0,
            times: usize::MAX,
            hits: 0,
            cleared: false,
        }
    }

    /// Answers with this status and performs nothing.
    pub fn status(status: u16) -> Self {
        Self::new(Effect::Status(status))
    }

    /// The same with one of Discord's error codes.
    pub fn code(status: u16, code: u32) -> Self {
        Self::new(Effect::Code(status, code))
    }

    /// Answers with a 429 that is about all requests.
    pub fn global_limit(retry_after: Duration) -> Self {
        Self::new(Effect::GlobalLimit(retry_after))
    }

    /// The same with a page of HTML, as a proxy in front of Discord does.
    pub fn proxy_page(status: u16) -> Self {
        Self::new(Effect::ProxyPage(status))
    }

    /// Answers 429 and performs nothing.
    pub fn rate_limit(retry_after: Duration) -> Self {
        Self::new(Effect::RateLimit(retry_after))
    }

    /// Neither performs nor answers. Clearing the fault drops the connection.
    pub fn hang() -> Self {
        Self::new(Effect::Hang)
    }

    /// Performs the request, then drops the connection.
    pub fn lose_response() -> Self {
        Self::new(Effect::Lose)
    }

    /// Performs the request, and answers only once the fault is cleared.
    pub fn hold_response() -> Self {
        Self::new(Effect::Hold)
    }

    /// Matches only this method, on paths that contain `path`.
    pub fn on(self, method: &str, path: &str) -> Self {
        Self { method: Some(method.to_owned()), path: path.to_owned(), ..self }
    }

    /// Matches only requests whose JSON contains `text`.
    pub fn containing(self, text: &str) -> Self {
        Self { body: text.to_owned(), ..self }
    }

    /// Matches only uploads.
    pub fn with_files(self) -> Self {
        Self { needs_files: true, ..self }
    }

    /// Lets the first `skip` matching requests through.
    pub fn skip(self, skip: usize) -> Self {
        Self { skip, ..self }
    }

    pub fn times(self, times: usize) -> Self {
        Self { times, ..self }
    }

    fn strikes(&mut self, call: &Call) -> bool {
        let matches = !self.cleared
            && self.hits < self.times
            && self.method.as_ref().is_none_or(|method| *method == call.method)
            && !(self.needs_files && call.files.is_empty())
            && call.path.contains(&self.path)
            && (self.body.is_empty() || call.body.to_string().contains(&self.body));
        let strikes = matches && self.skip == 0;
        self.skip = self.skip.saturating_sub(usize::from(matches));
        self.hits += usize::from(strikes);
        strikes
    }
}

/// A fault in force. Dropping this leaves it in force.
pub struct Injected {
    discord: Discord,
    index: usize,
}

impl Injected {
    pub fn hits(&self) -> usize {
        self.discord.shared.read().network.faults[self.index].hits
    }

    /// Returns once a request was struck, and performed if this fault performs it.
    pub fn wait_hit(&self) {
        self.discord.wait_for("a request to meet the fault", |_| (self.hits() > 0).then_some(()));
    }

    /// Ends the fault and releases the requests that it holds.
    pub fn clear(&self) {
        self.discord.shared.change(|world| world.network.faults[self.index].cleared = true);
    }
}

#[derive(Default)]
pub(crate) struct Network {
    faults: Vec<Fault>,
    pub latency: Duration,
    pub expects_excess: bool,
    unlimited: bool,
    /// When the current second ends, and how many requests it has seen.
    window: Option<(Instant, u32)>,
}

impl Network {
    pub fn strike(&mut self, call: &Call) -> Option<(usize, Effect)> {
        let index = self.faults.iter_mut().position(|fault| fault.strikes(call))?;
        Some((index, self.faults[index].effect))
    }

    pub fn is_active(&self, fault: usize) -> bool {
        !self.faults[fault].cleared
    }

    /// Counts a request, and says how long to wait if it is over the global limit.
    pub fn throttle(&mut self) -> Option<Duration> {
        let now = Instant::now();
        self.window.take_if(|(end, _)| *end <= now);
        let (end, count) = self.window.get_or_insert((now + Duration::from_secs(1), 0));
        *count += 1;
        (!self.unlimited && *count > REQUESTS_A_SECOND).then(|| *end - now)
    }
}

impl Discord {
    pub fn inject(&self, fault: Fault) -> Injected {
        let index = self.shared.change(|world| {
            world.network.faults.push(fault);
            world.network.faults.len() - 1
        });
        Injected { discord: self.clone(), index }
    }

    pub fn clear_faults(&self) {
        self.shared.change(|world| world.network.faults.iter_mut().for_each(|fault| fault.cleared = true));
    }

    /// Slows every request, by half before it is performed and by half after.
    pub fn set_latency(&self, latency: Duration) {
        self.shared.change(|world| world.network.latency = latency);
    }

    /// Switches the limit of 50 requests a second, which starts on.
    pub fn set_global_limit(&self, enforced: bool) {
        self.shared.change(|world| world.network.unlimited = !enforced);
    }

    /// A request past the global limit still gets its 429, but is no violation.
    pub fn expect_excess(&self) {
        self.shared.change(|world| world.network.expects_excess = true);
    }

    /// Grants or withholds the guild's Read Message History permission.
    pub fn set_read_history(&self, granted: bool) {
        self.shared.change(|world| world.history_withheld = !granted);
    }

    /// Expires every attachment link given out so far. Fetching a message again yields a valid one.
    pub fn expire_links(&self) {
        self.shared.change(|world| world.link_key += 1);
    }
}

//! Connections with a blocking interface and a time limit, usable from any thread, async or not.

use std::error::Error as _;
use std::pin::pin;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use tokio::runtime::{Builder, Runtime};
use tokio::task::AbortHandle;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Row};

use super::Address;
use crate::Error;

/// How long an ordinary query may take before its connection is given up.
pub(super) const PATIENCE: Duration = Duration::from_secs(15);

/// A host that freezes inside a transaction must not keep its locks, and an acknowledged commit must
/// be on disk whatever the server's default is.
const SETTINGS: &str = "
    SET search_path = threadkeeper;
    SET idle_in_transaction_session_timeout = '5s';
    SET tcp_keepalives_idle = 30;
    SET client_min_messages = warning;
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

/// Drives the sockets. Its thread starts with the first connection.
static SOCKETS: LazyLock<Runtime> = LazyLock::new(|| {
    let runtime = Builder::new_multi_thread().worker_threads(1).thread_name("postgres").enable_all().build();
    runtime.expect("a thread for the database's sockets")
});

pub(super) type Params<'a> = &'a [(&'a (dyn ToSql + Sync), Type)];

/// Dropping it closes the socket, which rolls back whatever it had begun.
pub(super) struct Connection {
    pub client: Client,
    address: Arc<Address>,
    patience: Duration,
    _driver: Abort,
}

struct Abort(AbortHandle);

impl Drop for Abort {
    fn drop(&mut self) {
        self.0.abort();
    }
}

impl Connection {
    pub fn open(address: &Arc<Address>, patience: Duration) -> Result<Self, Error> {
        let Address { config, tls } = Address::clone(address);
        let connecting = SOCKETS.spawn(async move {
            let (client, driver) = config.connect(tls).await?;
            let driver = Abort(tokio::spawn(driver).abort_handle());
            client.batch_execute(SETTINGS).await.map(|()| (client, driver))
        });
        let _attempt = Abort(connecting.abort_handle());
        let connected = block_on(patience.min(PATIENCE), connecting).and_then(Result::ok);
        let (client, _driver) = outcome(address, connected)?;
        Ok(Self { client, address: address.clone(), patience, _driver })
    }

    /// For work on the whole journal, which takes as long as it takes.
    pub fn for_bulk(address: &Arc<Address>) -> Result<Self, Error> {
        let connection = Self::open(address, Duration::from_hours(6))?;
        connection.run("SET idle_in_transaction_session_timeout = 0")?;
        Ok(connection)
    }

    /// Queries that `work` starts together travel together, in order.
    pub fn wait<T>(&self, work: impl Future<Output = Result<T, tokio_postgres::Error>>) -> Result<T, Error> {
        outcome(&self.address, block_on(self.patience, work))
    }

    pub fn run(&self, statements: &str) -> Result<(), Error> {
        self.wait(self.client.batch_execute(statements))
    }

    pub fn query(&self, statement: &str, params: Params<'_>) -> Result<Vec<Row>, Error> {
        self.wait(self.client.query_typed(statement, params))
    }
}

/// A connection that is replaced after any failure.
pub(super) struct Line {
    address: Arc<Address>,
    current: Mutex<Option<Arc<Connection>>>,
}

impl Line {
    pub fn new(address: &Arc<Address>) -> Self {
        Self { address: address.clone(), current: Mutex::default() }
    }

    pub fn with<T>(
        &self,
        patience: Duration,
        work: impl FnOnce(&Connection) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let current = || self.current.lock().unwrap_or_else(PoisonError::into_inner);
        let connection = match &mut *current() {
            Some(open) if !open.client.is_closed() && open.patience == patience => open.clone(),
            stale => stale.insert(Arc::new(Connection::open(&self.address, patience)?)).clone(),
        };
        work(&connection).inspect_err(|_| drop(current().take_if(|open| Arc::ptr_eq(open, &connection))))
    }
}

/// `None` stands for no answer in time.
fn outcome<T>(address: &Address, answer: Option<Result<T, tokio_postgres::Error>>) -> Result<T, Error> {
    let problem = match answer {
        Some(Ok(done)) => return Ok(done),
        Some(Err(error)) if error.code() == Some(&SqlState::UNIQUE_VIOLATION) => {
            return Err(Error::RepeatedRow);
        }
        Some(Err(error)) => match (error.as_db_error(), error.source()) {
            (Some(refusal), _) => refusal.message().to_owned(),
            (None, Some(cause)) => format!("{error}: {cause}"),
            (None, None) => error.to_string(),
        },
        None => "no answer in time".to_owned(),
    };
    Err(Error::Storage(format!(
        "{address}: {problem}\nhelp: check that the server is running, and `journal.url` in the config"
    )))
}

/// A runtime's own `block_on` may not be called from a task, and a reader can be.
fn block_on<T>(patience: Duration, work: impl Future<Output = T>) -> Option<T> {
    struct Unpark(Thread);

    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }

    let (deadline, waker) = (Instant::now() + patience, Waker::from(Arc::new(Unpark(thread::current()))));
    let mut work = pin!(tokio::task::coop::unconstrained(work));
    loop {
        if let Poll::Ready(done) = work.as_mut().poll(&mut Context::from_waker(&waker)) {
            return Some(done);
        }
        thread::park_timeout(deadline.checked_duration_since(Instant::now())?);
    }
}

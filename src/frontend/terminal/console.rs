//! Where a terminal's lines come from and go to: this process, or a `threadkeeper chat` at the end of a socket.

use std::io;

use anyhow::{Context, anyhow};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader, Stdin};
use tokio::net::UnixStream;
use tokio::net::unix::OwnedWriteHalf;
use tokio::sync::{Mutex, mpsc};

const MAX_LINE: u64 = 1 << 20;
/// Room for the longest line even if all of it is escaped, and for a batch of answers.
const MAX_FRAME: u64 = 256 << 20;

#[derive(Serialize, Deserialize)]
pub enum Line {
    Text(String),
    TooLong,
}

pub trait Console {
    /// `None` once the input has ended.
    fn read(&self) -> impl Future<Output = io::Result<Option<Line>>> + Send;

    /// Returns only once the text is out, so that nothing counts as seen sooner.
    fn show(&self, text: String) -> impl Future<Output = io::Result<()>> + Send;
}

pub struct Stdio(Mutex<BufReader<Stdin>>);

impl Default for Stdio {
    fn default() -> Self {
        Self(Mutex::new(BufReader::new(tokio::io::stdin())))
    }
}

impl Console for Stdio {
    async fn read(&self) -> io::Result<Option<Line>> {
        let (mut input, mut is_too_long) = (self.0.lock().await, false);
        loop {
            let mut line = Vec::new();
            (&mut *input).take(MAX_LINE).read_until(b'\n', &mut line).await?;
            if line.len() as u64 == MAX_LINE && !line.ends_with(b"\n") {
                is_too_long = true;
            } else if is_too_long {
                return Ok(Some(Line::TooLong));
            } else {
                return Ok(
                    (!line.is_empty()).then(|| Line::Text(String::from_utf8_lossy(&line).trim().into()))
                );
            }
        }
    }

    async fn show(&self, text: String) -> io::Result<()> {
        let mut output = tokio::io::stdout();
        output.write_all(text.as_bytes()).await?;
        output.flush().await
    }
}

/// From the bridge to the client, which answers the first two.
#[derive(Serialize, Deserialize)]
enum Order {
    Read,
    Show(String),
    Leave(Result<(), String>),
}

#[derive(Serialize, Deserialize)]
enum Report {
    Read(Option<Line>),
    Shown,
}

/// The bridge's end of the socket.
pub struct Remote {
    orders: Mutex<OwnedWriteHalf>,
    lines: Mutex<mpsc::Receiver<Option<Line>>>,
    shown: Mutex<mpsc::Receiver<()>>,
}

impl Remote {
    /// Runs `converse` for as long as the client stays, and tells it how that ended.
    pub async fn serve(
        client: UnixStream,
        converse: impl AsyncFnOnce(&Self) -> anyhow::Result<()>,
    ) -> io::Result<()> {
        let (reports, orders) = client.into_split();
        let ((line, lines), (show, shown)) = (mpsc::channel(1), mpsc::channel(1));
        let remote = Self { orders: orders.into(), lines: lines.into(), shown: shown.into() };
        let sorting = async {
            let mut reports = BufReader::new(reports);
            loop {
                match receive(&mut reports).await? {
                    Report::Read(typed) => drop(line.try_send(typed)),
                    Report::Shown => drop(show.try_send(())),
                }
            }
        };
        let ending = tokio::select! {
            ending = converse(&remote) => ending.map_err(|error| format!("{error:#}")),
            gone = sorting => return gone,
        };
        send(&remote.orders, Order::Leave(ending)).await
    }
}

impl Console for Remote {
    async fn read(&self) -> io::Result<Option<Line>> {
        send(&self.orders, Order::Read).await?;
        Ok(self.lines.lock().await.recv().await.flatten())
    }

    async fn show(&self, text: String) -> io::Result<()> {
        send(&self.orders, Order::Show(text)).await?;
        self.shown.lock().await.recv().await.ok_or(io::ErrorKind::UnexpectedEof.into())
    }
}

/// The client's end: lends this process's stdin and stdout to the bridge.
pub async fn lend_to(bridge: BufReader<UnixStream>) -> anyhow::Result<()> {
    // Its own error could be a broken pipe, which would be taken for our stdout's, and that is no failure.
    let gone = |_| anyhow!("the bridge has ended\nhelp: run `chat` again; a running turn goes on meanwhile");
    let (orders, reports) = tokio::io::split(bridge);
    let (mut orders, reports, stdio) = (BufReader::new(orders), Mutex::new(reports), Stdio::default());
    let (want, mut wanted) = mpsc::channel(1);
    let typing = async {
        while wanted.recv().await.is_some() {
            send(&reports, Report::Read(stdio.read().await.context("cannot read the input")?))
                .await
                .map_err(gone)?;
        }
        Ok(())
    };
    let obeying = async {
        loop {
            match receive(&mut orders).await.map_err(gone)? {
                Order::Read => drop(want.try_send(())),
                Order::Show(text) => {
                    stdio.show(text).await?;
                    send(&reports, Report::Shown).await.map_err(gone)?;
                }
                Order::Leave(ending) => return ending.map_err(|error| anyhow!(error)),
            }
        }
    };
    tokio::select! {
        failed = typing => failed,
        ending = obeying => ending,
    }
}

async fn send(to: &Mutex<impl AsyncWrite + Unpin>, frame: impl Serialize) -> io::Result<()> {
    let line = serde_json::to_string(&frame)? + "\n";
    to.lock().await.write_all(line.as_bytes()).await
}

async fn receive<T: DeserializeOwned>(from: &mut (impl AsyncBufRead + Unpin)) -> io::Result<T> {
    let mut line = Vec::new();
    from.take(MAX_FRAME).read_until(b'\n', &mut line).await?;
    Ok(serde_json::from_slice(&line)?)
}

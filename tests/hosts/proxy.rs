//! The wire between one host and the database.

use std::net::Ipv4Addr;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::watch;

use crate::server;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wire {
    Whole,
    /// Closes every connection, and each new one.
    Cut,
    /// Closes nothing, and holds every byte back until the wire is whole again.
    Stalled,
    /// Lets each `COMMIT` through, and closes its connection before the answer.
    LosingCommits,
}

pub struct Proxy {
    pub port: u16,
    wire: watch::Sender<Wire>,
    _runtime: Runtime,
}

impl Proxy {
    pub fn start() -> Self {
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_io().build().unwrap();
        let listener = runtime.block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))).unwrap();
        let (port, (wire, state)) = (listener.local_addr().unwrap().port(), watch::channel(Wire::Whole));
        runtime.spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(relay(client, state.clone()));
            }
        });
        Self { port, wire, _runtime: runtime }
    }

    pub fn set(&self, wire: Wire) {
        self.wire.send_replace(wire);
    }
}

async fn relay(mut client: TcpStream, mut wire: watch::Receiver<Wire>) -> std::io::Result<()> {
    let mut server = TcpStream::connect((Ipv4Addr::LOCALHOST, server::port())).await?;
    client.set_nodelay(true).and(server.set_nodelay(true))?;
    let (mut request, mut answer) = (vec![0; 64 << 10], vec![0; 64 << 10]);
    loop {
        let now = *wire.borrow_and_update();
        let carries = matches!(now, Wire::Whole | Wire::LosingCommits);
        tokio::select! {
            count = client.read(&mut request), if carries => {
                let request @ [_, ..] = &request[..count?] else { return Ok(()) };
                server.write_all(request).await?;
                if now == Wire::LosingCommits && request.ends_with(b"COMMIT\0") {
                    server.shutdown().await?;
                    return server.read_to_end(&mut answer).await.map(drop);
                }
            }
            count = server.read(&mut answer), if carries => {
                let answer @ [_, ..] = &answer[..count?] else { return Ok(()) };
                client.write_all(answer).await?;
            }
            Ok(()) = wire.changed(), if now != Wire::Cut => {}
            else => return Ok(()),
        }
    }
}

//! `crash-test`: real bridges, keepers and agents, killed at random while people write to them.
//!
//! The verdict never consults the journal. It compares what the agents say they were sent with what
//! arrived in the chat, which is a stand-in on loopback.

mod audit;
mod people;
mod reviewer;
mod stage;

use std::time::{Duration, Instant};

use anyhow::bail;
use fastrand::Rng;
use indicatif::{ProgressBar, ProgressStyle};
use threadkeeper_discord_double::Fault;
use tokio::time::sleep;

use self::audit::Tally;
use self::people::People;
use self::stage::{Stage, Victim};

const TICK: Duration = Duration::from_millis(15);
/// The most ticks between two kills.
const LULL: u32 = 40;
/// With the faults over, work that makes no progress for this long is counted as it stands.
const PATIENCE: Duration = Duration::from_mins(1);
/// How long the chat must stay as it is before we believe that nothing more will come.
const CALM: Duration = Duration::from_secs(3);

#[derive(clap::Args)]
pub struct CrashTest {
    /// How many times to kill something
    #[arg(long, default_value_t = 60, value_name = "N")]
    kills: u64,
    /// Fixes the choice of messages and victims, though not the machine's timing [default: random]
    #[arg(long, value_name = "S")]
    seed: Option<u64>,
}

impl CrashTest {
    pub async fn run(self) -> anyhow::Result<()> {
        let seed = self.seed.unwrap_or_else(|| fastrand::u64(..1_000_000));
        println!("Seed {seed}. This needs no token, and touches only a temporary directory.");
        let mut rng = Rng::with_seed(seed);
        let mut stage = Stage::set().await?;
        let mut people = People::new(
            stage.discord.clone(),
            rng.fork(),
            reviewer::Reviewer::new(stage.discord.clone(), stage.dir()),
        );
        let trial = async {
            self.storm(&mut stage, &mut people, &mut rng).await?;
            judge(&mut stage, &mut people).await
        };
        let tally = tokio::select! {
            tally = trial => tally?,
            _ = tokio::signal::ctrl_c() => bail!("interrupted; every process of the test was ended"),
        };
        println!("{}", stage.body_count());
        match &people.reviewer {
            Some(it) => println!(
                "{} tasks were undone, forked and merged; git said why {} were not.",
                it.landed, it.abandoned
            ),
            None => println!("There is no git, so nothing was undone, forked or merged."),
        }
        println!("{tally}");
        if !tally.is_clean() {
            bail!(
                "a promise was broken\nhelp: the journal and the log are kept in {}",
                stage.keep().display()
            );
        }
        Ok(())
    }

    async fn storm(&self, stage: &mut Stage, people: &mut People, rng: &mut Rng) -> anyhow::Result<()> {
        let style = ProgressStyle::with_template("{bar:30} {pos}/{len} kills, {msg}, {eta} left")?;
        let progress = ProgressBar::new(self.kills).with_style(style);
        let (mut victim, mut last_kill) = (Victim::random(rng), Instant::now());
        while progress.position() < self.kills {
            // Most bridges get to connect. The others are struck while they start, or soon after.
            if rng.u8(..5) > 0 {
                stage.wait_connected().await?;
            }
            match rng.u8(..20) {
                0 => drop(stage.discord.inject(Fault::lose_response().on("POST", "/messages").times(1))),
                1 => drop(stage.discord.inject(Fault::status(502).on("POST", "/messages").times(1))),
                _ => {}
            }
            for _ in 0..rng.u32(1..=LULL) {
                people.write();
                people.decide();
                people.review(true);
                sleep(TICK).await;
            }
            if stage.kill(victim, rng)? {
                progress.inc(1);
                (victim, last_kill) = (Victim::random(rng), Instant::now());
            } else if last_kill.elapsed() > PATIENCE {
                // No agent has started for a long time. The count will say why.
                victim = Victim::Bridge;
            }
            // People do not wait for the bridge to come back.
            people.write();
            stage.revive()?;
            progress.set_message(format!("{} messages", people.jobs().len()));
        }
        progress.finish_and_clear();
        Ok(())
    }
}

/// Lets the work finish, stops the service, and counts.
async fn judge(stage: &mut Stage, people: &mut People) -> anyhow::Result<Tally> {
    stage.discord.clear_faults();
    stage.wait_connected().await?;
    let tally = |stage: &Stage, people: &People| {
        let misplaced = people.reviewer.as_ref().map_or(0, reviewer::Reviewer::faults);
        Tally { misplaced, ..Tally::of(people.jobs(), &stage.prompts(), &people.chat(), stage.strays()) }
    };
    let (mut seen, mut since) = (tally(stage, people), Instant::now());
    while since.elapsed() < if seen.is_clean() { CALM } else { PATIENCE } {
        people.review(false);
        let decided = people.decide();
        sleep(10 * TICK).await;
        let now = tally(stage, people);
        if decided || now != seen {
            (seen, since) = (now, Instant::now());
        }
    }
    stage.stop()?;
    let last = tally(stage, people);
    Ok(Tally { orphaned: seen.orphaned.max(last.orphaned), ..last })
}

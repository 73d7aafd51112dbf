#[derive(clap::Args)]
pub struct CrashTest {}

impl CrashTest {
    pub fn run(self) -> anyhow::Result<()> {
        unimplemented!()
    }
}

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> super::Outcome {
    Err(super::Stop::Usage("compile is not built yet".to_owned()))
}

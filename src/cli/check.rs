#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args, _: Vec<crate::promql::Feature>) -> super::Outcome {
    Err(super::Stop::Usage("check is not built yet".to_owned()))
}

//! Every command beside itself at ten times the size, in CPU time. The inputs are those of `tools/growth`.

use std::path::Path;
use std::process::Command;

use crate::error::Result;
use crate::measure::{self, burnlatch, cpu_cost, in_repository, medians, print_row, run};

/// What grows, and the command line. A command may read what an earlier one has written.
#[rustfmt::skip]
const WORK: &[(&str, &str)] = &[
    ("`scaffold`, 3 SLOs that share an alert name", "scaffold few/slos.yaml -o few/slos_test.yaml --force"),
    ("`test`, the same", "test few/slos_test.yaml"),
    ("`test --mutate`, the same", "test few/slos_test.yaml --mutate"),
    ("`scaffold`, 500 alerts", "scaffold many/alerts.yaml -o many/alerts_test.yaml --force"),
    ("`test`, the same", "test many/alerts_test.yaml --coverage"),
    ("`check`, 500 alerts", "check many/alerts.yaml"),
    ("`check --alertmanager`, 100 routes and alerts", "check teams.yaml --alertmanager team_routes.yml"),
    ("`review`, 20 of 200 alerts changed", "review new --base old"),
    ("`drill`, 200 alerts", "drill new"),
    ("`replay`, 100 generated SLOs", "replay generated.yaml --series slos.om"),
    ("`check --series`, the same", "check generated.yaml --series slos.om"),
    ("`compile`, the same", "compile generated.yaml"),
    ("`replay`, 100 declared SLOs with latches", "replay declared.yaml --series slos.om"),
    ("`check --series`, the same", "check declared.yaml --series slos.om"),
    ("`compile`, the same", "compile declared.yaml"),
    ("`replay`, 20 instances", "replay fleet.yaml --series fleet.om --incidents fleet_incidents.yaml"),
    ("`replay --against`, the same", "replay fleet.yaml --series fleet.om --against fleet_before.yaml"),
    ("`query`, the same", "query rate(req_total[1h]) --series fleet.om"),
    ("`tune`, the same", "tune fleet.yaml --alert Burn --series fleet.om --incidents fleet_incidents.yaml"),
    ("`tune --alertmanager`, the same", "tune fleet.yaml --alert Burn --series fleet.om --incidents fleet_incidents.yaml --alertmanager one_route.yml"),
    ("`replay --alertmanager`, 100 instances, routes and silences", "replay fleet.yaml --series routed.om --alertmanager service_routes.yml --silences silences.json"),
    ("`replay`, 3 days", "replay fleet.yaml --series days.om --incidents days_incidents.yaml"),
    ("`replay --html`, the same", "replay fleet.yaml --series days.om --html days.html"),
    ("`tune`, the same", "tune fleet.yaml --alert Burn --series days.om --incidents days_incidents.yaml"),
    ("`replay`, 3 days of hourly pods", "replay pods.yaml --series pods.om"),
    ("`replay --emit-test`, the same", "replay pods.yaml --series pods.om --emit-test pods_test.yaml --force"),
    ("`replay --incidents-when`, the same", "replay pods.yaml --series pods.om --incidents-when lag>50"),
    ("`replay --html`, the same", "replay pods.yaml --series pods.om --html pods.html"),
    ("`replay --alertmanager`, the same", "replay pods.yaml --series pods.om --alertmanager one_route.yml"),
    ("`replay` of a rule that reads its own `ALERTS`, the same", "replay own_alerts.yaml --series pods.om"),
];

pub fn race(_: &str) -> Result<()> {
    let [usual, tenfold] = [measure::scratch()?, measure::scratch()?];
    for (directory, scale) in [(&usual, "1"), (&tenfold, "10")] {
        run(Command::new(in_repository("tools/growth")).arg(directory.path()).arg(scale))?;
    }
    for (work, line) in WORK {
        let cost = |directory: &Path| cpu_cost(burnlatch(directory, &Vec::from_iter(line.split(' '))), None);
        let [base, grown] = medians([&mut || cost(usual.path()), &mut || cost(tenfold.path())])?;
        print_row(work, base, Some(("ten times the size", grown)));
    }
    Ok(())
}

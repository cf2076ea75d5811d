//! `compile` with directories.

use crate::common::Sandbox;

fn slo(name: &str) -> String {
    format!("slos: [{{name: {name}, objective: 99%, eligible: all, bad: 'all{{bad=\"1\"}}', alerts: true}}]\n")
}

fn project() -> Sandbox {
    let sandbox = Sandbox::new().file("rules/shop/slo.yaml", slo("shop")).file("rules/mail/slo.yaml", slo("mail"));
    sandbox.file("rules/README.md", "Ours.").file("rules/shop/slo_test.yaml", "rule_files: [slo.yaml]\ntests: []")
}

#[test]
fn the_output_mirrors_the_directory_and_check_finds_what_is_stale_missing_or_left_over() {
    let sandbox = project();
    sandbox.shell("burnlatch compile rules -o deploy").exits(0).says("Compiled 2 files");
    assert_eq!(sandbox.shell("find deploy -type f | sort").stdout, "deploy/mail/slo.yaml\ndeploy/shop/slo.yaml\n");
    assert_eq!(sandbox.read("deploy/shop/slo.yaml"), sandbox.run(&["compile", "rules/shop/slo.yaml"]).stdout);
    sandbox.shell("burnlatch compile rules --check deploy").exits(0);

    let sandbox = sandbox.file("rules/shop/slo.yaml", slo("cart")).file("rules/new.yaml", slo("new"));
    let output = sandbox.shell("rm -r rules/mail; burnlatch compile rules --check deploy").exits(1);
    output
        .says("deploy/shop/slo.yaml is stale")
        .says("deploy/new.yaml is missing")
        .says("mail/slo.yaml was compiled from none");
    // A file's place does not depend on which others there are.
    sandbox.shell("rm rules/new.yaml; burnlatch compile rules -o deploy").exits(0);
    sandbox.shell("burnlatch compile rules --check deploy").exits(1).says("mail/slo.yaml was compiled from none");
    sandbox
        .shell("echo groups: > rules/shop/slo.yaml; burnlatch compile rules -o deploy")
        .exits(1)
        .says("has no rules");
    assert!(sandbox.read("deploy/shop/slo.yaml").contains("CartFastBurn"));
}

#[test]
fn earlier_results_inside_the_sources_are_not_compiled_again() {
    let sandbox = project();
    sandbox.shell("burnlatch compile . -o deploy && burnlatch compile . -o deploy").exits(0);
    assert_eq!(
        sandbox.shell("find deploy -type f | sort").stdout,
        "deploy/rules/mail/slo.yaml\ndeploy/rules/shop/slo.yaml\n"
    );
}

#[test]
fn nothing_is_written_if_one_file_is_refused_or_one_output_is_somebodys() {
    let reset = "groups: [{name: g, rules: [{alert: A, expr: x > 1, latch: {until: reset}}]}]";
    let sandbox = project().file("rules/z.yaml", reset);
    sandbox.shell("burnlatch compile rules -o deploy").exits(1).says("rules/z.yaml:1");
    assert!(!sandbox.path("deploy").exists());

    let sandbox = project().file("deploy/shop/slo.yaml", "groups: []");
    sandbox.shell("burnlatch compile rules -o deploy").exits(2).says("deploy/shop/slo.yaml");
    assert!(!sandbox.path("deploy/mail/slo.yaml").exists());
    sandbox.shell("burnlatch compile rules -o rules").exits(2);
    assert_eq!(sandbox.read("rules/shop/slo.yaml"), slo("shop"));
    sandbox.shell("burnlatch compile rules").exits(2).says("DIRECTORY/");
}

#[test]
fn each_object_is_named_after_its_path() {
    let sandbox = project();
    let compile = "burnlatch compile rules -o deploy --as prometheus-rule";
    sandbox.shell(compile).exits(0);
    assert!(sandbox.read("deploy/mail/slo.yaml").contains("name: mail-slo\n"));
    sandbox.shell(&format!("{compile} --name one")).exits(2);
    sandbox.file("rules/mail_slo.yaml", slo("x")).shell(compile).exits(1).says("would both be the object `mail-slo`");
}

//! Completions and man pages.

use super::*;

#[test]
fn bash_completes_commands_and_offers_no_hidden_one() {
    let rig = Rig::new("");
    rig.write("completion", rig.run(&["completions", "bash"]));
    let complete = r#". "$0"; COMP_WORDS=(threadkeeper ""); COMP_CWORD=1; _threadkeeper threadkeeper ""; echo " ${COMPREPLY[*]} ""#;
    let (_, offered) = outcome(Command::new("bash").args(["-c", complete]).arg(rig.path("completion")));
    assert!(offered.contains(" doctor ") && !offered.contains(" keeper "), "{offered}");
    for shell in ["zsh", "fish"] {
        assert_has(&rig.run(&["completions", shell]), &["no-start"]);
    }
}

#[test]
fn every_command_has_a_man_page() {
    let rig = Rig::new("");
    assert_has(&rig.run(&["man"]), &[".TH threadkeeper 1", r"threadkeeper\-doctor(1)"]);
    rig.run(&["man", "pages"]);
    assert_has(&rig.read("work/pages/threadkeeper-service-install.1"), &[r"\-\-no\-start"]);
}

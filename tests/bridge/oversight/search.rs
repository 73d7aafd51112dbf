use super::*;

fn found(rig: &Rig, words: &str) -> Vec<String> {
    rig.json(&["search", words])
        .iter()
        .map(|hit| format!("{} {}", hit["thread"].as_str().unwrap(), hit["kind"].as_str().unwrap()))
        .collect()
}

#[test]
fn prompts_answers_and_files_are_found_however_they_are_typed_and_whatever_became_of_the_index() {
    let mut rig = Rig::serving("");
    rig.provide_repository();
    rig.write("work/answer", "Le café est prêt. 购物车的折扣已经修好了");
    let thread = rig.discord.mention(CHANNEL, "Repair the Basket\n@sh touch in$(echo voice).rs\n@cat answer");
    rig.reply(thread, "changed 1 file");
    for damage in ["true", "rm ../data/index.sqlite", "echo garbage > ../data/index.sqlite"] {
        rig.shell(damage);
        for (words, kind) in [
            ("basket REPAIR", "prompt"),
            ("ｂａｓｋ", "prompt"),
            ("cafe", "answer"),
            ("折扣", "answer"),
            ("invoice.rs", "files"),
        ] {
            assert_eq!(found(&rig, words), [format!("{thread} {kind}")], "{words} after {damage}");
        }
        rig.restart();
    }
    for words in ["扣折", "basket OR nothing", "\"*", "NEAR(a"] {
        assert_eq!(found(&rig, words), [""; 0], "{words}");
    }
}

#[test]
fn it_shows_only_what_the_asker_can_read_and_forgets_with_the_journal() {
    let rig = Rig::serving(TWO_PEOPLE);
    let (public, private) = (rig.thread("hello"), private_thread(&rig, "the zeppelin plan"));
    let search = |person| rig.discord.acting_as(person).slash(CHANNEL, "search", &[("words", "zeppelin")]);
    search(OWNER).wait_reply("the **zeppelin** plan");
    search(FRIEND).wait_reply("No thread that you can read");
    rig.ask(public, "/search zeppelin", "No thread that you can read");
    rig.run(&["journal", "forget", &private.to_string()]);
    assert!(
        !String::from_utf8_lossy(&std::fs::read(rig.path("data/index.sqlite")).unwrap()).contains("zeppelin")
    );
    assert_eq!(found(&rig, "zeppelin"), [""; 0]);
}

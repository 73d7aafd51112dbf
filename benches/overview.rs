//! The board, usage and search over many threads.

use std::hint::black_box;

use threadkeeper_journal::{Event, Reader, Seq};

use crate::stage::*;
use crate::support::*;

pub fn over_many_threads(size: usize) {
    let (events, summary) = sample_thread(|_, _| ());
    let (sample, many) = ((events.iter().cycle().take(20).cloned().collect(), summary), 100_000 * size);
    let rigs = [many, 100].map(|threads| {
        let mut rig = rig();
        fill(&rig.path("data"), threads, &sample);
        rig.start();
        turn(&rig, open_thread(&rig));
        rig.reply(rig.discord.mention(CHANNEL, "zeppelin"), "done");
        println!("  building the index of {threads} threads: {:.2?}", time(|| _ = rig.run(&["usage"])));
        rig
    });
    let ask = |rig: &Rig, command, options, expected| {
        time(|| _ = rig.discord.slash(CHANNEL, command, options).wait_reply(expected))
    };
    for (command, expected) in [("board", "Nothing"), ("usage", "This month")] {
        let rounds: Vec<_> =
            (0..51).map(|_| rigs.each_ref().map(|rig| ask(rig, command, &[], expected))).collect();
        let [ours, floor] = [0, 1].map(|at| median(rounds.iter().map(|round| round[at])));
        compare(&format!("/{command} over {many} threads"), ours, "over 100", floor);
    }
    let reader = Reader::open(&rigs[0].path("data")).unwrap();
    let scan = time(|| {
        let records = reader
            .heads()
            .unwrap()
            .into_iter()
            .flat_map(|(thread, _)| reader.records(thread, Seq(0)))
            .flatten();
        black_box(records.filter(|it| matches!(&it.event, Event::MessageAdmitted { entry } if entry.input.text.contains("zeppelin"))).count());
    });
    let search = median((0..51).map(|_| ask(&rigs[0], "search", &[("words", "zeppelin")], "**zeppelin**")));
    println!(
        "  /search for a rare word: {search:.2?}, 1/{:.0} of a scan ({scan:.2?})",
        scan.div_duration_f64(search)
    );
}

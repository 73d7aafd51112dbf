//! What the web console costs a reader, and a turn.

use std::io::Read;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use crate::stage::*;
use crate::support::*;

pub fn pages(size: usize) {
    let mut rig = rig_with(&console_config());
    let old = aged_thread(&mut rig, 10_000 * size);
    let (new, owner) = (open_thread(&rig), rig.owner());
    let fetch = |thread| time(|| assert_eq!(owner.get(&format!("/threads/{thread}")).status, 200));
    let (of_old, of_new): (Vec<_>, Vec<_>) = (0..100).map(|_| (fetch(old), fetch(new))).unzip();
    compare(
        &format!("the page of {} turns, served", 10_000 * size),
        median(of_old),
        "a new thread's",
        median(of_new),
    );
    if which::which("chromedriver").is_ok() {
        let browser = Browser::signed_in(&rig, "light", 390);
        let paint = |thread| {
            browser.open(&format!("http://{}/threads/{thread}", owner.address));
            let painted = || {
                browser.eval("performance.getEntriesByName('first-contentful-paint')[0]?.startTime").as_f64()
            };
            Duration::from_secs_f64(wait_until("a paint", painted) / 1e3)
        };
        let (of_old, of_new): (Vec<_>, Vec<_>) = (0..15).map(|_| (paint(old), paint(new))).unzip();
        compare("its first paint in Chromium", median(of_old), "a new thread's", median(of_new));
    }

    // Long enough to take in the pages' updates, which come seconds apart.
    let turns = || -> Duration {
        let timed_turn = |_| {
            std::thread::sleep(Duration::from_millis(100));
            time(|| _ = turn(&rig, new))
        };
        (0..60).map(timed_turn).sum::<Duration>() / 60
    };
    let beside = |count, are_read: bool| {
        let seen = rig.events(new).len();
        let mut pages: Vec<_> = (0..count)
            .map(|_| owner.begin("GET", &format!("/threads/{new}/live?from={seen}&seen={seen}"), &[]))
            .collect();
        pages.iter_mut().for_each(|page| _ = (read_until(page, "data-seen"), page.set_nonblocking(true)));
        let is_over = AtomicBool::new(false);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                while are_read && !is_over.load(Relaxed) {
                    pages.iter_mut().for_each(|page| _ = page.read_to_end(&mut Vec::new()));
                    std::thread::sleep(Duration::from_millis(500));
                }
            });
            (turns(), is_over.store(true, Relaxed)).0
        })
    };
    let rounds: Vec<_> = (0..5).map(|_| [turns(), beside(200, true), beside(10, false)]).collect();
    let [alone, open, stalled] = [0, 1, 2].map(|at| median(rounds.iter().map(|round| round[at])));
    compare("a turn that 200 pages follow, mean", open, "one alone", alone);
    compare("a turn that ten stalled pages follow, mean", stalled, "one alone", alone);
}

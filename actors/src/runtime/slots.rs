//! The limit on live agents: first come, first served, and the longest idle makes room.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use threadkeeper_journal::Timestamp;

/// Tells a holder that it has its slot.
type Grant = Box<dyn FnOnce() + Send>;

#[derive(Clone, Default)]
pub(super) struct AgentSlots(Arc<Mutex<Table>>);

#[derive(Default)]
struct Table {
    limit: usize,
    /// By ticket, and so in order of arrival.
    holders: BTreeMap<u64, Holder>,
    tickets: u64,
}

struct Holder {
    /// Present until it has a slot.
    waiting: Option<Grant>,
    activity: Activity,
    evict: Box<dyn Fn() + Send>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Activity {
    Busy,
    IdleSince(Timestamp),
    Leaving,
}

/// A slot, or a place in the line for one. Dropping it gives that up.
pub(super) struct Slot {
    slots: AgentSlots,
    ticket: u64,
}

impl AgentSlots {
    pub fn set_limit(&self, limit: usize) {
        self.update(|table| table.limit = limit);
    }

    /// An idle agent gives its slot up when asked, so it does not count.
    pub fn spare(&self) -> usize {
        let is_busy = |holder: &&Holder| holder.activity == Activity::Busy;
        self.update(|table| table.limit.saturating_sub(table.holders.values().filter(is_busy).count()))
    }

    pub fn has_room(&self) -> bool {
        self.update(|table| table.holders.len() < table.limit)
    }

    /// Joins the line, and says through `granted` when it is our turn. Without `granted` the agent is
    /// running already, and takes a slot whatever the limit.
    pub fn enter(
        &self,
        granted: Option<Grant>,
        activity: Activity,
        evict: impl Fn() + Send + 'static,
    ) -> Slot {
        let ticket = self.update(|table| {
            table.tickets += 1;
            table
                .holders
                .insert(table.tickets, Holder { waiting: granted, activity, evict: Box::new(evict) });
            table.tickets
        });
        Slot { slots: self.clone(), ticket }
    }

    fn update<T>(&self, change: impl FnOnce(&mut Table) -> T) -> T {
        let mut table = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let result = change(&mut table);
        table.rebalance();
        result
    }
}

impl Table {
    fn rebalance(&mut self) {
        let granted = self.holders.values().filter(|holder| holder.waiting.is_none()).count();
        let line = self.holders.values_mut().filter_map(|holder| holder.waiting.take());
        line.take(self.limit.saturating_sub(granted)).for_each(|grant| grant());
        let staying = self.holders.values().filter(|holder| holder.activity != Activity::Leaving).count();
        for _ in self.limit..staying {
            let idle = self.holders.values_mut().filter_map(|holder| match holder.activity {
                Activity::IdleSince(since) => Some((since, holder)),
                Activity::Busy | Activity::Leaving => None,
            });
            let Some((_, longest)) = idle.min_by_key(|(since, _)| *since) else { break };
            longest.activity = Activity::Leaving;
            (longest.evict)();
        }
    }
}

impl Slot {
    pub fn set(&self, activity: Activity) {
        self.slots
            .update(|table| table.holders.get_mut(&self.ticket).map(|holder| holder.activity = activity));
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.slots.update(|table| table.holders.remove(&self.ticket));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_idle_makes_room_and_the_first_in_line_takes_it() {
        let (slots, (evicted, evictions)) = (AgentSlots::default(), std::sync::mpsc::channel());
        slots.set_limit(2);
        let enter = |name: &'static str| {
            let (evicted, (tell, granted)) = (evicted.clone(), std::sync::mpsc::channel());
            (
                slots.enter(Some(Box::new(move || _ = tell.send(()))), Activity::Busy, move || {
                    evicted.send(name).unwrap()
                }),
                granted,
            )
        };
        let ((newer, _), (older, _)) = (enter("newer"), enter("older"));
        newer.set(Activity::IdleSince(Timestamp(2)));
        older.set(Activity::IdleSince(Timestamp(1)));

        let (_first, first_granted) = enter("first");
        assert_eq!(evictions.try_iter().collect::<Vec<_>>(), ["older"]);
        assert!(first_granted.try_recv().is_err(), "the slot is free only once its agent is gone");

        let (_second, second_granted) = enter("second");
        drop(older);
        assert!(first_granted.try_recv().is_ok());
        assert!(second_granted.try_recv().is_err());
    }
}

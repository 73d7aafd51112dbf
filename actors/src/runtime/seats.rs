//! The limit on live agents: first come, first served, and the longest idle makes room.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use threadkeeper_journal::Timestamp;
use tokio::sync::oneshot;

#[derive(Clone, Default)]
pub(super) struct Seats(Arc<Mutex<Room>>);

#[derive(Default)]
struct Room {
    limit: usize,
    /// By ticket, and so in order of arrival.
    guests: BTreeMap<u64, Guest>,
    tickets: u64,
}

struct Guest {
    /// Present until it has a seat.
    waiting: Option<oneshot::Sender<()>>,
    activity: Activity,
    evict: Box<dyn Fn() + Send>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Activity {
    Busy,
    IdleSince(Timestamp),
    Leaving,
}

/// A seat, or a place in the line for one. Dropping it gives that up.
pub(super) struct Seat {
    seats: Seats,
    ticket: u64,
}

impl Seats {
    pub fn set_limit(&self, limit: usize) {
        self.update(|room| room.limit = limit);
    }

    /// An idle agent gives its seat up when asked, so it does not count.
    pub fn spare(&self) -> usize {
        let is_busy = |guest: &&Guest| guest.activity == Activity::Busy;
        self.update(|room| room.limit.saturating_sub(room.guests.values().filter(is_busy).count()))
    }

    /// Joins the line, and says through `seated` when it is our turn. Without `seated` the agent is
    /// running already, and takes a seat whatever the limit.
    pub fn enter(&self, seated: Option<oneshot::Sender<()>>, evict: impl Fn() + Send + 'static) -> Seat {
        let ticket = self.update(|room| {
            room.tickets += 1;
            room.guests.insert(
                room.tickets,
                Guest { waiting: seated, activity: Activity::Busy, evict: Box::new(evict) },
            );
            room.tickets
        });
        Seat { seats: self.clone(), ticket }
    }

    fn update<T>(&self, change: impl FnOnce(&mut Room) -> T) -> T {
        let mut room = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let result = change(&mut room);
        room.rebalance();
        result
    }
}

impl Room {
    fn rebalance(&mut self) {
        let seated = self.guests.values().filter(|guest| guest.waiting.is_none()).count();
        let line = self.guests.values_mut().filter_map(|guest| guest.waiting.take());
        for guest in line.take(self.limit.saturating_sub(seated)) {
            let _ = guest.send(());
        }

        let staying = self.guests.values().filter(|guest| guest.activity != Activity::Leaving).count();
        for _ in self.limit..staying {
            let idle = self.guests.values_mut().filter_map(|guest| match guest.activity {
                Activity::IdleSince(since) => Some((since, guest)),
                Activity::Busy | Activity::Leaving => None,
            });
            let Some((_, longest)) = idle.min_by_key(|(since, _)| *since) else { break };
            longest.activity = Activity::Leaving;
            (longest.evict)();
        }
    }
}

impl Seat {
    pub fn set(&self, activity: Activity) {
        self.seats.update(|room| room.guests.get_mut(&self.ticket).map(|guest| guest.activity = activity));
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.seats.update(|room| room.guests.remove(&self.ticket));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_idle_makes_room_and_the_first_in_line_takes_it() {
        let (seats, (evicted, evictions)) = (Seats::default(), std::sync::mpsc::channel());
        seats.set_limit(2);
        let enter = |name: &'static str| {
            let (evicted, (tell, seated)) = (evicted.clone(), oneshot::channel());
            (seats.enter(Some(tell), move || evicted.send(name).unwrap()), seated)
        };
        let ((newer, _), (older, _)) = (enter("newer"), enter("older"));
        newer.set(Activity::IdleSince(Timestamp(2)));
        older.set(Activity::IdleSince(Timestamp(1)));

        let (_first, mut first_seated) = enter("first");
        assert_eq!(evictions.try_iter().collect::<Vec<_>>(), ["older"]);
        assert!(first_seated.try_recv().is_err(), "the seat is free only once its agent is gone");

        let (_second, mut second_seated) = enter("second");
        drop(older);
        assert!(first_seated.try_recv().is_ok());
        assert!(second_seated.try_recv().is_err());
    }
}

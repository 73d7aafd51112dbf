# Several hosts.

help-move = Hand this thread over to another host
host-missed = 🔌 This thread's host, { $host }, is gone. Your messages are saved, and will run when it is back. To carry on elsewhere, use `/move HOST`.
host-returned = 🔌 { $host } is back.
needs-own-host = That command needs this thread's host, { $host }, which is gone. Try again when it is back, or use `/move HOST`.
changing-hosts = Another host looks after this thread now, so that was not accepted. Try again; a script must run on that host.

move-one-host = There is only one host, so there is nowhere to move to.
move-no-such-host = { $name } is not a running host that serves this project. { $choices }
move-already-there = This thread is on that host already.
move-cancelled = The move is off. This thread stays on { $host }.
move-abandoned = 🔌 { $to } is gone, so the move is off. This thread stays on { $host }.
moving = Moving this thread from { $host } to { $to }. A turn in flight will be paused.
cause-moved = The agent was ended so that the thread could move.
moving-waits = An agent may still be working on { $host }, so the move waits until it has been ended, { $time }. Moving to { $host } calls it off.
moving-loses-context = The agent's memory of the conversation and the working tree will not come along.
moved-with-context = 📦 This thread now runs on { $host }, which shares its storage with { $from }. The conversation and the working tree in { $path } came along, as did the queue, the settings and the reminders.
moved-without-context = 📦 This thread now runs on { $host }, in { $path }. The queue, the settings and the reminders came along. **The agent's memory of the conversation did not**, and neither did the working tree on { $from }, so tell the agent what it needs to know.

status-host = Host: { $host }
status-host-gone = Host: { $host } (gone; { $here } is answering for it)
status-moving = { $line }, moving to { $to }

# Reminders and monitors.

name-reminder = reminder { $id } ({ $description })
name-monitor = monitor { $id } ({ $description })
schedule-once = once
schedule-every = every { $interval }
reminder-next = next run { $time } ({ $relative })
reminder-running = due now
reminder-is-paused = paused: { $why }
reminder-added = ⏰ Added { $reminder }
reminder-resumed = ⏰ Resumed { $reminder }
reminder-fired = ⏰ Time for { $reminder }.
reminder-fired-late = ⏰ Time for { $reminder }. This run is late: it was due { $time }.
reminder-paused = ⏸️ Paused { $reminder }: { $why }
    -# Or type `/reminders resume { $id }`.
reminder-removed = Removed { $reminder }.
reminder-removed-running = Removed { $reminder }. The agent already has its current run, which cannot be taken back; `/stop` ends it.
resumed = ▶️ Resumed.
pause-asked = somebody paused it
pause-conversation = the thread has moved to another conversation or agent
pause-failed = its run failed
pause-stopped = its run was stopped
pause-incomplete = its run ended early
pause-uncertain = its run was interrupted, and the outcome is unknown
pause-steered = a person's message joined its run
pause-blocked = it reported a blocker
pause-restored = the journal was restored from a backup
button-resume = Resume

refused-no-such-reminder = There is no such reminder. `/reminders` lists them.
refused-too-many-reminders = This thread has { $limit } reminders already (`limits.reminders`). Remove one first.
refused-same-monitor = Monitor { $id } already checks exactly that.
refused-not-paused = That reminder is not paused.
refused-reminder-elsewhere = That reminder belongs to another agent. `/switch { $number }` goes back to it, and then it can be resumed.
refused-empty-reminder = A reminder needs a description and a prompt.
refused-reminder-too-long = A reminder's text may be at most { $limit } bytes.
refused-interval = The interval must be at least { $seconds } seconds.
refused-time-passed = That time has passed.
refused-cron = That is not a cron schedule of five fields, such as `0 9 * * 1-5`: { $error }
refused-zone = { $zone } is not a time zone. Use a name such as `Europe/Berlin`.

help-remind = Run a prompt later, once or again and again
help-monitor = Check something regularly, and speak up only when it changes
help-reminders = List, pause, resume or remove reminders

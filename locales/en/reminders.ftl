# Reminders and monitors, and what agents and scripts send.

name-reminder = reminder { $id } ({ $description })
name-monitor = monitor { $id } ({ $description })
schedule-once = once
schedule-every = every { $interval }
reminder-next = next run { $time } ({ $relative })
reminder-running = queued or running
reminder-is-paused = paused: { $why }
reminder-added = ⏰ Added { $reminder }
reminder-resumed = ⏰ Resumed { $reminder }
reminder-fired = ⏰ Time for { $reminder }.
reminder-fired-late = ⏰ Time for { $reminder }. This run is late: it was due { $time }.
reminder-paused = ⏸️ Paused { $reminder }: { $why }
    -# Or type `/reminders resume { $id }`.
reminder-removed = Removed { $reminder }.
reminder-removed-running = Removed { $reminder }. The agent already has its current run, which cannot be taken back; `/stop` ends it.
reminders-none = This thread has no reminders. Try `/remind in 20m TEXT` or `/monitor every 10m TEXT`.
reminders-more = …and { $count } more.
reminders-hint = -# Or type `/reminders pause N`, `/reminders resume N` or `/reminders remove N`.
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
pause-no-next-run = the time of its next run cannot be worked out
button-pause = Pause
button-resume = Resume
button-remove = Remove
file-sent = 📎 { $name }
from-script = 📨 From a script: { $text }

unclear-in = That is not a delay. Write it like `90s`, `1h 30m` or `2 hours`; for a day and a time, use `at 2027-01-05 09:00`.
unclear-at = That is not a time. Write it like `17:30`, `5pm`, `noon`, `tomorrow 9:00`, `10:00 on Friday` or `2027-01-05 09:00`.
unclear-every = That is not clear enough to repeat. Write it like `90s`, `1h 30m`, `day at 7am`, `weekday at 9:00` or `month on the 1st at noon`.
unclear-cron = That is not a cron schedule of five fields, such as `"0 9 * * 1-5"`.
unclear-unnamed-zone = The time zone of the bridge's machine has no name. Put one such as `Europe/Berlin` after the schedule, or set `time_zone` in the config.
unclear-day = I cannot tell which time that is. Write it like `at 9:00 on February 7`, `tomorrow evening at 7` or `every Monday at 9:00`. If the prompt itself begins with a day or a time, begin it with another word.
unclear-too-far = A reminder can be at most { $years } years away.

refused-no-such-reminder = There is no such reminder. `/reminders` lists them.
refused-too-many-reminders = This thread has { $limit } reminders already (`limits.reminders`). Remove one first.
refused-same-monitor = Monitor { $id } already checks exactly that. If it is paused, it can be resumed.
refused-not-paused = That reminder is not paused.
refused-already-paused = That reminder is paused already.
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
unclear-short-months = Not every month has that day. Name one up to the 28th, as in `every month on the 1st at 9:00`.

# What became of a message. `threadkeeper why` prints these too, so they use no Markdown but for commands.

help-why = Tell what became of the message that you reply to, or of your latest
why-menu = What became of this?

why-which = Reply to a message with `/why`, or give its link.
why-unknown = The journal has no record of it. It was not addressed to the bot, has yet to be read, or is a command that changed nothing.
why-dismissed = It was read, and will not run: its sender was not allowed or was too fast, it changed nothing, or its thread has been forgotten.
why-elsewhere = That message belongs to another thread. Ask there.
why-unreadable = The journal cannot be read: { $error }

## Steps

why-command = Handled by the bridge itself. It never went to an agent.
why-answer = Taken as the answer to the agent's question.
why-admitted = Admitted, and safe on disk: “{ $text }”
why-queued = { $more ->
    [0] Queued behind “{ $text }”.
   *[other] Queued behind “{ $text }” and { $more } more.
}
why-edited = Edited while it waited: “{ $text }”
why-withdrawn = Taken out of the queue.
why-held = Held: { $reason }.
why-released = Released by a person.
why-start-failed = The agent could not start.
why-sent = Sent to { $agent } as turn { $turn }.
why-continued = Continued on { $agent } as turn { $turn }.
why-steered = Offered to the running turn { $turn }.
why-steer-taken = The turn took it in.
why-steer-returned = The turn did not take it in, so it went back to the queue.
why-survived = The bridge restarted, and the turn went on.
why-interrupted = The turn was interrupted, with its outcome unknown.
why-chose-continue = It was decided to continue.
why-chose-retry = It was decided to run it again.
why-chose-skip = It was decided to skip it.
why-at-capacity = The model was at capacity, so it waited.
why-finished = { $tools ->
    [0] The turn finished.
    [one] The turn finished, after 1 tool.
   *[other] The turn finished, after { $tools } tools.
}
why-stopped = The turn was stopped.
why-failed = The turn ended early: { $error }
why-answered = Answered.
why-refused = The reply could not be posted: { $error }
why-deleted = The thread was deleted.

## How it stands

why-now-queued = Now: it is number { $place } in the queue.
why-now-behind-pause = Now: it is number { $place } in the queue, behind a paused turn.
why-now-held = Now: it is held until somebody types `/continue` or `/skip`.
why-now-paused = Now: it is paused until somebody types `/continue`, `/retry` or `/skip`.
why-now-asking = Now: the agent waits for the answer to its question.
why-now-running = Now: the agent is working on it.
why-now-undelivered = Now: the reply is on disk, and waits to be posted.
why-joined = It was typed right after another message, and went as part of that.

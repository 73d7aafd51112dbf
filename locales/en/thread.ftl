# Everything that Threadkeeper says in a thread. The text is Discord's Markdown.

## Turns

working = Working…
working-since = started { $time }
working-tools = { $count ->
    [one] 1 tool done
   *[other] { $count } tools done
}
no-answer = Done. The agent gave no answer.
compacted = The conversation was compacted.
cannot-compact = This agent cannot compact a conversation. `/new` starts a fresh one.
turn-failed = ❌ { $agent } reported an error:
    { $error }
turn-login = ❌ { $agent } is not logged in. Log in on the machine that runs the bridge, then send your message again.
    { $error }
turn-incomplete = ⚠️ The agent stopped early: { $reason }
stopped = ⏹️ Stopped. The conversation is kept.
stopped-before-start = ⏹️ Stopped while waiting for the agent. The conversation is kept.
stopped-time-limit = ⏹️ Stopped: the turn ran past its time limit (`limits.max_turn_time`). The conversation is kept.
stopped-silence = ⏹️ Stopped: the agent was silent for too long (`limits.silence_timeout`). The conversation is kept.
stopped-approvals = ⏹️ Stopped: this agent was started to ask less than it now must. The conversation is kept, so tell it to go on.
background-ended = ⏹️ The agent has ended, and with it what it ran in the background: { $titles }
at-capacity = ⏳ The model is at capacity. I will keep retrying, up to 30 seconds apart. `/stop` gives up.
context-percent = context { $percent }% used
context-tokens = context { $tokens } tokens
late = late
whole-attached = This is long, so the whole of it is attached.
files-refused = ⚠️ Could not upload { $names }: { $error }
greeting = Send a message to start, or `/help` for the commands.

## The queue

queued = Queued, with { $ahead } ahead of it.
queued-behind-pause = Queued. It waits until the paused turn is decided: `/continue`, `/retry` or `/skip`.
queued-behind-question = Queued, and not taken as an answer. The agent still waits for one: use the buttons, type just the answer, `/deny REASON` or `/stop`.
steered = Passed to the running turn.
steer-returned = The turn did not take this in, so it is queued: { $text }
withdrawn = { $count ->
    [one] Took 1 message out of the queue.
   *[other] Took { $count } messages out of the queue.
}
held = ⏸️ { $count ->
    [one] This message will not run unless you say so:
   *[other] These { $count } messages will not run unless you say so:
}
held-more = …and { $count } more, which `/queue` lists.
held-choices = -# Or type `/continue` to run, `/skip` to drop.
standing-steering = passed to the running turn
standing-old = posted a long time ago
standing-stopped = posted before the stop
standing-unknown-steer = the agent may already have seen it
standing-agent-failed = the agent could not start
standing-restored = it may have run since the backup was taken
queue-empty = The queue is empty.
queue-hint = -# `/queue drop N` takes one out, and `/queue clear` all.

## Recovery

interrupted = ⏸️ **Paused.** This turn was interrupted, and nothing has been run again.
    > { $text }
    { $cause }
interrupted-finished = Finished ({ $count }):
interrupted-unknown = Started, outcome unknown:
interrupted-no-tools = No tool is known to have started.
interrupted-choices = -# `/continue` has the agent pick up, `/retry` sends the prompt again, `/skip` drops it. A new message takes its place.
auto-continued = ▶️ The turn was interrupted. { $cause } Continuing it without asking ({ $count } of { $limit }).
resolved-continue = ▶️ Continued.
resolved-retry = 🔁 Run again.
resolved-skip = ⏭️ Skipped.
resolved-replace = ⏭️ A new message took its place.
outdated = -# No longer current.
waiting-for-slot = Waiting for a free agent: all `limits.live_agents` are busy in other threads.
start-failed = ❌ { $agent } could not start. { $cause }
stderr = The end of its stderr:
    { $output }
fresh-session = ⚠️ The agent no longer has this conversation, so it starts fresh, without the earlier context.
quarantined = 🛑 This thread is quarantined, and takes no messages: { $error }. Other threads are not affected. If it is damaged, `threadkeeper journal repair` brings it back; if it is too new, upgrade Threadkeeper. Meanwhile, mention me in a channel for a new one.
history-withheld = ⚠️ I cannot read this thread's history, so what was posted while I was away has not run. Give the bot the Read Message History permission.
thread-refused = ❌ I could not open a thread for that, so nothing was run: { $error }. The bot needs the Create Public Threads permission here.
internal-error = ❌ That failed inside Threadkeeper, and was not accepted. The bridge's log has the details.
cause-exited = The agent exited with code { $code }.
cause-killed = The agent was killed by signal { $signal }.
cause-ended = The bridge was stopped, and ended the agent.
cause-abandoned = The bridge was away for longer than `recovery.detach_grace`, so the agent was ended.
cause-keeper-lost = The agent's processes were lost, as in a reboot or a kill.
cause-log-failed = The agent was ended because its output could not be kept: { $error }
cause-program-missing = The program { $program } was not found. Install it, or set its `command` in the config.
cause-dir-missing = The directory { $dir } does not exist. Restore it, or choose another with `/path`.
cause-dir-forbidden = The sandbox does not open { $dir }: it is hidden, or outside this project. Choose another directory with `/path`.
cause-no-sandbox = Nothing on this machine can confine an agent: { $error } Install bubblewrap and restart the bridge, or set `enabled = false` under `[sandbox]` to run agents with all your rights.
cause-project-missing = This thread's project, { $project }, is no longer in the config, and it must not get another's settings. Give the project that name again, or mention me in a channel for a new thread.
cause-login = It is not logged in: { $error } Log in on the machine that runs the bridge.
cause-garbage = It printed something that is not its protocol: { $line } Check its `command` and `protocol` in the config.
cause-timeout = It did not finish starting within `limits.start_timeout`.
button-continue = Continue
button-retry = Run again
button-skip = Skip
button-run = Run

## Questions and approvals

approval = 🔐 Allow { $tool }?
approval-command = 🔐 Allow this command?
approval-edit = 🔐 Allow this change?
approval-read = 🔐 Allow reading this?
approval-skill = 🔐 Allow the skill { $skill }?
approval-mcp = 🔐 Allow the tool { $tool } of { $server }?
approval-dir = In { $dir }
approval-files = Files: { $files }
approval-options = With:
    { $options }
always-command = **Always allow** covers exactly this command in this directory, for the rest of this conversation.
always-exact = **Always allow** covers exactly this request, for the rest of this conversation.
always-edit = **Always allow** covers any change to just these files, for the rest of this conversation.
always-read = **Always allow** covers any reading of just these files, for the rest of this conversation.
always-tool = **Always allow** covers this with any arguments, for the rest of this conversation.
trust = 🔐 Trust this repository's settings? They can start programs, and allow or deny tools, with nobody asked: { $files }
    { "" }**Trust** holds for this project until those files change. **Run without** ignores them in this thread.
unshown = 🚫 The agent asked for something that could not be read or shown whole, so it was denied
button-trust = Trust
button-distrust = Run without
settled-trusted = ✅ Trusted.
settled-distrusted = 🚫 Ignored in this thread.
approval-hint = Or type yes, no, or “no, …” with a reason.
plan = 📋 Go ahead with this plan?
question-hint = Or type a number, a label or your own answer.
question-hint-text = Type your answer.
question-hint-secret = Give a secret through its button: what you type here stays in the thread.
question-hint-order = Typed answers go in order, one to a message.
question-expires = Expires { $time }.
question-more-options = …and { $count } more, which can be typed.
forbidden = 🚫 Denied by the mode { $mode }: { $action }
button-allow = Allow once
button-always = Always allow
button-deny = Deny
button-approve = Approve
button-reject = Keep planning
button-secret = Answer privately
modal-secret = Private answer
settled-answered = ✅ Answered.
settled-allowed = ✅ Allowed.
settled-always = ✅ Always allowed in this conversation.
settled-denied = 🚫 Denied.
settled-expired = ⌛ Expired. The agent was told that nobody answered.
settled-lapsed = ⌛ Expired. You can still answer in a message.
settled-replaced = ↩️ Replaced by a newer question.
settled-cancelled = ⏹️ No longer open.
settled-secret = answered privately
# What may be typed in answer to an approval, in lower case, with a comma and a space between.
words-allow = yes, y, allow, allow once, approve
words-always = always, always allow
words-deny = no, n, deny, reject, keep planning

## Files and voice notes

download-failed = ⚠️ Could not take { $name }: { $error }
speech-off = I cannot listen to voice notes: the config names no `[speech]` endpoint. Please type it.
speech-failed = ⚠️ Could not transcribe that voice note: { $error }. Please send it again, or type it.
speech-heard = 🎙️ { $text }

## Settings

in-mode = { $mode } mode
agents-default = the agent's default
changed-new = Conversation { $number } is new: { $settings }. `/switch { $previous }` goes back.
changed-switched = Back in conversation { $number }: { $settings }.
changed-name = This conversation is now named { $name }.
changed-model = The model is now { $model }. The conversation is kept.
changed-default-model = This thread's new conversations on { $agent } will start with { $model }.
changed-provider = The provider is now { $provider }, with the model { $model }.
changed-approvals = Approvals are now `{ $approvals }`.
changed-mode = The mode is now { $mode }
changed-unlocked = Unlocked: any mode can be chosen before the next message.
changed-verbosity = The display is now `{ $mode }`.
changed-after-turn = The running turn finishes as it began. This applies from the next one.
mode-lock = -# This conversation is locked to these modes. `/new` frees the choice.
mode-read-only = read-only
unenforceable-read-only = Nothing can keep this agent from writing in a read-only mode. Turn the sandbox on (`[sandbox] enabled`), or choose another mode or agent.
unenforceable-tools = This agent cannot be held to the mode's `deny_tools` rule { $glob }. Choose another mode or agent, or take that rule out.
unenforceable-skills = This agent cannot be held to the mode's `deny_skills` rule { $glob }. Choose another mode or agent, or take that rule out.
unenforceable-own-sandbox = Its own setting { $setting } needs its own sandbox, which cannot start under Landlock. Install bubblewrap, and restart the bridge.
turn-count = { $count ->
    [one] 1 turn
   *[other] { $count } turns
}
history-empty = This conversation has no finished turn yet.
status-conversation = **Conversation { $number }**{ $name }: { $state }
status-agent = Agent: { $agent }
status-path = Path: { $path }
status-provider = Provider: { $provider }
status-model = Model: { $model }
status-mode = Mode: { $mode }
status-approvals = Approvals: `{ $approvals }`
status-sandbox = Sandbox: { $enforcer }
status-sandbox-off = Sandbox: off. The agent has all the rights of the bridge's user.
status-background = In the background, until `/stop`: { $titles }
sandbox-overview = **Writable**, beside a temporary directory: { $writable }
    { "" }**Hidden**: { $hidden }
    -# The rest is read-only. `/sandbox PATH` tells which key changes one path.
sandbox-writable = { $path } can be read and written.
sandbox-frozen = { $path } is read-only in this mode. `/mode` changes that.
sandbox-read-only = { $path } is read-only. To change that, put `writable = { $list }` under `[sandbox]` in the config, then `/config reload` and `/new`.
sandbox-hidden = { $path } is hidden. To change that, put `visible = { $list }` or `writable = { $list }` under `[sandbox]` in the config, then `/config reload` and `/new`.
sandbox-private = { $path } is Threadkeeper's own, and stays hidden.
status-backlog = Queued: { $queued } · Undelivered replies: { $undelivered }
state-idle = idle
state-starting = starting
state-running = running
state-asking = waiting for an answer
state-paused = paused
handoff = This continues the conversation in a terminal on the bridge's machine. Use one place at a time; `/cancel` lets go of it here.
    { $command }
handoff-unused = This conversation has not reached the agent yet, so there is nothing to continue.
handoff-unknown = I do not know how to continue this agent's conversations in a terminal.
reloaded = The config was reloaded.
reload-failed = ❌ The old config stays in force.
    { $error }

## Refusals

usage = Usage: { $synopsis }
command-with-files = A command cannot keep files, so nothing was done. Send the command and the files as two messages.
typo = There is no command { $word }. Did you mean `/{ $nearest }`? If that was for the agent, put a word before it.
choices = Choices: { $choices }
no-choices = There is nothing to choose from.
admins-only = Only an admin may do that (`discord.admins`).
not-allowed = You may not use this bot here.
channel-flooded = Too much is waiting in this channel, so that was not run. Try again in a moment.
too-fast = That is over { $limit } messages a minute. Messages are refused until you slow down, so send them again then.
unknown-agent = There is no agent { $name }. { $choices }
unknown-model = The agent offers no model { $name }. { $choices }
unknown-level = The model has no reasoning level { $name }. { $choices }
unknown-provider = The agent has no provider { $name }. { $choices }
unknown-conversation = There is no conversation { $name }. { $choices }
path-relative = { $path } is not absolute. Start it with `/` or `~`.
path-missing = { $path } is not a directory. It must be in or below one of these. { $choices }
path-outside = { $path } is outside this project. It must be in or below one of these. { $choices }
command-before-restore = { $command } was posted before the journal was restored, so it was not run now. Send it again if it is still wanted.
refused-stale = That is no longer open: it was answered, replaced or has expired. Nothing was changed.
refused-no-thread = That works in a thread of mine. Mention me in a channel to open one.
refused-queue-full = The queue is full ({ $limit }), so that was not accepted. Send it again once there is room, or use `/queue clear`.
refused-outbox-full = Too many replies are waiting to be posted. Try again once they are.
refused-not-queued = No such entry can be dropped. The queue holds { $count }; `/queue` lists them.
refused-nothing-to-stop = Nothing is running.
refused-nothing-paused = Nothing is paused or held.
refused-unseen = That was typed before the notice was posted, so nothing was decided. Read it, and decide again.
refused-nothing-to-steer = No turn is running that could take it, so it was not sent. Send it as an ordinary message.
refused-cannot-steer = This agent cannot be steered in this turn, so it was not sent. An ordinary message will queue.
refused-cannot-steer-files = A steer cannot carry files, so it was not sent. An ordinary message will queue.
refused-no-such-option = That is not one of the options.
refused-no-such-conversation = There is no such conversation. `/list` shows them.
refused-no-such-mode = There is no such mode. { $choices }
refused-mode-locked = This conversation is locked to the { $group } modes, which keeps its system prompt stable, so it cannot switch to { $mode }. `/new` starts one that can. { $choices }
refused-no-other-mode = This conversation's group has no other mode. `/new` frees the choice.

## Commands, in at most 100 characters each

help-stop = Stop the running turn, and keep the conversation
help-steer = Add something to the running turn
help-continue = Have the agent pick up a paused turn, or run held messages
help-retry = Send a paused turn's prompt again
help-skip = Drop a paused turn, or held messages
help-queue = List or drop queued messages
help-new = Start a new conversation
help-cancel = Stop, and start a new conversation
help-list = List this thread's conversations
help-switch = Go back to an earlier conversation
help-name = Name this conversation
help-compact = Have the agent shorten its context
help-history = Show the latest turns
help-status = Show the agent, its settings and the queue
help-agent = Start a conversation on another agent
help-path = Start a conversation in another directory
help-model = Change the model, and keep the conversation
help-reasoning = Change the reasoning level
help-provider = Change the provider
help-mode = Change what the agent may do
help-approvals = Choose how much is asked
help-sandbox = Show what the agent can reach, or why a path is closed to it
help-unlock = Free this conversation's choice of mode (admins)
help-worktree = Start a conversation in a git worktree of this thread's own, or list or remove those
help-diff = Show what this thread, or one turn, has changed
help-handoff = Show how to continue this conversation in a terminal
help-quiet = Choose how much progress is shown
help-config = Reload the config file (admins)
help-help = List the commands
line-too-long = That line is over 1 MiB, and was not sent. Put it in a file, and name the file.
left = I will stay out of this thread until somebody mentions me. Commands still work.
help-leave = Wait for a mention before answering here again
thread-untitled = New task
private-answer-refused = Discord refused the answer ({ $error }). Type the command as a message instead.
reply-lost = The message that you replied to is gone, so the agent gets only yours.
working-retry = ⚠️ The model's server failed, and the agent is trying again: { $error }
working-compaction = The agent is compacting the conversation to make room.
turn-context-full = ❌ The conversation no longer fits the model. `/compact` shortens it, and `/new` starts a fresh one. Then send your message again.
    { $error }
usage-limit-until = ⏳ The agent has reached its usage limit, which ends { $time } ({ $relative }). This turn and the queue go on by themselves then. `/stop` gives up.
usage-limit = ⏳ The agent has reached its usage limit. I will try again, up to 30 minutes apart, and the queue waits. `/stop` gives up.
cut-attached = This is longer than 1 MiB, so it was cut there. That much is attached; ask for the rest in a file.
as-file = ⚠️ Discord refused this message ({ $error }), so it is attached.
as-text-shortened = -# { $count } messages' worth is left out here. `threadkeeper replay` has all of it.
unposted = ⚠️ A message is missing here, because Discord refused it in every form: { $error }. `threadkeeper replay` has it, or ask the agent to say it differently.
unreachable = ⚠️ I cannot post in one of your threads: { $error }. Once that is mended, `/history` there shows how its turns ended. `threadkeeper replay` has all that you missed.
standing-model-unavailable = the model could not take it in many tries
task-not-run = The task after the command was not run. Send it again once the command is right.
two-commands = A message can hold one command, and then a task. Send `/{ $second }` by itself.
agent-commands = { $agent }'s own commands: { $commands }
repaired = 🩹 This thread's journal was damaged, and has been repaired. { $lost ->
    [0] No event is known to be lost.
    [one] One event was lost, so check `/status`.
   *[other] { $lost } events were lost, so check `/status`.
} Whatever was unfinished asks before it runs.
disk-failing = 🛑 I cannot write to my disk, so everything here waits: { $error }. Nothing is lost, and all goes on once that is mended. `/stop` still ends the agent.
stopped-unrecorded = ⏹️ The agent has been ended. I cannot write to my disk, so the rest waits until that is mended.
repaired-without-settings = 🛑 This thread's journal was damaged, and its agent and directory are among what was lost, so it cannot go on. Mention me in a channel for a new one. `threadkeeper replay` shows what was saved.
missed = ⚠️ I could not post here for a while, so something is missing above. `/history` shows how the turns ended.
help-undo = Take back the latest turns, files and conversation together
help-redo = Take back the latest undo
help-fork = Go on from a turn in a new thread and worktree
help-commit = Commit this thread's work
help-merge = Bring this worktree's work onto the branch that it came from
help-pr = Push this branch and open a pull request
help-adopt = Continue one of the agent's sessions, such as one begun in a terminal
words-assent = ok, okay, k, yep, yeah, sure, fine, go, go ahead, do it, proceed, lgtm, looks good, sounds good, great, approved, thanks
overflow = ⚠️ Over 1,000 messages were waiting to be posted here, so some of what the agent sent next was left out, and its requests were denied. Ask it again for what you miss.

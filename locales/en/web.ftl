# The web console.

web-link = [Open the console](<{ $link }>). The link works once, within { $minutes } minutes. Whoever opens it acts as you.
web-only-private = A sign-in link is never posted where others could read it. Pick `/web` from the list of slash commands in Discord, which answers in private, or run `threadkeeper web`.
web-off = The web console is off. `listen = 8765` under `[web]` in the config, and a restart, turn it on.
web-revoked = Your sign-ins and unused links are ended ({ $count }).
board-idle = Recent
web-board = Board
web-usage = Usage
web-thread = Thread
web-review = Review
web-timeline = Timeline
web-search = Search
web-search-about = Words or file names
web-sign-in = Sign in
web-sign-out = Sign out
web-sign-in-about = This browser will stay signed in for { $days } days, and can run agents as you.
web-signed-out = This browser is not signed in. Get a link with `/web` in Discord, or with `threadkeeper web` on the bridge's machine.
web-link-invalid = This link was used, has expired or was revoked. `/web` or `threadkeeper web` makes a new one.
web-too-many-attempts = Too many wrong links were tried. Try again in a minute.
web-not-allowed = You are no longer allowed to use this bridge, or Discord cannot confirm that you are.
web-undecided = Your sign-in cannot be checked until the bridge reaches Discord and its journal. Try again in a moment.
web-wrong-host = The console does not answer to this address. To reach it by this name, set `web.public_url`.
web-wrong-origin = That request did not come from the console's own pages, so nothing was done. Behind a proxy, set `web.public_url`.
web-problem = That did not work
web-failed = Something failed: { $error }
web-no-page = There is no such page.
web-no-thread = There is no such thread, or you cannot read it.
web-no-file = That file is no longer kept.
web-no-project = There is no such project, or you cannot post in any of its channels.
web-several-hosts = With several hosts, a thread begins in Discord. You can follow it here.
web-not-served = This bridge does not run this thread now, so nothing was sent. A Discord thread needs the Discord token.
web-read-only = You cannot post in this thread or its project in Discord, so you can only read it here.
web-too-many-pages = Too many pages are open, so this one is not kept current.
web-offline = The connection is lost. This page will catch up when it is back.
web-sending = Sending…
web-unconfirmed = Not confirmed yet: the bridge cannot be reached. Trying again, which cannot send it twice.
web-dismiss = Dismiss
web-empty = Type something, or attach a file.
web-incomplete = That did not arrive whole, so nothing was done. Try again.
web-file-too-large = Nothing was sent: { $name } has more than { $limit } MiB (`limits.attachment_mib`).
web-text-too-long = Nothing was sent: the text has more than { $limit } KiB. Attach it as a file.
web-too-many-files = Nothing was sent: a message takes { $limit } files at most.
web-new-thread = A task for a new thread
web-project = Project
web-start = Start
web-message = A message, or a /command
web-send = Send
web-steer = Steer
web-attach = Attach
web-commands = Commands
web-choose = Choose
web-earlier = Earlier
web-latest = Back to the latest
web-why = trace
web-why-title = What became of this message
web-withdrawn = withdrawn
web-open-fork = Open the fork
web-tools = { $count ->
    [one] 1 tool call
   *[other] { $count } tool calls
}
web-tool-running = running
web-tool-done = done
web-tool-failed = failed or cut short
web-scope = What to show
web-whole-thread = Whole thread
web-turn = Turn { $turn }
web-review-hint = { $count ->
    [one] 1 file has
   *[other] { $count } files have
} changed. Tap a line to comment on it, or use the arrow keys.
web-more-files = More files ({ $count })
web-more-lines = Further lines are not shown ({ $count }).
web-comment = Your comment
web-comment-on-line = Comment on line
web-cancel = Cancel
web-add = Add
web-comments = Your comments gather here
web-send-comments = Send to the agent
web-no-usage = No turn has run in this time.
web-all-events = Show the bookkeeping too
web-reattach = Attach these again:
web-tokens-in = tokens in
web-tokens-out = tokens out

# Checkpoints, undo, forks, worktrees and landing.

worktree-failed = ❌ Could not make a git worktree. `/path` chooses another directory.
    { $error }
diff-failed = ❌ Could not get the diff.
    { $error }
diff-too-large = The patch is too large to attach.
diff-holds-token = The patch holds the bot's token or the journal's password, so it is not attached. Move that file, or have git ignore it.
diff-empty = This thread has changed nothing here.
diff-empty-turn = Turn { $turn } changed no file.
diff-empty-path = This thread has changed nothing in { $path }.
diff-outside = ❌ { $path } is not in this conversation's directory. Give a path from there, such as `src`.
changes = { $files ->
    [one] 1 file
   *[other] { $files } files
}, +{ $added } −{ $removed }
turn-changed = -# Turn { $turn } changed { $changes }
turn-changed-names = It changed { $changes }: { $files }. `/undo` takes that back.
too-large = ⚠️ Too large or unreadable for a checkpoint, so not shown and never undone: { $files }
no-checkpoint = ⚠️ This turn cannot be undone, because no checkpoint could be taken: { $error }
button-diff = Diff
button-undo = Undo
button-worktree = Use a worktree
button-run-here = Run here now
button-cancel = Cancel
button-overwrite = Overwrite
button-merge = Merge
button-resolve = Ask the agent
local-thread = thread { $thread } ({ $title })
tree-awaited = ⏳ **Waiting for { $holder }**, which is writing in this checkout. This starts when that turn ends.
    -# `/worktree` starts it now, in a new conversation on a branch of its own. `/continue` runs it here now, and undoing either turn may then undo parts of the other.
tree-busy = ❌ Nothing was changed, because { $holder } is writing in that checkout. Try again when its turn has ended.
setup-failed = ⚠️ The project's `worktree_setup` failed. The turn runs all the same.
    { $error }
undone = ↩️ **{ $count ->
    [one] Undid turn { $last }
   *[other] Undid turns { $first } to { $last }
}:** { $prompt }
redone = ↪️ **{ $count ->
    [one] Redid turn { $last }
   *[other] Redid turns { $first } to { $last }
}:** { $prompt }
restored = { $count ->
    [0] No file had to change.
    [one] Restored { $files }.
   *[other] Restored { $count } files: { $files }.
}
restored-left = ⚠️ Left alone, being too large, ignored by git or just edited: { $files }
memory-rewound = The agent's memory is back at that point too.
memory-forked = The agent remembers the conversation up to there.
memory-recap = The agent cannot go back to that point, so it starts a new conversation and is given a recap of the turns up to there.
undone-hint = -# Commits, ignored files, databases and whatever went over the network stay as they are. `/redo` takes this back.
redone-hint = -# `/undo` takes this back.
edited-since = ✋ **Nothing was changed.** These files may have been edited since, and those edits would be overwritten: { $files }
proposal-hint = -# Or type `/continue` for “{ $label }”, or `/skip`.
decided-yes = ✅ Agreed.
decided-no = Cancelled.
restore-failed = ❌ Nothing was changed, because the files could not be compared with their checkpoint.
restore-broke-off = ❌ Not all files could be restored, and the conversation is as it was. The same command tries the rest.
standing-not-undone = it was to follow an undo that did not happen
fork-starter = 🍴 Fork { $number } of { $source }, from turn { $turn }
fork-title = { $title } (fork { $number })
fork-begun = 🍴 This goes on from turn { $turn } of { $source }, with its files, in a worktree of its own.
forked = 🍴 Forked into { $thread }, on the branch { $branch }.
forked-here = 🍴 No thread can be opened beside this one, so the fork is a conversation here, on the branch { $branch }.
fork-failed = ❌ Could not fork. This thread is as it was.
changed-inherited = Conversation { $number } goes on from there: { $settings }
    -# `/switch { $previous }` goes back.
adopt-list = The agent's latest sessions in this directory. `/adopt N` continues one.
adopt-unknown = ❌ That is none of these. `/adopt N` continues one.
adopt-none = { $agent } lists no session in this directory. `/path` chooses another.
adopt-failed = ❌ Could not read that session.
    { $error }
committed = ✅ This thread's work is committed. The latest commit is { $commit } { $subject }
commit-failed = ❌ Could not commit.
merge-planned = **Merge { $branch } into { $into }?**
    { $commits ->
    [one] 1 commit
   *[other] { $commits } commits
}, { $changes }: { $files }
merge-commits-first = That includes a new commit of all that is uncommitted.
merged = ✅ Merged. { $into } is now at { $commit }. Nothing was pushed.
merged-before = There is nothing to merge: { $into } has all of this work, at { $commit }.
merge-conflict = ⚠️ **Nothing was changed.** This work conflicts with { $into } in { $files }. The agent can resolve that here, and `/merge` then works.
merge-dirty = ⚠️ **Nothing was changed.** { $into } has uncommitted changes in { $dir }: { $files }. Commit or stash them, or have the agent look at them.
merge-failed = ❌ Could not merge.
merge-no-worktree = ❌ This conversation works in the project's own checkout, so there is nothing to merge. `/commit` commits there, and `/worktree` starts a branch.
pr-open = ✅ Pushed { $branch }. Its pull request: { $url }
pr-link = ✅ Pushed { $branch }. Open its pull request here: { $url }
pr-pushed = ✅ Pushed { $branch }. Its remote is on no code forge, so there is no pull request.
pr-failed = ❌ Could not push.
worktree-none = This thread has no worktree. `/worktree` makes one.
worktree-which = ❌ Name the branch of the worktree to remove. { $choices }
worktree-kept = ❌ The worktree was kept.
    { $error }
worktree-removed = Removed the worktree. Its work is on the branch { $branch }, but for the files that git ignores.
refused-busy = ❌ The files are in use just now. Wait for the turn to end, or `/stop` it, and try again.
refused-no-repository = ❌ This conversation's directory is not a git repository. `/path` chooses another.
refused-no-such-turn = ❌ There is no such turn. It may be undone, still running, or older than the last { $kept }.
refused-nothing-to-undo = ❌ { $count ->
    [0] This conversation has no turn to undo.
   *[other] Only { $count } can be undone in this conversation.
}
refused-nothing-to-redo = ❌ There is nothing to redo. An undo can be taken back only until the next turn.
refused-not-latest = ❌ Later turns build on that one. `/undo { $count }` undoes it together with them.
refused-no-checkpoint = ❌ Turn { $turn } has no checkpoint, so its files are not known. That takes a git repository, and `checkpoints` left on.
push-shared = ✋ **Nothing was pushed.** { $branch } is on the remote already, and others may use it. Push to it?
commit-others = ✋ **Nothing was committed.** No turn of this thread is known to have changed { $files }. Commit those too?
button-push = Push
button-commit = Commit
commit-left = Left out, since no turn of this thread changed them: { $files }
fork-left = ⚠️ Too large for a checkpoint, so not copied: { $files }
no-hooks = -# Git's hooks were not run.
local-holder = thread { $thread }
files-attached = The question below is about these { $count } files.

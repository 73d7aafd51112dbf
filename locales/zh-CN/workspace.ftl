# Simplified Chinese, model-written. Checkpoints, undo, forks, worktrees and landing.

worktree-failed = ❌ 无法创建 git 工作树。可用 `/path` 另选目录。
    { $error }
diff-failed = ❌ 无法获取差异。
    { $error }
diff-too-large = 补丁太大，无法作为附件发送。
diff-holds-token = 补丁中含有机器人的令牌或日志数据库的密码，因此未作为附件发送。请移走该文件，或让 git 忽略它。
diff-empty = 此子区没有在这里更改任何内容。
diff-empty-turn = 第 { $turn } 轮没有更改任何文件。
diff-empty-path = 此子区没有更改 { $path } 中的任何内容。
diff-outside = ❌ { $path } 不在此对话的目录中。请给出相对于该目录的路径，例如 `src`。
changes = { $files } 个文件，+{ $added } −{ $removed }
turn-changed = -# 第 { $turn } 轮更改了 { $changes }
turn-changed-names = 它更改了 { $changes }：{ $files }。`/undo` 可撤销。
too-large = ⚠️ 过大或无法读取，未存入检查点，因此不会显示也无法撤销：{ $files }
no-checkpoint = ⚠️ 无法创建检查点，因此这一轮不能撤销：{ $error }
button-diff = 差异
button-undo = 撤销
button-worktree = 使用工作树
button-run-here = 立即在此执行
button-cancel = 取消
button-overwrite = 覆盖
button-merge = 合并
button-resolve = 交给智能体
local-thread = 子区 { $thread }（{ $title }）
tree-awaited = ⏳ **正在等待 { $holder }**，它正在此检出目录中写入。那一轮结束后即会开始。
    -# `/worktree` 会立即在独立分支的新对话中开始。`/continue` 会立即在此执行，但之后撤销任何一轮都可能撤销另一轮的部分更改。
tree-busy = ❌ 未做任何更改，因为 { $holder } 正在该检出目录中写入。请等它这一轮结束后再试。
setup-failed = ⚠️ 项目的 `worktree_setup` 失败了。这一轮仍会执行。
    { $error }
undone = ↩️ **{ $count ->
    [1] 已撤销第 { $last } 轮
   *[other] 已撤销第 { $first } 至 { $last } 轮
}：** { $prompt }
redone = ↪️ **{ $count ->
    [1] 已重做第 { $last } 轮
   *[other] 已重做第 { $first } 至 { $last } 轮
}：** { $prompt }
restored = { $count ->
    [0] 没有需要更改的文件。
   *[other] 已恢复 { $count } 个文件：{ $files }。
}
restored-left = ⚠️ 以下文件过大、被 git 忽略或刚被编辑过，未作改动：{ $files }
memory-rewound = 智能体的记忆也已回到那个位置。
memory-forked = 智能体记得到那里为止的对话。
memory-recap = 智能体无法回到那个位置，因此会开始新的对话，并收到此前各轮的回顾。
undone-hint = -# 提交、被忽略的文件、数据库以及通过网络发生的操作都保持不变。`/redo` 可恢复。
redone-hint = -# `/undo` 可再次撤销。
edited-since = ✋ **未做任何改动。** 这些文件此后可能被编辑过，这些编辑会被覆盖：{ $files }
proposal-hint = -# 也可输入 `/continue` 表示“{ $label }”，或输入 `/skip`。
decided-yes = ✅ 已同意。
decided-no = 已取消。
restore-failed = ❌ 无法将文件与检查点比较，未做任何更改。
restore-broke-off = ❌ 未能恢复全部文件，对话保持原样。再次执行同一命令可处理其余文件。
standing-not-undone = 它本应在撤销之后执行，但撤销没有完成
fork-starter = 🍴 { $source } 的第 { $number } 个分叉，始于第 { $turn } 轮
fork-title = { $title }（分叉 { $number }）
fork-begun = 🍴 这里接着 { $source } 的第 { $turn } 轮继续，带有当时的文件，位于独立的工作树中。
forked = 🍴 已分叉到 { $thread }，分支为 { $branch }。
forked-here = 🍴 无法在旁边开启新的子区，因此分叉是这里的一个新对话，分支为 { $branch }。
fork-failed = ❌ 无法分叉。此子区保持原样。
changed-inherited = 对话 { $number } 从那里继续：{ $settings }
    -# `/switch { $previous }` 可返回。
adopt-list = 智能体在此目录中最近的会话。`/adopt N` 可继续其中一个。
adopt-unknown = ❌ 没有这个会话。`/adopt N` 可继续以下其中一个。
adopt-none = { $agent } 在此目录中没有列出任何会话。可用 `/path` 另选目录。
adopt-failed = ❌ 无法读取该会话。
    { $error }
committed = ✅ 此子区的工作已提交。最新的提交是 { $commit } { $subject }
commit-failed = ❌ 无法提交。
merge-planned = **将 { $branch } 合并到 { $into }？**
    { $commits } 个提交，{ $changes }：{ $files }
merge-commits-first = 其中包括一个新提交，含有所有未提交的更改。
merged = ✅ 已合并。{ $into } 现在位于 { $commit }。没有推送任何内容。
merged-before = 没有可合并的内容：{ $into } 已包含全部工作，位于 { $commit }。
merge-conflict = ⚠️ **未做任何更改。** 这些工作与 { $into } 在以下文件中冲突：{ $files }。智能体可以在这里解决，之后即可 `/merge`。
merge-dirty = ⚠️ **未做任何更改。** { $into } 在 { $dir } 中有未提交的更改：{ $files }。请提交或储藏它们，或让智能体查看。
merge-failed = ❌ 无法合并。
merge-no-worktree = ❌ 此对话直接在项目的检出目录中工作，没有可合并的内容。`/commit` 可在那里提交，`/worktree` 可开始一个分支。
pr-open = ✅ 已推送 { $branch }。它的拉取请求：{ $url }
pr-link = ✅ 已推送 { $branch }。请在此创建拉取请求：{ $url }
pr-pushed = ✅ 已推送 { $branch }。它的远程仓库不在代码托管平台上，因此没有拉取请求。
pr-failed = ❌ 无法推送。
worktree-none = 此子区没有工作树。`/worktree` 可创建一个。
worktree-which = ❌ 请指明要移除的工作树的分支。{ $choices }
worktree-kept = ❌ 工作树已保留。
    { $error }
worktree-removed = 已移除工作树。除被 git 忽略的文件外，它的工作都在分支 { $branch } 上。
refused-busy = ❌ 文件正在使用中。请等这一轮结束或用 `/stop` 停止，然后再试。
refused-no-repository = ❌ 此对话的目录不是 git 仓库。可用 `/path` 另选目录。
refused-no-such-turn = ❌ 没有这一轮。它可能已被撤销、仍在执行，或早于最近的 { $kept } 轮。
refused-nothing-to-undo = ❌ { $count ->
    [0] 此对话没有可撤销的轮次。
   *[other] 此对话只能撤销 { $count } 轮。
}
refused-nothing-to-redo = ❌ 没有可重做的内容。撤销只能在下一轮开始前恢复。
refused-not-latest = ❌ 之后的轮次建立在那一轮之上。`/undo { $count }` 可将它们一并撤销。
refused-no-checkpoint = ❌ 第 { $turn } 轮没有检查点，因此无法得知其文件。这需要 git 仓库，并且未关闭 `checkpoints`。
push-shared = ✋ **尚未推送。** 远程已有 { $branch }，可能有其他人在用。要推送到该分支吗？
commit-others = ✋ **尚未提交。** 无法确定 { $files } 是这个子区改动的。要一并提交吗？
button-push = 推送
button-commit = 提交
commit-left = 以下文件不是这个子区改动的，未提交：{ $files }
fork-left = ⚠️ 以下文件太大，无法存入检查点，因此未复制：{ $files }
no-hooks = -# 未运行 Git 钩子。
local-holder = 子区 { $thread }
files-attached = 下面的问题涉及这 { $count } 个文件。

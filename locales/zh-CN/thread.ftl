# Simplified Chinese, model-written. The text is Discord's Markdown.

## Turns

working = 处理中…
working-since = 开始于{ $time }
working-tools = 已完成 { $count } 次工具调用
no-answer = 已完成。智能体没有给出回答。
compacted = 对话已压缩。
cannot-compact = 此智能体无法压缩对话。可用 `/new` 开始新对话。
turn-failed = ❌ { $agent } 报告了错误：
    { $error }
turn-login = ❌ { $agent } 尚未登录。请在运行桥接服务的机器上登录，然后重新发送消息。
    { $error }
turn-incomplete = ⚠️ 智能体提前结束了：{ $reason }
stopped = ⏹️ 已停止。对话已保留。
stopped-before-start = ⏹️ 已在等待智能体时停止。对话已保留。
stopped-time-limit = ⏹️ 已停止：本轮超过了时限（`limits.max_turn_time`）。对话已保留。
stopped-silence = ⏹️ 已停止：智能体长时间没有输出（`limits.silence_timeout`）。对话已保留。
stopped-approvals = ⏹️ 已停止：这个智能体启动时的审批级别比现在宽松。对话已保留，让它继续即可。
background-ended = ⏹️ 智能体已结束，它在后台运行的任务也随之结束：{ $titles }
at-capacity = ⏳ 模型已满负荷。我会持续重试，间隔最长 30 秒。`/stop` 可以放弃。
context-percent = 上下文已用 { $percent }%
context-tokens = 上下文 { $tokens } 个 token
late = 延迟执行
whole-attached = 内容较长，全文见附件。
files-refused = ⚠️ 无法上传 { $names }：{ $error }
greeting = 发送消息即可开始，或用 `/help` 查看命令。

## The queue

queued = 已排队，前面还有 { $ahead } 条。
queued-behind-pause = 已排队。需要先处理暂停的那一轮：`/continue`、`/retry` 或 `/skip`。
queued-behind-question = 已排队，没有被当作回答。智能体仍在等待：请点按钮、只输入答案，或用 `/deny 理由`、`/stop`。
steered = 已传给正在进行的这一轮。
steer-returned = 这一轮没有接收此消息，已改为排队：{ $text }
withdrawn = 已从队列中移除 { $count } 条消息。
held = ⏸️ 以下 { $count } 条消息需要你确认后才会执行：
held-more = …另有 { $count } 条，可用 `/queue` 查看。
held-choices = -# 也可以输入 `/continue` 执行，或 `/skip` 丢弃。
standing-steering = 已传给正在进行的这一轮
standing-old = 发送于很久以前
standing-stopped = 发送于停止之前
standing-unknown-steer = 智能体可能已经看到
standing-agent-failed = 智能体未能启动
standing-restored = 备份之后可能已经执行过
queue-empty = 队列为空。
queue-hint = -# `/queue drop N` 移除一条，`/queue clear` 全部移除。

## Recovery

interrupted = ⏸️ **已暂停。** 这一轮被中断了，没有重新执行任何内容。
    > { $text }
    { $cause }
interrupted-finished = 已完成（{ $count }）：
interrupted-unknown = 已开始，结果未知：
interrupted-no-tools = 据已知情况，没有工具开始运行。
interrupted-choices = -# `/continue` 让智能体接着做，`/retry` 重新发送提示，`/skip` 放弃。发送新消息则会取代这一轮。
auto-continued = ▶️ 这一轮被中断了。{ $cause }正在自动继续（第 { $count } 次，最多 { $limit } 次）。
resolved-continue = ▶️ 已继续。
resolved-retry = 🔁 已重新执行。
resolved-skip = ⏭️ 已跳过。
resolved-replace = ⏭️ 已被新消息取代。
outdated = -# 已失效。
waiting-for-slot = 正在等待空闲的智能体：`limits.live_agents` 个名额都被其他子区占用。
start-failed = ❌ { $agent } 无法启动。{ $cause }
stderr = 其 stderr 的末尾：
    { $output }
fresh-session = ⚠️ 智能体已找不到这段对话，将重新开始，不含之前的上下文。
quarantined = 🛑 此子区已被隔离，不再接收消息：{ $error }。其他子区不受影响。如果是数据损坏，`threadkeeper journal repair` 可以恢复；如果是版本过新，请升级 Threadkeeper。在此期间，可在频道中提及我来新建子区。
history-withheld = ⚠️ 我无法读取此子区的历史消息，所以我离线期间的消息没有执行。请授予机器人“阅读消息历史记录”权限。
thread-refused = ❌ 我无法为此创建子区，所以没有执行任何内容：{ $error }。机器人在这里需要“创建公共子区”权限。
internal-error = ❌ Threadkeeper 内部出错，此消息未被接收。详情见桥接服务的日志。
cause-exited = 智能体已退出，退出码为 { $code }。
cause-killed = 智能体被信号 { $signal } 终止。
cause-ended = 桥接服务被停止，并结束了智能体。
cause-abandoned = 桥接服务离线的时间超过了 `recovery.detach_grace`，智能体已被结束。
cause-keeper-lost = 智能体的进程已丢失，可能是机器重启或进程被终止。
cause-log-failed = 智能体的输出无法保存，因此已被结束：{ $error }
cause-program-missing = 找不到程序 { $program }。请安装它，或在配置中设置其 `command`。
cause-dir-missing = 目录 { $dir } 不存在。请恢复它，或用 `/path` 另选一个。
cause-dir-forbidden = 沙箱不会开放 { $dir }：它被隐藏，或不在此项目内。请用 `/path` 选择其他目录。
cause-no-sandbox = 这台机器上没有可以隔离智能体的机制：{ $error } 请安装 bubblewrap 并重启桥接服务，或在 `[sandbox]` 下设置 `enabled = false`，让智能体以你的全部权限运行。
cause-project-missing = 此子区的项目 { $project } 已不在配置中，且不能使用其他项目的设置。请把项目改回这个名称，或在频道中提及我以开启新子区。
cause-login = 它尚未登录：{ $error } 请在运行桥接服务的机器上登录。
cause-garbage = 它输出了不符合协议的内容：{ $line } 请检查配置中的 `command` 和 `protocol`。
cause-timeout = 它未能在 `limits.start_timeout` 内完成启动。
button-continue = 继续
button-retry = 重新执行
button-skip = 跳过
button-run = 执行

## Questions and approvals

approval = 🔐 允许 { $tool } 吗？
approval-command = 🔐 允许运行这条命令吗？
approval-edit = 🔐 允许这项修改吗？
approval-read = 🔐 允许读取这些内容吗？
approval-skill = 🔐 允许使用技能 { $skill } 吗？
approval-mcp = 🔐 允许使用 { $server } 的工具 { $tool } 吗？
approval-dir = 目录：{ $dir }
approval-files = 文件：{ $files }
approval-options = 附带：
    { $options }
always-command = **始终允许**仅涵盖在此目录下完全相同的这条命令，在本次对话内有效。
always-exact = **始终允许**仅涵盖完全相同的这项请求，在本次对话内有效。
always-edit = **始终允许**仅涵盖对这些文件的任何修改，在本次对话内有效。
always-read = **始终允许**仅涵盖对这些文件的任何读取，在本次对话内有效。
always-tool = **始终允许**涵盖以任意参数使用它，在本次对话内有效。
trust = 🔐 信任这个仓库的设置吗？它们可以不经询问就启动程序、允许或禁止工具：{ $files }
    { "" }**信任**在此项目内有效，直到这些文件发生变化。**不使用**则在此子区中忽略它们。
unshown = 🚫 智能体的一项请求无法读取或无法完整显示，因此已被拒绝
button-trust = 信任
button-distrust = 不使用
settled-trusted = ✅ 已信任。
settled-distrusted = 🚫 已在此子区中忽略。
approval-hint = 也可以输入“是”“否”，或“不，……”并说明理由。
plan = 📋 按此计划执行吗？
question-hint = 也可以输入序号、选项名称或你自己的回答。
question-hint-text = 请输入你的回答。
question-hint-secret = 机密内容请通过按钮填写：在这里输入的文字会留在子区中。
question-hint-order = 输入的回答按顺序对应，每条消息回答一题。
question-expires = { $time }过期。
question-more-options = …另有 { $count } 项，可直接输入。
forbidden = 🚫 已被 { $mode } 模式拒绝：{ $action }
button-allow = 允许一次
button-always = 始终允许
button-deny = 拒绝
button-approve = 批准
button-reject = 继续规划
button-secret = 私密回答
modal-secret = 私密回答
settled-answered = ✅ 已回答。
settled-allowed = ✅ 已允许。
settled-always = ✅ 已始终允许。
settled-denied = 🚫 已拒绝。
settled-expired = ⌛ 已过期。已告知智能体无人回答。
settled-lapsed = ⌛ 已过期。你仍可以发消息回答。
settled-replaced = ↩️ 已被新的问题取代。
settled-cancelled = ⏹️ 已关闭。
settled-secret = 已私密回答
# What may be typed in answer to an approval, in lower case, with a comma and a space between.
words-allow = 是, 是的, 好, 好的, 可以, 同意, 允许, 允许一次, 批准, yes, y, allow, allow once, approve
words-always = 始终, 始终允许, 总是允许, always, always allow
words-deny = 否, 不, 不行, 不要, 拒绝, 继续规划, no, n, deny, reject, keep planning

## Files and voice notes

download-failed = ⚠️ 无法获取 { $name }：{ $error }
speech-off = 我无法听取语音消息：配置中没有 `[speech]` 端点。请改用文字。
speech-failed = ⚠️ 无法转写这条语音消息：{ $error }。请重新发送，或改用文字。
speech-heard = 🎙️ { $text }

## Settings

in-mode = { $mode } 模式
agents-default = 智能体的默认值
changed-new = 已新建对话 { $number }：{ $settings }。用 `/switch { $previous }` 可以返回。
changed-switched = 已回到对话 { $number }：{ $settings }。
changed-name = 此对话已命名为 { $name }。
changed-model = 模型已改为 { $model }。对话已保留。
changed-default-model = 此子区中使用 { $agent } 的新对话将默认使用 { $model }。
changed-provider = 提供方已改为 { $provider }，模型为 { $model }。
changed-approvals = 审批方式已改为 `{ $approvals }`。
changed-mode = 模式已改为 { $mode }
changed-unlocked = 已解锁：在下一条消息之前可以选择任意模式。
changed-verbosity = 显示方式已改为 `{ $mode }`。
changed-after-turn = 正在进行的这一轮仍按原设置完成，此更改从下一轮起生效。
mode-lock = -# 此对话已锁定在这些模式中。用 `/new` 可以重新选择。
mode-read-only = 只读
unenforceable-read-only = 在只读模式下，没有办法阻止这个智能体写入。请开启沙箱（`[sandbox] enabled`），或改用其他模式或智能体。
unenforceable-tools = 无法让这个智能体遵守该模式的 `deny_tools` 规则 { $glob }。请改用其他模式或智能体，或删除这条规则。
unenforceable-skills = 无法让这个智能体遵守该模式的 `deny_skills` 规则 { $glob }。请改用其他模式或智能体，或删除这条规则。
unenforceable-own-sandbox = 它自己的设置 { $setting } 需要它自带的沙箱，而该沙箱无法在 Landlock 下启动。请安装 bubblewrap，然后重启桥接服务。
turn-count = { $count } 轮
history-empty = 此对话还没有已完成的轮次。
status-conversation = **对话 { $number }**{ $name }：{ $state }
status-agent = 智能体：{ $agent }
status-path = 路径：{ $path }
status-provider = 提供方：{ $provider }
status-model = 模型：{ $model }
status-mode = 模式：{ $mode }
status-approvals = 审批：`{ $approvals }`
status-sandbox = 沙箱：{ $enforcer }
status-sandbox-off = 沙箱：已关闭。智能体拥有桥接服务所属用户的全部权限。
status-background = 后台运行中（`/stop` 可结束）：{ $titles }
sandbox-overview = **可写**（另有一个临时目录）：{ $writable }
    { "" }**隐藏**：{ $hidden }
    -# 其余均为只读。`/sandbox PATH` 会说明哪个配置项能改变某个路径。
sandbox-writable = { $path } 可读可写。
sandbox-frozen = { $path } 在此模式下为只读。可用 `/mode` 更改。
sandbox-read-only = { $path } 为只读。如需更改，请在配置的 `[sandbox]` 下写入 `writable = { $list }`，然后执行 `/config reload` 和 `/new`。
sandbox-hidden = { $path } 已被隐藏。如需更改，请在配置的 `[sandbox]` 下写入 `visible = { $list }` 或 `writable = { $list }`，然后执行 `/config reload` 和 `/new`。
sandbox-private = { $path } 是 Threadkeeper 自己的文件，始终隐藏。
status-backlog = 排队中：{ $queued } · 未送达的回复：{ $undelivered }
state-idle = 空闲
state-starting = 启动中
state-running = 运行中
state-asking = 等待回答
state-paused = 已暂停
handoff = 在桥接服务所在机器的终端中运行此命令，即可继续这段对话。同一时间请只在一处使用；`/cancel` 可在这里放开它。
    { $command }
handoff-unused = 此对话还没有发给智能体，没有可继续的内容。
handoff-unknown = 我不知道如何在终端中继续此智能体的对话。
reloaded = 配置已重新加载。
reload-failed = ❌ 仍沿用旧配置。
    { $error }

## Refusals

usage = 用法：{ $synopsis }
command-with-files = 命令无法附带文件，因此没有执行。请把命令和文件分成两条消息发送。
typo = 没有 { $word } 这个命令。你是想用 `/{ $nearest }` 吗？如果这是发给智能体的，请在前面加一个词。
choices = 可选：{ $choices }
no-choices = 没有可选项。
admins-only = 只有管理员可以这样做（`discord.admins`）。
not-allowed = 你无权在这里使用此机器人。
channel-flooded = 此频道积压过多，该命令未执行。请稍后重试。
too-fast = 已超过每分钟 { $limit } 条消息。在你放慢之前消息都会被拒绝，请稍后重新发送。
unknown-agent = 没有智能体 { $name }。{ $choices }
unknown-model = 此智能体不提供模型 { $name }。{ $choices }
unknown-level = 此模型没有推理级别 { $name }。{ $choices }
unknown-provider = 此智能体没有提供方 { $name }。{ $choices }
unknown-conversation = 没有对话 { $name }。{ $choices }
path-relative = { $path } 不是绝对路径。请以 `/` 或 `~` 开头。
path-missing = { $path } 不是目录。它必须是以下目录之一或位于其中。{ $choices }
path-outside = { $path } 在此项目之外。它必须是以下目录之一或位于其中。{ $choices }
command-before-restore = { $command } 发送于日志恢复之前，因此这次没有执行。如果仍然需要，请重新发送。
refused-stale = 该项已关闭：它已被回答、被取代或已过期。没有做任何更改。
refused-no-thread = 此命令只能在我的子区中使用。在频道中提及我即可新开一个。
refused-queue-full = 队列已满（{ $limit }），此消息未被接收。请等有空位后重新发送，或使用 `/queue clear`。
refused-outbox-full = 等待发出的回复太多了。请等它们发出后再试。
refused-not-queued = 没有这样一条可移除的消息。队列中有 { $count } 条，可用 `/queue` 查看。
refused-nothing-to-stop = 当前没有正在运行的内容。
refused-nothing-paused = 当前没有暂停或待确认的内容。
refused-unseen = 这条命令发在通知之前，因此没有生效。请先阅读通知，再重新决定。
refused-nothing-to-steer = 当前没有能接收它的轮次，所以没有发送。请作为普通消息发送。
refused-cannot-steer = 此智能体在这一轮中无法接收补充，所以没有发送。普通消息会进入队列。
refused-cannot-steer-files = 补充消息不能带文件，所以没有发送。普通消息会进入队列。
refused-no-such-option = 这不是可选项之一。
refused-no-such-conversation = 没有这个对话。可用 `/list` 查看。
refused-no-such-mode = 没有这个模式。{ $choices }
refused-mode-locked = 为保持系统提示稳定，此对话已锁定在 { $group } 模式组，无法切换到 { $mode }。用 `/new` 新建对话后即可切换。{ $choices }
refused-no-other-mode = 此对话所在的模式组没有其他模式。用 `/new` 可以重新选择。

## Commands, in at most 100 characters each

help-stop = 停止正在进行的这一轮，保留对话
help-steer = 给正在进行的这一轮补充内容
help-continue = 让智能体接着做暂停的那一轮，或执行待确认的消息
help-retry = 重新发送暂停的那一轮的提示
help-skip = 放弃暂停的那一轮，或待确认的消息
help-queue = 查看或移除排队中的消息
help-new = 开始新对话
help-cancel = 停止，并开始新对话
help-list = 列出此子区的对话
help-switch = 回到之前的对话
help-name = 为此对话命名
help-compact = 让智能体压缩上下文
help-history = 显示最近几轮
help-status = 显示智能体、其设置和队列
help-agent = 用另一个智能体开始对话
help-path = 在另一个目录中开始对话
help-model = 更换模型，保留对话
help-reasoning = 更改推理级别
help-provider = 更换提供方
help-mode = 更改智能体可以做的事
help-approvals = 选择哪些操作需要询问
help-sandbox = 显示智能体能访问什么，或某个路径为何不可访问
help-unlock = 解除此对话的模式锁定（管理员）
help-worktree = 在此子区专属的 git 工作树中开始对话，或列出、移除工作树
help-diff = 显示此子区或某一轮的更改
help-handoff = 显示如何在终端中继续此对话
help-quiet = 选择显示多少进度
help-config = 重新加载配置文件（管理员）
help-help = 列出命令
line-too-long = 这一行超过 1 MiB，没有发送。请把它存成文件，再告知文件名。
left = 在有人提及我之前，我不再参与这个子区。命令仍然有效。
help-leave = 等到被提及后再在这里回答
thread-untitled = 新任务
private-answer-refused = Discord 拒绝了这条回答（{ $error }）。请改为以消息形式输入该命令。
reply-lost = 你回复的那条消息已不存在，智能体只会收到你的这条。
working-retry = ⚠️ 模型服务器出错，智能体正在重试：{ $error }
working-compaction = 智能体正在压缩对话以腾出空间。
turn-context-full = ❌ 对话已超出模型的容量。`/compact` 可以压缩对话，`/new` 可以开始新对话。然后请重新发送消息。
    { $error }
usage-limit-until = ⏳ 智能体已达到用量上限，将于 { $time }（{ $relative }）恢复。届时本轮和队列会自动继续。`/stop` 可以放弃。
usage-limit = ⏳ 智能体已达到用量上限。我会重试，间隔最长 30 分钟，队列将等待。`/stop` 可以放弃。
cut-attached = 内容超过 1 MiB，已在该处截断。截断前的部分见附件；其余部分请让智能体以文件发送。
as-file = ⚠️ Discord 拒绝了这条消息（{ $error }），因此改为附件。
as-text-shortened = -# 此处省略了 { $count } 条消息的内容。`threadkeeper replay` 可查看全文。
unposted = ⚠️ 此处缺少一条消息，Discord 拒绝了它的所有形式：{ $error }。`threadkeeper replay` 可查看，或让智能体换一种说法。
unreachable = ⚠️ 我无法在你的一个子区中发帖：{ $error }。问题解决后，在那里输入 `/history` 可查看各轮的结果。`threadkeeper replay` 可查看错过的全部内容。
standing-model-unavailable = 多次重试后模型仍无法处理
task-not-run = 命令之后的任务未执行。请改正命令后重新发送。
two-commands = 一条消息只能包含一个命令和随后的任务。请单独发送 `/{ $second }`。
agent-commands = { $agent } 自带的命令：{ $commands }
repaired = 🩹 此子区的日志曾损坏，现已修复，已知丢失 { $lost } 个事件，请用 `/status` 核对。未完成的工作会先询问再运行。
disk-failing = 🛑 我无法写入磁盘，这里的一切都在等待：{ $error }。内容不会丢失，问题解决后会自动继续。`/stop` 仍可结束智能体。
stopped-unrecorded = ⏹️ 智能体已结束。我无法写入磁盘，其余操作将等到问题解决后进行。
repaired-without-settings = 🛑 此子区的日志曾损坏，其智能体和目录设置已丢失，因此无法继续。请在频道中提及我来新建子区。`threadkeeper replay` 可查看保存下来的内容。
missed = ⚠️ 我曾有一段时间无法在此发帖，上面缺少一些内容。`/history` 可查看各轮的结果。
help-undo = 撤销最近的轮次，文件与对话一并恢复
help-redo = 恢复最近一次撤销
help-fork = 在新的子区和工作树中从某一轮继续
help-commit = 提交此子区的工作
help-merge = 将此工作树的工作合并回它的来源分支
help-pr = 推送此分支并创建拉取请求
help-adopt = 继续智能体的某个会话，例如在终端中开始的会话
words-assent = 行, 嗯, 没问题, 开始, 执行, 继续, ok, okay, go, lgtm
overflow = ⚠️ 这里曾有超过 1,000 条消息等待发出，因此智能体随后发送的部分内容被略去，它的请求也被拒绝。缺少的内容请让它再发一次。

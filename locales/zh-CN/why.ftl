# What became of a message. This translation is model-written.

help-why = 查看你所回复的消息（或你最近一条消息）的处理经过
why-menu = 这条消息怎么样了？

why-which = 请用 `/why` 回复一条消息，或附上它的链接。
why-unknown = 日志中没有它的记录：它不是发给机器人的，或尚未被读取，或是一条没有改变任何内容的命令。
why-dismissed = 已读取，且不会执行：发送者没有权限或发送过快，或它没有改变任何内容，或其子区已被遗忘。
why-elsewhere = 那条消息属于另一个子区，请在那里询问。
why-unreadable = 无法读取日志：{ $error }

## Steps

why-command = 由桥接服务自行处理，从未交给智能体。
why-answer = 已作为对智能体所提问题的回答。
why-admitted = 已接收并写入磁盘：“{ $text }”
why-queued = { $more ->
    [0] 排在“{ $text }”之后。
   *[other] 排在“{ $text }”及另外 { $more } 条之后。
}
why-edited = 等待期间被编辑为：“{ $text }”
why-withdrawn = 已移出队列。
why-held = 已暂缓：{ $reason }。
why-released = 已由人放行。
why-start-failed = 智能体未能启动。
why-sent = 已作为第 { $turn } 轮发送给 { $agent }。
why-continued = 已作为第 { $turn } 轮在 { $agent } 上继续。
why-steered = 已转交给正在运行的第 { $turn } 轮。
why-steer-taken = 该轮已采纳。
why-steer-returned = 该轮未采纳，因此回到了队列。
why-survived = 桥接服务重启，该轮继续运行。
why-interrupted = 该轮被中断，结果未知。
why-chose-continue = 已决定继续。
why-chose-retry = 已决定重新运行。
why-chose-skip = 已决定跳过。
why-at-capacity = 模型容量已满，因此进行了等待。
why-finished = { $tools ->
    [0] 该轮已完成。
   *[other] 该轮已完成，共调用 { $tools } 次工具。
}
why-stopped = 该轮已被停止。
why-failed = 该轮提前结束：{ $error }
why-answered = 已回复。
why-refused = 回复未能发出：{ $error }
why-deleted = 子区已被删除。

## How it stands

why-now-queued = 当前：在队列中排第 { $place } 位。
why-now-behind-pause = 当前：在队列中排第 { $place } 位，前面有一轮已暂停。
why-now-held = 当前：已暂缓，等待有人输入 `/continue` 或 `/skip`。
why-now-paused = 当前：已暂停，等待有人输入 `/continue`、`/retry` 或 `/skip`。
why-now-asking = 当前：智能体正在等待问题的回答。
why-now-running = 当前：智能体正在处理。
why-now-undelivered = 当前：回复已写入磁盘，等待发出。
why-joined = 它紧接着上一条消息发出，已与其合并发送。

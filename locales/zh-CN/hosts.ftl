# Several hosts. This translation is model-written.

help-move = 把此子区交给另一台主机
host-missed = 🔌 此子区的主机 { $host } 已离线。你的消息会被保存，等它恢复后再执行。要在别处继续，请使用 `/move HOST`。
host-returned = 🔌 { $host } 已恢复。
needs-own-host = 该命令需要此子区的主机 { $host }，但它已离线。请等它恢复后再试，或使用 `/move HOST`。
changing-hosts = 此子区现在由另一台主机负责，这次操作未被接收。请再试一次；脚本必须在那台主机上运行。

move-one-host = 只有一台主机，无处可迁移。
move-no-such-host = { $name } 不是正在运行且提供此项目的主机。{ $choices }
move-already-there = 此子区已经在那台主机上。
move-cancelled = 迁移已取消，此子区留在 { $host }。
move-abandoned = 🔌 { $to } 已离线，迁移因此取消。此子区留在 { $host }。
moving = 正在把此子区从 { $host } 迁移到 { $to }。进行中的一轮会被暂停。
cause-moved = 为了迁移此子区，智能体已被结束。
moving-waits = { $host } 上可能仍有智能体在工作，迁移要等它被结束后进行（{ $time }）。迁移到 { $host } 即可取消。
moving-loses-context = 智能体对这段对话的记忆和工作目录不会随之迁移。
moved-with-context = 📦 此子区现在运行于 { $host }，它与 { $from } 共用存储。对话和 { $path } 中的工作目录都已保留，队列、设置和提醒也是。
moved-without-context = 📦 此子区现在运行于 { $host }，目录为 { $path }。队列、设置和提醒已随之迁移。**智能体对这段对话的记忆没有迁移**，{ $from } 上的工作目录也没有，请把它需要知道的内容告诉它。

status-host = 主机：{ $host }
status-host-gone = 主机：{ $host }（已离线，由 { $here } 代为应答）
status-moving = { $line }，正在迁移到 { $to }

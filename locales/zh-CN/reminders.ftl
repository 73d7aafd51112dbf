# Simplified Chinese, model-written. Reminders and monitors, and what agents and scripts send.

name-reminder = 提醒 { $id }（{ $description }）
name-monitor = 监控 { $id }（{ $description }）
schedule-once = 一次
schedule-every = 每 { $interval }
reminder-next = 下次执行：{ $time }（{ $relative }）
reminder-running = 排队中或执行中
reminder-is-paused = 已暂停：{ $why }
reminder-added = ⏰ 已添加{ $reminder }
reminder-resumed = ⏰ 已恢复{ $reminder }
reminder-fired = ⏰ { $reminder }的时间到了。
reminder-fired-late = ⏰ { $reminder }的时间到了。本次执行已延迟，原定时间为 { $time }。
reminder-paused = ⏸️ 已暂停{ $reminder }：{ $why }
    -# 也可以输入 `/reminders resume { $id }`。
reminder-removed = 已删除{ $reminder }。
reminder-removed-running = 已删除{ $reminder }。本次执行已交给智能体，无法撤回；用 `/stop` 可以结束它。
reminders-none = 此子区没有提醒。可以试试 `/remind in 20m TEXT` 或 `/monitor every 10m TEXT`。
reminders-more = …另有 { $count } 个。
reminders-hint = -# 也可以输入 `/reminders pause N`、`/reminders resume N` 或 `/reminders remove N`。
resumed = ▶️ 已恢复。
pause-asked = 有人暂停了它
pause-conversation = 此子区已切换到其他对话或智能体
pause-failed = 执行失败
pause-stopped = 执行被停止
pause-incomplete = 执行提前结束
pause-uncertain = 执行被中断，结果未知
pause-steered = 有人的消息加入了本次执行
pause-blocked = 它报告遇到了阻碍
pause-restored = 事件日志已从备份恢复
pause-no-next-run = 无法算出下次执行的时间
button-pause = 暂停
button-resume = 恢复
button-remove = 删除
file-sent = 📎 { $name }
from-script = 📨 来自脚本：{ $text }

unclear-in = 无法识别这个时长。请写成 `90s`、`1h 30m` 或 `2 hours`；要指定日期和时间，请用 `at 2027-01-05 09:00`。
unclear-at = 无法识别这个时间。请写成 `17:30`、`5pm`、`noon`、`tomorrow 9:00`、`10:00 on Friday` 或 `2027-01-05 09:00`。
unclear-every = 无法确定重复规则。请写成 `90s`、`1h 30m`、`day at 7am`、`weekday at 9:00` 或 `month on the 1st at noon`。
unclear-cron = 这不是由五个字段组成的 cron 表达式，例如 `"0 9 * * 1-5"`。
unclear-unnamed-zone = 桥接服务所在机器的时区没有名称。请在时间安排之后写上时区（例如 `Asia/Shanghai`），或在配置中设置 `time_zone`。
unclear-day = 无法确定具体时间。请写成 `at 9:00 on February 7`、`tomorrow evening at 7` 或 `every Monday at 9:00`。如果提示本身以日期或时间开头，请换一个开头。
unclear-too-far = 提醒最多只能设在 { $years } 年之内。

refused-no-such-reminder = 没有这个提醒。用 `/reminders` 可以列出全部提醒。
refused-too-many-reminders = 此子区已有 { $limit } 个提醒（`limits.reminders`）。请先删除一个。
refused-same-monitor = 监控 { $id } 已在做完全相同的检查。如果它已暂停，可以恢复它。
refused-not-paused = 这个提醒并未暂停。
refused-already-paused = 这个提醒已经暂停了。
refused-reminder-elsewhere = 这个提醒属于另一个智能体。用 `/switch { $number }` 回到该对话后即可恢复。
refused-empty-reminder = 提醒需要描述和提示内容。
refused-reminder-too-long = 提醒的文字最多 { $limit } 字节。
refused-interval = 间隔至少为 { $seconds } 秒。
refused-time-passed = 这个时间已经过去了。
refused-cron = 这不是由五个字段组成的 cron 表达式（例如 `0 9 * * 1-5`）：{ $error }
refused-zone = { $zone } 不是时区。请使用 `Asia/Shanghai` 这样的名称。

help-remind = 稍后执行一条提示，可以一次或重复执行
help-monitor = 定期检查某件事，只在有变化时通知
help-reminders = 列出、暂停、恢复或删除提醒
unclear-short-months = 并非每个月都有这一天。请指定 28 日或之前的日期，例如 `every month on the 1st at 9:00`。

# What became of a message.

help-why = Tell what became of the message that you reply to
why-menu = What became of this?

"""When a schedule ticks, and which ticks become runs. Every kind that has a schedule uses it."""

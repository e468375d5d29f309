-- Mails the keys whose alarm on one clock is due. The change is the clock's name.

local due = redis.call('ZRANGEBYSCORE', alarms(args.clock), '-inf', stamp(now), 'LIMIT', 0, 5000)
for _, key in ipairs(due) do
  send(key, args.clock)
  redis.call('ZREM', alarms(args.clock), key)
end
return wake_ups()

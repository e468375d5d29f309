-- Wakes a controller's keys again where the wake-up must have been lost: the queue is empty, or a
-- later wake-up has reached a worker. Age alone proves nothing, and would multiply a backlog.

if not all_synced(args.streams) then return wake_ups() end

-- Publishing follows the script that woke the key, so allow it some time.
local lost_before = now - args.grace
if redis.call('LLEN', args.queue) > 0 then
  local delivered = tonumber(redis.call('HGET', DELIVERED, args.controller) or 0)
  lost_before = math.max(0, math.min(now, delivered) - args.grace)
end

local waiting = woken(args.controller)
to_publish = redis.call('ZRANGEBYSCORE', waiting, '-inf', stamp(lost_before), 'LIMIT', 0, 1000)
for _, key in ipairs(to_publish) do redis.call('ZADD', waiting, stamp(now), key) end
return wake_ups()

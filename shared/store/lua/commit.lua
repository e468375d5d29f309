-- Ends a turn: drops the mail that it handled, changes the key's ledger, sets its alarms and
-- releases the lease. A key with no objects, ledger, alarms or memo is left with nothing in Redis.

local key = args.key

if not holds_lease() then return 'lease-lost' end
local read = redis.call('HGET', state(key), 'read')

redis.call('DEL', state(key))
redis.call('ZREM', LEASES, key)
if args.memo then redis.call('HSET', state(key), 'memo', args.memo) end
if args.failures > 0 then redis.call('HSET', state(key), 'failures', args.failures) end
redis.call(args.failing and 'SADD' or 'SREM', failing(controller_of(key)), key)

if args.handled then
  if redis.call('EXISTS', gone(key)) == 1 then
    for _, change in ipairs(redis.call('ZRANGEBYSCORE', mailbox(key), '-inf', read)) do
      redis.call('HDEL', gone(key), change)
    end
  end
  local dropped = redis.call('ZREMRANGEBYSCORE', mailbox(key), '-inf', read)
  if dropped > 0 then redis.call('HINCRBY', CHANGES, controller_of(key), -dropped) end
end

if args.rows then
  local changed = {}
  for i, row in ipairs(args.rows) do
    changed[i] = {row[1], row[2]}
    if row[3] == cjson.null then
      redis.call('HDEL', rows(key, row[1]), row[2])
    else
      redis.call('HSET', rows(key, row[1]), row[2], row[3])
    end
  end
  redis.call('LPUSH', ledger_log(key), args.token .. ' ' .. cjson.encode(changed))
  redis.call('LTRIM', ledger_log(key), 0, args.logged_commits - 1)
end

-- As after a loss of data, but for these streams alone.
for _, stream in ipairs(args.relist or {}) do
  redis.call('HDEL', RESUME, stream)
  redis.call('SREM', SYNCED, stream)
end

for _, clock in ipairs({'timer', 'tick', 'overdue'}) do
  if args[clock] then
    redis.call('ZADD', alarms(clock), stamp(args[clock]), key)
  elseif args.handled then
    redis.call('ZREM', alarms(clock), key)
  end
end

-- Watch processes sleep until the first timer that they know of, or until they next look.
if args.timer and args.timer < now + args.look_ahead then
  if redis.call('ZRANK', alarms('timer'), key) == 0 then redis.pcall('PUBLISH', TIMER_NOTICES, '') end
end

if args.again or redis.call('ZCOUNT', mailbox(key), '(' .. read, '+inf') > 0 then wake(key) end
return wake_ups()

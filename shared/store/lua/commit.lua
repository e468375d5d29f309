-- Ends a turn: drops the mail that it handled, sets the key's alarms and releases the lease.
-- A key with no objects, alarms or memo is left with nothing in Redis.

local key = args.key

if not holds_lease() then return 'lease-lost' end
local read = redis.call('HGET', state(key), 'read')

redis.call('DEL', state(key))
redis.call('ZREM', LEASES, key)
if args.memo then redis.call('HSET', state(key), 'memo', args.memo) end
if args.failures > 0 then redis.call('HSET', state(key), 'failures', args.failures) end
redis.call(args.failing and 'SADD' or 'SREM', FAILING, key)

if args.handled then
  if redis.call('EXISTS', gone(key)) == 1 then
    for _, letter in ipairs(redis.call('ZRANGEBYSCORE', mailbox(key), '-inf', read)) do
      redis.call('HDEL', gone(key), letter)
    end
  end
  redis.call('ZREMRANGEBYSCORE', mailbox(key), '-inf', read)
end

for _, clock in ipairs({'timer', 'tick'}) do
  if args[clock] then
    redis.call('ZADD', alarms(clock), stamp(args[clock]), key)
  elseif args.handled then
    redis.call('ZREM', alarms(clock), key)
  end
end

if args.again or redis.call('ZCOUNT', mailbox(key), '(' .. read, '+inf') > 0 then wake(key) end
return wake_ups()

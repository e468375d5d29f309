-- Takes keys back from workers that stopped renewing. Their mail is still there.

for _, key in ipairs(redis.call('ZRANGEBYSCORE', LEASES, '-inf', stamp(now), 'LIMIT', 0, 1000)) do
  redis.call('ZREM', LEASES, key)
  redis.call('HDEL', state(key), 'token', 'read')
  if tonumber(redis.call('HGET', state(key), 'failures') or 0) < args.failing_after then
    wake(key)
  else
    -- The key may be what kills its workers, and must not keep them from other work.
    redis.call('SADD', failing(controller_of(key)), key)
    redis.call('ZADD', alarms('timer'), stamp(now + args.pause), key)
  end
end
return wake_ups()

-- For metrics: whether a controller's streams are listed, and its backlog, however long it is.

local waiting = woken(args.controller)
-- A key that waits for its streams to be listed has no time.
local oldest = redis.call('ZRANGEBYSCORE', waiting, '(0', '+inf', 'WITHSCORES', 'LIMIT', 0, 1)[2]

return {
  all_synced(args.streams) and 1 or 0,
  redis.call('ZCARD', waiting),
  redis.call('SCARD', failing(args.controller)),
  tonumber(redis.call('HGET', CHANGES, args.controller) or 0),
  stamp(math.max(0, now - (oldest or now))),
}

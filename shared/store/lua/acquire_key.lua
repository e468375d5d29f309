-- Takes the lease on a woken key, and returns its mail. For a key that is not woken, the wake-up
-- is a duplicate, and nothing happens.

local key = args.key
local controller = controller_of(key)

if not notice_new_server() then return 'not-subscribed' end
if tonumber(args.woken_at) > tonumber(redis.call('HGET', DELIVERED, controller) or 0) then
  redis.call('HSET', DELIVERED, controller, args.woken_at)
end

if not redis.call('ZSCORE', woken(controller), key) then return false end
if not all_synced(args.streams) then
  -- Older than any wake-up, so the sweep repeats it as soon as the streams are listed.
  redis.call('ZADD', woken(controller), 0, key)
  return false
end
-- This worker would treat objects outside the cache's scope as deleted.
-- The sweep repeats the wake-up.
if in_other_scope() then return 'other-scope' end

local mail = redis.call('ZRANGE', mailbox(key), 0, -1, 'WITHSCORES')
redis.call('ZREM', woken(controller), key)
redis.call('ZADD', LEASES, stamp(now + args.seconds), key)
redis.call('HSET', state(key), 'token', args.token, 'read', mail[#mail] or 0)
-- A turn counts as failed until it commits, so one that kills its worker is counted too.
local failures = redis.call('HINCRBY', state(key), 'failures', 1) - 1

-- Returning the key's objects now saves a round trip per stream. Large sets are read on demand.
local read, last_states = {}, redis.call('HGETALL', gone(key))
for i, stream in ipairs(args.streams) do
  local is_small = redis.call('SCARD', members(key, stream)) <= args.small
  read[i] = is_small and read_members(key, stream, last_states)
end

return {stamp(now), failures, redis.call('HGET', state(key), 'memo'), mail, read}

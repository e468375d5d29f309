-- Reserves one API request against the deployment's rate limit. Returns how long it must wait.
-- One second's worth may go at once.

local paid_until = math.max(now, tonumber(redis.call('GET', REQUESTS_PAID) or 0)) + 1 / args.rate
redis.call('SET', REQUESTS_PAID, stamp(paid_until))
return stamp(math.max(0, paid_until - 1 - now))

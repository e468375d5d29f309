-- The seconds until the first timer and the first tick are due, and until the sweep may find a key.

local function first(times)
  return tonumber(redis.call('ZRANGE', times, 0, 0, 'WITHSCORES')[2] or math.huge)
end

local sweep = first(LEASES)
for _, controller in ipairs(args.controllers) do
  sweep = math.min(sweep, first(woken(controller)) + args.grace)
end

return {stamp(first(alarms('timer')) - now), stamp(first(alarms('tick')) - now), stamp(sweep - now)}

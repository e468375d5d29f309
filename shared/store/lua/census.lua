-- For metrics: whether a controller is served, and how many of its keys wait or keep failing.

local failing = 0
for _, key in ipairs(redis.call('SMEMBERS', FAILING)) do
  if controller_of(key) == args.controller then failing = failing + 1 end
end
return {all_synced(args.streams) and 1 or 0, redis.call('ZCARD', woken(args.controller)), failing}

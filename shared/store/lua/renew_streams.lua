-- Renews the leases in `args.tokens` that are still the caller's. Returns, as JSON, the token of
-- each stream's live lease and each stream's resume point.

if not notice_new_server() then return 'not-subscribed' end

local holders, deadline = {}, stamp(now + args.seconds)
for _, stream in ipairs(args.streams) do
  local lease = holder(stream)
  local held = redis.call('HMGET', lease, 'token', 'deadline')
  if held[1] and held[1] == args.tokens[stream] then
    redis.call('HSET', lease, 'deadline', deadline)
    holders[stream] = held[1]
  elseif held[1] and tonumber(held[2]) > now then
    holders[stream] = held[1]
  end
end

local points, flat = {}, redis.call('HGETALL', RESUME)
for i = 1, #flat, 2 do points[flat[i]] = flat[i + 1] end
return cjson.encode({holders, points})

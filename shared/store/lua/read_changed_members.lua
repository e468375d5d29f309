-- As read_members, but only the members that have mail, and those in `args.also`. Mail that came
-- after the lease counts too, so that the result is of one moment.

if not holds_lease() then return 'lease-lost' end

local all, names, taken = members(args.key, args.stream), {}, {}

local function take(name)
  if not taken[name] and redis.call('SISMEMBER', all, name) == 1 then table.insert(names, name) end
  taken[name] = true
end

for _, name in ipairs(args.also) do take(name) end
for _, change in ipairs(redis.call('ZRANGE', mailbox(args.key), 0, -1)) do
  local stream, name = string.match(change, '^(%S+) (%S+)')
  if stream == args.stream then take(name) end
end

local last_states = redis.call('HGETALL', gone(args.key))
return {redis.call('SCARD', all), read_members(args.key, args.stream, last_states, names)}

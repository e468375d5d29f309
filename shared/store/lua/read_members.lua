-- One stream as a key sees it at one instant, in two JSON arrays: the objects that it has, and the
-- last states of those that it lost. Without the lease it refuses, since an emptied Redis would
-- look like a key whose objects are all gone.

if not holds_lease() then return 'lease-lost' end

local present = {}
for i, name in ipairs(redis.call('SMEMBERS', members(args.key, args.stream))) do
  present[i] = redis.call('HGET', objects(args.stream), name)
end

local departed = {}
local last_states = redis.call('HGETALL', gone(args.key))
for i = 1, #last_states, 2 do
  if string.match(last_states[i], '^%S+') == args.stream then
    table.insert(departed, last_states[i + 1])
  end
end

return '[[' .. table.concat(present, ',') .. '],[' .. table.concat(departed, ',') .. ']]'

-- A stream's cached objects, by name.

local found = {}
for i, name in ipairs(args.names) do found[i] = redis.call('HGET', objects(args.stream), name) end
return found

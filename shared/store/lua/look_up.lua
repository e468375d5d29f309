-- A stream's cached objects, by name. A worker must hold its lease, since an emptied Redis would
-- look like objects that are gone.

if args.token and not holds_lease() then return 'lease-lost' end

local found = {}
for i, name in ipairs(args.names) do found[i] = redis.call('HGET', objects(args.stream), name) end
return found

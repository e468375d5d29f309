-- The last states of some of the objects that have left a key, by their changes in its mail.

if not holds_lease() then return 'lease-lost' end

local found = {}
for i, change in ipairs(args.changes) do found[i] = redis.call('HGET', gone(args.key), change) end
return found

-- Reads a key's objects in one stream. It needs the lease, because an emptied Redis would otherwise
-- look like a key whose objects have all been deleted.

if not holds_lease() then return 'lease-lost' end
return read_members(args.key, args.stream, redis.call('HGETALL', gone(args.key)))

-- Without the lease it refuses, since an emptied Redis would look like a key whose objects are all
-- gone.

if not holds_lease() then return 'lease-lost' end
return read_members(args.key, args.stream, redis.call('HGETALL', gone(args.key)))

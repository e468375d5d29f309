-- Extends the lease on a key.

if not holds_lease() then return 'lease-lost' end
redis.call('ZADD', LEASES, stamp(now + args.seconds), args.key)

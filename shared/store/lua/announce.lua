-- Says that a worker or beat is alive. The entry, and the whole set, expire unless repeated.

redis.call('ZREMRANGEBYSCORE', ALIVE, '-inf', stamp(now))
local entry = cjson.encode({args.process, redis.sha1hex(args.scope), args.role, unpack(args.queues)})
redis.call('ZADD', ALIVE, stamp(now + args.seconds), entry)
redis.call('EXPIRE', ALIVE, args.seconds)

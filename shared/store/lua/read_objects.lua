-- All of a small stream's cached objects, after their names.

return redis.call('HGETALL', objects(args.stream))

-- A stream's resume point, for a watcher that does not hold the stream.

return redis.call('HGET', RESUME, args.stream)

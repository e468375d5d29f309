-- A dead worker's private queue has no other consumer, and must not stay for ever.

redis.call('EXPIRE', args.queue, args.seconds)

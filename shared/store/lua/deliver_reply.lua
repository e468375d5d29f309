-- Mails a key what its background call found. Like a deleted object's last state, the reply is
-- kept until the key has read it. A later one replaces it.

redis.call('HSET', gone(args.key), args.change, args.body)
send(args.key, args.change)
return wake_ups()

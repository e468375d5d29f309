-- Mails a key what its errand found. Like a deleted object's last state, the reply is kept until the
-- key has read it. A later one replaces it.

redis.call('HSET', gone(args.key), args.letter, args.body)
send(args.key, args.letter)
return wake_ups()

-- Gives up a stream's lease, so that a standby need not wait for it to expire.

if redis.call('HGET', holder(args.stream), 'token') == args.token then
  redis.call('DEL', holder(args.stream))
end

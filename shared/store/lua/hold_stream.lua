-- Takes a stream's lease unless another watcher has it. Returns the resume point.

notice_new_server()

local held = redis.call('HMGET', holder(args.stream), 'token', 'deadline')
if held[1] and tonumber(held[2]) > now then return false end
if may_evict() then return 'may-evict' end

redis.call('HSET', holder(args.stream), 'token', args.token, 'deadline', stamp(now + args.seconds))
redis.call('HSETNX', RESUME, args.stream, '')
return redis.call('HGET', RESUME, args.stream)

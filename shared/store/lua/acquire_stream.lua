-- Takes a stream's lease unless another watcher has it. Returns the resume point.

if not notice_new_server() then return 'not-subscribed' end

-- The cache is only valid for one scope. The scope changes once the old watchers have all stopped.
if in_other_scope() then
  for _, stream in ipairs(redis.call('HKEYS', RESUME)) do
    local deadline = redis.call('HGET', holder(stream), 'deadline')
    if deadline and tonumber(deadline) > now then return 'other-scope' end
  end
  redis.call('SET', SCOPE, args.scope)
  declare_data_lost()
end

local held = redis.call('HMGET', holder(args.stream), 'token', 'deadline')
if held[1] and tonumber(held[2]) > now then return false end

redis.call('HSET', holder(args.stream), 'token', args.token, 'deadline', stamp(now + args.seconds))
redis.call('HSETNX', RESUME, args.stream, '')
return redis.call('HGET', RESUME, args.stream)

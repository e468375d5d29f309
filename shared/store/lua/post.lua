-- Stores changed objects, mails the keys of their old and new versions, moves the stream's resume
-- point and renews its lease. This is the only script that writes the object cache.

local stream = args.stream

notice_new_server()
if redis.call('HGET', holder(stream), 'token') ~= args.token then return 'lease-lost' end

local resume = redis.call('HGET', RESUME, stream)
if resume ~= args.replaces then
  -- No resume point means that the loss is known already. To declare it again would
  -- interrupt the streams that are listing because of it.
  if resume then declare_data_lost() end
  return 'data-lost'
end

redis.call('HSET', holder(stream), 'deadline', stamp(now + args.seconds))

-- Lost data may include mail and timers, so after a loss even an unchanged object is news.
local synced = all_synced({stream})

local function letter(name, uid) return stream .. ' ' .. name .. ' ' .. uid end

local function leave_old_keys(change, old)
  local route = redis.call('HGET', routes(stream), change.name)
  local uid, keys = string.match(route, '^(%S+)(.*)')
  local same_object = uid == change.uid
  local stays = {}
  if same_object and not change.deleted then
    for _, key in ipairs(change.keys) do stays[key] = true end
  end
  for key in string.gmatch(keys, '%S+') do
    if not stays[key] then
      redis.call('SREM', members(key, stream), change.name)
      redis.call('HSET', gone(key), letter(change.name, uid), same_object and change.body or old)
      send(key, letter(change.name, uid))
    end
  end
end

local function store(change)
  local route = change.uid .. ' ' .. table.concat(change.keys, ' ')
  redis.call('HSET', objects(stream), change.name, change.body)
  redis.call('HSET', routes(stream), change.name, route)
  for _, key in ipairs(change.keys) do
    redis.call('SADD', members(key, stream), change.name)
    redis.call('HDEL', gone(key), letter(change.name, change.uid))
    send(key, letter(change.name, change.uid))
  end
end

for _, change in ipairs(args.changes) do
  local old = redis.call('HGET', objects(stream), change.name)
  if change.deleted then
    if old then leave_old_keys(change, old) end
    redis.call('HDEL', objects(stream), change.name)
    redis.call('HDEL', routes(stream), change.name)
  elseif old ~= change.body or not synced then
    if old then leave_old_keys(change, old) end
    store(change)
  end
end

redis.call('HSET', RESUME, stream, args.resume)
if args.ends_list then redis.call('SADD', SYNCED, stream) end
return wake_ups()

-- Stores changed objects, mails the keys of their old and new versions, moves the stream's resume
-- point and renews its lease. This is the only script that writes the object cache.

local stream = args.stream

if not notice_new_server() then return 'not-subscribed' end
if redis.call('HGET', holder(stream), 'token') ~= args.token then return 'lease-lost' end

local resume = redis.call('HGET', RESUME, stream)
if resume ~= args.replaces then
  -- No resume point means that the loss is known already. To declare it again would
  -- interrupt the streams that are listing because of it.
  if resume then declare_data_lost() end
  return 'data-lost'
end

redis.call('HSET', holder(stream), 'deadline', stamp(now + args.seconds))

-- Lost data may include mail and timers, so after a loss even an unchanged object sends mail.
local synced = all_synced({stream})

local function change(name, uid) return stream .. ' ' .. name .. ' ' .. uid end

local function leave_old_keys(update, old)
  local route = redis.call('HGET', routes(stream), update.name)
  local uid, keys = string.match(route, '^(%S+)(.*)')
  local same_object = uid == update.uid
  local stays = {}
  if same_object and not update.deleted then
    for _, key in ipairs(update.keys) do stays[key] = true end
  end
  for key in string.gmatch(keys, '%S+') do
    if not stays[key] then
      redis.call('SREM', members(key, stream), update.name)
      redis.call('HSET', gone(key), change(update.name, uid), same_object and update.body or old)
      send(key, change(update.name, uid))
    end
  end
end

local function store(update)
  local route = update.uid .. ' ' .. table.concat(update.keys, ' ')
  redis.call('HSET', objects(stream), update.name, update.body)
  redis.call('HSET', routes(stream), update.name, route)
  for _, key in ipairs(update.keys) do
    redis.call('SADD', members(key, stream), update.name)
    redis.call('HDEL', gone(key), change(update.name, update.uid))
    send(key, change(update.name, update.uid))
  end
end

for _, update in ipairs(args.updates) do
  local old = redis.call('HGET', objects(stream), update.name)
  if update.deleted then
    if old then leave_old_keys(update, old) end
    redis.call('HDEL', objects(stream), update.name)
    redis.call('HDEL', routes(stream), update.name)
  elseif old ~= update.body or not synced then
    if old then leave_old_keys(update, old) end
    store(update)
  end
end

redis.call('HSET', RESUME, stream, args.resume)
if args.ends_list then redis.call('SADD', SYNCED, stream) end
return wake_ups()

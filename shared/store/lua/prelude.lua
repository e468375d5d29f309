-- Runs before every script. It is the one place that names what we keep in Redis.
--
-- A key is idle, woken or leased, and never two of these. Mail wakes an idle key. A worker that
-- acquires a woken key holds its lease. A commit, or the sweep, ends the lease.
--
-- ARGV[1] is the prefix, ARGV[2] the arguments as JSON. Cached objects stay opaque strings.

local args = cjson.decode(ARGV[2])

local function at(...) return ARGV[1] .. table.concat({...}, ':') end

local RUN_ID = at('run-id')        -- the Redis process that the data was gathered on
local SUBSCRIPTIONS = at('subscriptions')  -- set: channels that stand in for RUN_ID
local SCOPE = at('scope')          -- the controllers and namespaces that it was gathered for
local RESUME = at('resume')        -- hash: stream -> the resourceVersion to resume from
local SYNCED = at('synced')        -- set: streams listed since data was last lost
local SEQUENCE = at('sequence')    -- counter: orders all mail
local LEASES = at('leases')        -- sorted set: leased key -> deadline
local CHANGES = at('changes')      -- hash: controller -> the changes in all its mailboxes
local TOTALS = at('totals')        -- hash: a metric's series -> what all processes have counted
local ALIVE = at('alive')          -- sorted set: a worker or beat -> deadline
local REQUESTS_PAID = at('requests-paid')  -- until when the rate limit is used up
local DELIVERED = at('delivered')  -- hash: controller -> the latest wake-up that reached a worker
local TIMER_NOTICES = at('timer-notices')  -- channel: a timer has been set that is due soon

local function holder(stream) return at('holder', stream) end    -- hash: token, deadline
local function objects(stream) return at('objects', stream) end  -- hash: name -> object
local function routes(stream) return at('routes', stream) end    -- hash: name -> "uid key..."
local function members(key, stream) return at('members', key, stream) end  -- set of names
local function mailbox(key) return at('mail', key) end  -- sorted set: change -> sequence number
local function gone(key) return at('gone', key) end     -- hash: change -> its object's last state
local function state(key) return at('key', key) end     -- hash: token, read, failures, memo
local function rows(key, name) return at('rows', key, name) end    -- hash: a ledger's table
local function ledger_log(key) return at('log', key) end           -- list: "token changed-rows"
local function woken(controller) return at('woken', controller) end  -- sorted set: key -> when
local function failing(controller) return at('failing', controller) end  -- set of keys
-- The clock 'overdue' wakes no key. Metrics count the schedules whose time on it has passed.
local function alarms(clock) return at('alarms', clock) end          -- sorted set: key -> when

local now = args.now
if not now then
  local time = redis.call('TIME')
  now = time[1] + time[2] / 1e6
end

-- Replies would cut a number down to an integer, so times travel as text.
local function stamp(seconds) return string.format('%.6f', seconds) end

local function controller_of(key) return string.match(key, '^[^/]+') end

local function holds_lease() return redis.call('HGET', state(args.key), 'token') == args.token end

local function all_synced(streams)
  for _, stream in ipairs(streams) do
    if redis.call('SISMEMBER', SYNCED, stream) == 0 then return false end
  end
  return true
end

local function in_other_scope() return (redis.call('GET', SCOPE) or '') ~= args.scope end

-- Every stream lists again, and until then no key is served. A snapshot may hold leases that had
-- long ended, and their workers would read one stream listed anew beside another that is old.
local function declare_data_lost()
  redis.call('DEL', RESUME, SYNCED)
  for _, key in ipairs(redis.call('ZRANGE', LEASES, 0, -1)) do
    redis.call('HDEL', state(key), 'token')
    redis.call('ZADD', LEASES, 0, key)
  end
end

local function is_subscribed(channel) return redis.call('PUBSUB', 'NUMSUB', channel)[2] > 0 end

-- No snapshot or replica carries a subscription. So while one that the data names is still open,
-- this is the server process that the data was written on.
local function compare_subscriptions()
  if not (args.subscription and is_subscribed(args.subscription)) then return false end
  if redis.call('SISMEMBER', SUBSCRIPTIONS, args.subscription) == 0 then
    for _, channel in ipairs(redis.call('SMEMBERS', SUBSCRIPTIONS)) do
      if not is_subscribed(channel) then redis.call('SREM', SUBSCRIPTIONS, channel) end
    end
    if redis.call('EXISTS', SUBSCRIPTIONS) == 0 then declare_data_lost() end
    redis.call('SADD', SUBSCRIPTIONS, args.subscription)
  end
  return true
end

-- After a restart or a failover, the data may be an old snapshot that looks whole. Returns false if
-- the server does not give its run_id, and the caller has no open subscription to stand in for it.
local function notice_new_server()
  local info = redis.pcall('INFO', 'server')
  local run_id = type(info) == 'string' and string.match(info, 'run_id:(%x+)')
  if not run_id then return compare_subscriptions() end
  if redis.call('GET', RUN_ID) ~= run_id then
    redis.call('SET', RUN_ID, run_id)
    declare_data_lost()
  end
  return true
end

-- One stream as a key sees it, in two JSON arrays: the objects that it has, and the last states of
-- those that it lost. With `names`, the first array has only those.
local function read_members(key, stream, last_states, names)
  local present, departed = {}, {}
  names = names or redis.call('SMEMBERS', members(key, stream))
  for first = 1, #names, 1000 do  -- Lua cannot unpack many thousands at once.
    local last = math.min(first + 999, #names)
    local found = redis.call('HMGET', objects(stream), unpack(names, first, last))
    table.insert(present, table.concat(found, ','))
  end
  for i = 1, #last_states, 2 do
    if string.match(last_states[i], '^%S+') == stream then
      table.insert(departed, last_states[i + 1])
    end
  end
  return '[[' .. table.concat(present, ',') .. '],[' .. table.concat(departed, ',') .. ']]'
end

-- The keys for which the caller must publish a wake-up.
local to_publish = {}
local function wake_ups() return {stamp(now), to_publish} end

local function wake(key)
  if redis.call('ZSCORE', LEASES, key) then return end  -- its commit will find the mail
  if redis.call('ZADD', woken(controller_of(key)), 'NX', stamp(now), key) == 1 then
    table.insert(to_publish, key)
  end
end

-- A change that is already waiting moves to the back, so there is at most one per object.
local function send(key, change)
  if redis.call('ZADD', mailbox(key), redis.call('INCR', SEQUENCE), change) == 1 then
    redis.call('HINCRBY', CHANGES, controller_of(key), 1)
  end
  wake(key)
end

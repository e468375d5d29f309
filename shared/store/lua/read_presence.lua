-- For `batchyard doctor`: the state of each stream, and the workers and beats that are running.

local scope = redis.call('GET', SCOPE) or ''
local unheld, unlisted, processes = {}, {}, {}

local any_is_held = false
for _, stream in ipairs(args.streams) do
  if tonumber(redis.call('HGET', holder(stream), 'deadline') or 0) > now then
    any_is_held = true
  elseif redis.call('HGET', RESUME, stream) ~= 'absent' then  -- Nobody holds one that is not needed.
    table.insert(unheld, stream)
  end
  if not all_synced({stream}) then table.insert(unlisted, stream) end
end

for _, entry in ipairs(redis.call('ZRANGEBYSCORE', ALIVE, '(' .. stamp(now), '+inf')) do
  local fields = cjson.decode(entry)
  table.insert(processes, {fields[2] == redis.sha1hex(scope) and 1 or 0, unpack(fields, 3)})
end

return {scope, any_is_held and unheld or args.streams, unlisted, processes}

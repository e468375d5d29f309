-- For metrics: how long the earliest tick has been due, and how many schedules are overdue in each
-- namespace. Only those that are overdue are read.

local earliest = redis.call('ZRANGE', alarms('tick'), 0, 0, 'WITHSCORES')[2]

local overdue = {}
for _, key in ipairs(redis.call('ZRANGEBYSCORE', alarms('overdue'), '-inf', stamp(now))) do
  local namespace = string.match(key, '/([^/]*)')
  overdue[namespace] = (overdue[namespace] or 0) + 1
end
return {stamp(math.max(0, now - (earliest or now))), cjson.encode(overdue)}

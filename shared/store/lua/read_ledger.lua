-- Reads from a key's ledger: whole tables, or the rows that were changed after a version.

if args.token and not holds_lease() then return 'lease-lost' end

local found = {}
if args.tables then
  for _, name in ipairs(args.tables) do
    local flat = redis.call('HGETALL', rows(args.key, name))
    for i = 1, #flat, 2 do table.insert(found, {name, flat[i], flat[i + 1]}) end
  end
  return found
end

local seen = {}
for position = 0, redis.call('LLEN', ledger_log(args.key)) - 1 do
  local commit = redis.call('LINDEX', ledger_log(args.key), position)
  local version, changed = string.match(commit, '^(%S+) (.*)')
  if version == args.since then return found end
  for _, row in ipairs(cjson.decode(changed)) do
    local id = row[1] .. ' ' .. row[2]
    if not seen[id] then
      seen[id] = true
      table.insert(found, {row[1], row[2], redis.call('HGET', rows(args.key, row[1]), row[2])})
    end
  end
end
return false

-- Reads from a key's ledger: the starts of some indexes, some rows of a table, or a whole table.

if args.token and not holds_lease() then return 'lease-lost' end

local found = {}
if args.indexes then
  for i, name in ipairs(args.indexes) do
    found[i] = redis.call('ZRANGE', index(args.key, name), 0, args.count - 1)
  end
elseif args.names then
  for i, name in ipairs(args.names) do
    found[i] = redis.call('HGET', rows(args.key, args.table), name)
  end
else
  found = redis.call('HGETALL', rows(args.key, args.table))
end
return found

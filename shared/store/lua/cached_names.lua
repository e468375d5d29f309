-- One step of a scan over a stream's cached names. Returns the next cursor, and the names.

local page = redis.call('HSCAN', routes(args.stream), args.cursor, 'COUNT', 1000)
local names = {}
for i = 1, #page[2], 2 do table.insert(names, page[2][i]) end
return {page[1], names}

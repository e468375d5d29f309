-- Adds what one process has counted to the totals.

for series, amount in pairs(args.counts) do redis.call('HINCRBYFLOAT', TOTALS, series, amount) end

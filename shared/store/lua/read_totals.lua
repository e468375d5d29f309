-- For metrics: what all processes have counted.

return redis.call('HGETALL', TOTALS)

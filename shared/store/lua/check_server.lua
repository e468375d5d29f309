-- Does nothing, unless the server is one that we must not use.

if may_evict() then return 'may-evict' end

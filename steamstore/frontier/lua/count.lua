-- Returns how many of a queue's requests are queued, leased, seen and dead letters.
local q = queue_keys()
local leased = redis.call('ZCOUNT', q.leases, now, '+inf')
local waiting = redis.call('ZCARD', q.queue) + redis.call('ZCARD', q.quarantined) + redis.call('ZCARD', q.leases)
return {waiting - leased, leased, redis.call('SCARD', q.seen), redis.call('HLEN', q.dead_letters)}

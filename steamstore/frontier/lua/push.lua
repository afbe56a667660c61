-- Queues the requests that were never seen, and returns how many.
-- ARGV: whether to push only if no work is left, then fingerprint, priority and request for each.
local q = queue_keys()
if ARGV[1] == '1' and redis.call('EXISTS', q.queue, q.leases, q.quarantined) > 0 then
  return 0
end
local order = tonumber(redis.call('GET', q.order) or 0)
local added = 0
for i = 2, #ARGV, 3 do
  if ARGV[i] == '' or redis.call('SADD', q.seen, ARGV[i]) == 1 then
    added = added + 1
    redis.call('ZADD', q.queue, order + added - ARGV[i + 1] * 2 ^ 32, ARGV[i + 2])
  end
end
redis.call('INCRBY', q.order, added)
keep_for_the_day(unpack(KEYS))
return added

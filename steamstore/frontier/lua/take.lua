-- Returns expired leases to the queue, then leases the best requests.
-- ARGV: worker, count, lease length, whether the worker may take quarantined work.
-- Returns the epoch, the number of requests left anywhere, whether the first is quarantined, and the requests.
local q = queue_keys()
local worker, count = ARGV[1], tonumber(ARGV[2])

for _, request in ipairs(redis.call('ZRANGEBYSCORE', q.leases, '-inf', now, 'LIMIT', 0, 1000)) do
  local holder, score = holder_of(q.holders, request)
  redis.call('ZREM', q.leases, request)
  redis.call('HDEL', q.holders, request)
  local has_died = holder ~= '-' and holder ~= worker
  local deaths = has_died and redis.call('HINCRBY', q.deaths, request, 1) or 0
  if deaths > QUARANTINE_DEATHS then
    redis.call('HSET', q.dead_letters, request, 'its worker died ' .. deaths .. ' times')
  else
    redis.call('ZADD', deaths == QUARANTINE_DEATHS and q.quarantined or q.queue, score or 0, request)
  end
end

local taken = {}
local function lease(from, wanted)
  local popped = wanted > 0 and redis.call('ZPOPMIN', from, wanted) or {}
  for i = 1, #popped, 2 do
    redis.call('ZADD', q.leases, now + ARGV[3], popped[i])
    redis.call('HSET', q.holders, popped[i], worker .. ' ' .. popped[i + 1])
    taken[#taken + 1] = popped[i]
  end
end
lease(q.quarantined, math.min(count, tonumber(ARGV[4])))
local quarantined = #taken
lease(q.queue, count - quarantined)

keep_for_the_day(unpack(KEYS))
local left = redis.call('ZCARD', q.queue) + redis.call('ZCARD', q.leases) + redis.call('ZCARD', q.quarantined)
return {redis.call('GET', q.epoch) or '', left, quarantined, taken}

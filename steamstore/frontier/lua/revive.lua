-- Queues again the requests that failed, with new attempts. Poison stays among the dead letters.
-- ARGV: their priority, then the requests, or none for all.
local q = queue_keys()
for _, request in ipairs(#ARGV > 1 and {unpack(ARGV, 2)} or redis.call('HKEYS', q.dead_letters)) do
  local is_harmless = tonumber(redis.call('HGET', q.deaths, request) or 0) <= QUARANTINE_DEATHS
  if is_harmless and redis.call('HDEL', q.dead_letters, request) == 1 then
    redis.call('HDEL', q.attempts, request)
    redis.call('ZADD', q.queue, 0 - ARGV[1] * 2 ^ 32, request)
  end
end
keep_for_the_day(q.queue)

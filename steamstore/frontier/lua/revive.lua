-- Queues again the requests that failed, with new attempts. Those that kill workers stay aside.
local q = queue_keys()
for _, request in ipairs(redis.call('HKEYS', q.aside)) do
  if tonumber(redis.call('HGET', q.deaths, request) or 0) <= SUSPECT_DEATHS then
    redis.call('HDEL', q.aside, request)
    redis.call('HDEL', q.attempts, request)
    redis.call('ZADD', q.queue, 0, request)
  end
end
keep_for_the_day(q.queue)

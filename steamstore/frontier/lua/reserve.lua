-- Reserves the first free rows among the candidates.
-- KEYS: reservations, holders, deaths.
-- ARGV: key prefix, worker, lease length, count, whether the worker may take quarantined work, then the ids.
-- Returns how many candidates it looked at, the ids reserved, and those among them that are quarantined, and poison.
local prefix, worker, length, count = ARGV[1], ARGV[2], ARGV[3], tonumber(ARGV[4])
local looked_at, reserved, quarantined, poison = 0, {}, {}, {}

for i = 6, #ARGV do
  if #reserved == count then
    break
  end
  looked_at = looked_at + 1
  local id = ARGV[i]
  if redis.call('EXISTS', prefix .. id) == 0 then
    local holder = redis.call('HGET', KEYS[2], id)
    if holder then
      redis.call('HDEL', KEYS[2], id)
      redis.call('HINCRBY', KEYS[3], id, holder == worker and 0 or 1)
    end
    local deaths = tonumber(redis.call('HGET', KEYS[3], id) or 0)
    local is_quarantined = deaths >= QUARANTINE_DEATHS
    if not is_quarantined or (ARGV[5] == '1' and #quarantined == 0) or deaths > QUARANTINE_DEATHS then
      redis.call('SET', prefix .. id, '', 'PX', length)
      redis.call('ZADD', KEYS[1], now + length, id)
      redis.call('HSET', KEYS[2], id, worker)
      reserved[#reserved + 1] = id
      if is_quarantined then
        table.insert(deaths > QUARANTINE_DEATHS and poison or quarantined, id)
      end
    end
  end
end
redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now)
keep_for_the_day(unpack(KEYS))
return {looked_at, reserved, quarantined, poison}

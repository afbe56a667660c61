-- Renews reservations, or ends them if the length is 0. One that another worker has taken is left alone.
-- KEYS: reservations, holders. ARGV: key prefix, worker, length, then the ids.
-- Returns the number of live reservations.
local prefix, worker, length = ARGV[1], ARGV[2], tonumber(ARGV[3])
for i = 4, #ARGV do
  local id = ARGV[i]
  if redis.call('HGET', KEYS[2], id) ~= worker then
    -- late or repeated
  elseif length > 0 then
    redis.call('SET', prefix .. id, '', 'PX', length)
    redis.call('ZADD', KEYS[1], now + length, id)
  else
    redis.call('DEL', prefix .. id)
    redis.call('ZREM', KEYS[1], id)
    redis.call('HDEL', KEYS[2], id)
  end
end
keep_for_the_day(KEYS[1], KEYS[2])
return redis.call('ZCOUNT', KEYS[1], now, '+inf')

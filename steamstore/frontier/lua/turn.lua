-- Books a lane's next turn, unless the egress is paused or the interval is 0.
-- KEYS: budget, lane. ARGV: interval in microseconds, half-life of a slowdown.
-- Returns the pause that is left, the wait for the turn in microseconds, and the slowdown in thousandths.
local paused, slow = pause_left(KEYS[1]), slowdown(KEYS[1], ARGV[2])
local wait = 0
if paused == 0 and tonumber(ARGV[1]) > 0 then
  local micros = time[1] * 1000000 + time[2]
  wait = math.max(0, (redis.call('GET', KEYS[2]) or 0) - micros)
  local next_wait = math.ceil(wait + ARGV[1] * slow)
  redis.call('SET', KEYS[2], string.format('%.0f', micros + next_wait), 'PX', math.ceil(next_wait / 1000) + 1000)
end
return {paused, wait, math.floor(slow * 1000)}

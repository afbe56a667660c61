-- Lets one request at a time into a paced lane, and shuts the lane for a time after it.
-- KEYS: lane. ARGV: look, enter or leave; the worker; for how long the lane is then shut.
-- Returns for how long the lane is shut to the caller, and whether a request is in it.
local action, worker, length = ARGV[1], ARGV[2], tonumber(ARGV[3])
local state = redis.call('HMGET', KEYS[1], 'until', 'holder')
local wait, holder = math.max(0, (state[1] or 0) - now), state[2] or ''
local may_enter = action == 'enter' and (wait == 0 or holder == worker)
local may_leave = action == 'leave' and (wait == 0 or holder == worker or holder == '')
if may_enter or may_leave then
  redis.call('HSET', KEYS[1], 'until', now + length, 'holder', may_enter and worker or '')
  redis.call('PEXPIRE', KEYS[1], length + 1000)
  return {0, 0}
end
return {wait, (wait > 0 and holder ~= '') and 1 or 0}

-- Pauses an egress after a refusal.
-- KEYS: budget. ARGV: first pause, longest pause, Retry-After or -1, half-life of a slowdown, most slowdown.
-- Returns the pause that is left, and whether this refusal began it.
local first, longest, asked = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local state = redis.call('HMGET', KEYS[1], 'until', 'length')
local ended, earlier = tonumber(state[1] or 0), tonumber(state[2] or 0)

-- Requests that were already on their way tell nothing new.
if now < ended then
  redis.call('HSET', KEYS[1], 'until', math.max(ended, now + asked))
  return {pause_left(KEYS[1]), 0}
end

local goes_on = now < ended + math.max(earlier, first)
local length = goes_on and math.max(first, math.min(2 * earlier, longest)) or first
local slow = math.min(2 * slowdown(KEYS[1], ARGV[4]), tonumber(ARGV[5]))
redis.call('HSET', KEYS[1], 'until', now + (asked >= 0 and asked or length), 'length', length, 'slow', slow)
keep_for_the_day(KEYS[1])
return {pause_left(KEYS[1]), 1}

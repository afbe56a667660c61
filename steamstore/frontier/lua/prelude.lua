-- Shared by every script.

-- Work that was held by this many dying workers is quarantined: it is taken one piece at a time, so that
-- the piece to blame stands out from those beside it. After one more death it is poison, and is given up on.
local QUARANTINE_DEATHS = 2

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

local function keep_for_the_day(...)
  for _, key in ipairs({...}) do
    redis.call('EXPIRE', key, DAY_TTL)
  end
end

-- The keys of a queue, in the order of keys.QUEUE_PARTS.
local function queue_keys()
  return {
    queue = KEYS[1], seen = KEYS[2], leases = KEYS[3], holders = KEYS[4], deaths = KEYS[5],
    quarantined = KEYS[6], attempts = KEYS[7], dead_letters = KEYS[8], order = KEYS[9], epoch = KEYS[10],
  }
end

local function holder_of(holders, request)
  return string.match(redis.call('HGET', holders, request) or '', '^(%S+) (%S+)$')
end

-- How many times slower than configured the egress runs. It halves every `half_life` after a pause.
local function slowdown(budget, half_life)
  local state = redis.call('HMGET', budget, 'until', 'slow')
  if not state[1] then
    return 1
  end
  return math.max(1, state[2] * 0.5 ^ (math.max(0, now - state[1]) / half_life))
end

local function pause_left(budget)
  return math.max(0, (redis.call('HGET', budget, 'until') or 0) - now)
end

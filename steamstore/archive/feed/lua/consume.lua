-- The steps of a list's one consumer. Each renews its lease, and returns nothing if it does not hold that.
-- KEYS: the list, its dead letters, the processing list, the lease.
-- ARGV: the step, the consumer, the lease's length, how many entries it has taken, then the step's own.
local list, dead_letters, taken, lease = unpack(KEYS)
local step, consumer = ARGV[1], ARGV[2]
-- Stands in for a settled entry, so that the entries behind it keep their places.
local SETTLED = '\0steamstore:settled'

local function put_back()
  for _ = 1, redis.call('LLEN', taken) do
    if redis.call('LINDEX', taken, -1) == SETTLED then
      redis.call('RPOP', taken)
    else
      redis.call('RPOPLPUSH', taken, list)
    end
  end
end

local holder = redis.call('GET', lease)
if holder ~= consumer and (holder or step ~= 'begin') then
  return false
end
-- A step that ran twice, or that Redis has forgotten, would leave the consumer counting the wrong places.
if (step == 'take' or step == 'settle') and redis.call('LLEN', taken) ~= tonumber(ARGV[4]) then
  return false
end
-- Fails, before anything is written, if the key is not a list.
redis.call('LLEN', list)
redis.call('SET', lease, consumer, 'PX', ARGV[3])

if step == 'take' then
  -- Up to a count and a size. Returns the entries.
  local entries, size = {}, 0
  while #entries < tonumber(ARGV[5]) and size < tonumber(ARGV[6]) do
    -- In steps, as Redis 5 has no command that moves a head to a tail. The entry is copied before it is removed.
    local entry = redis.call('LINDEX', list, 0)
    if not entry then
      break
    end
    redis.call('RPUSH', taken, entry)
    redis.call('LPOP', list)
    entries[#entries + 1], size = entry, size + #entry
  end
  return entries
elseif step == 'settle' then
  -- A place in the processing list, and whether it is done, for each. Returns how many left its head.
  for i = 5, #ARGV, 2 do
    local entry = ARGV[i + 1] == '0' and redis.call('LINDEX', taken, ARGV[i])
    if entry and entry ~= SETTLED then
      redis.call('RPUSH', dead_letters, entry)
    end
    redis.call('LSET', taken, ARGV[i], SETTLED)
  end
  local removed = 0
  while redis.call('LINDEX', taken, 0) == SETTLED do
    redis.call('LPOP', taken)
    removed = removed + 1
  end
  return removed
elseif step == 'begin' then
  put_back()
elseif step == 'leave' then
  put_back()
  redis.call('DEL', lease)
end
return 1

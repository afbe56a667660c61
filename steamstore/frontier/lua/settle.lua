-- Ends or extends leases. A lease that the worker no longer holds is left alone.
-- ARGV: worker, most attempts, first retry delay, backoff factor, then action, request and detail for each.
-- Returns the new dead letters.
local q = queue_keys()
local given_up = {}

local function drop(request)
  redis.call('ZREM', q.leases, request)
  redis.call('HDEL', q.holders, request)
end

local function wait(request, score, delay)
  redis.call('ZADD', q.leases, now + delay, request)
  redis.call('HSET', q.holders, request, '- ' .. score)
end

for i = 5, #ARGV, 3 do
  local action, request, detail = ARGV[i], ARGV[i + 1], ARGV[i + 2]
  local holder, score = holder_of(q.holders, request)
  if holder ~= ARGV[1] then
    -- late or repeated
  elseif action == 'renew' then
    redis.call('ZADD', q.leases, now + detail, request)
  elseif action == 'defer' then
    wait(request, score, detail)
  elseif action == 'return' then
    drop(request)
    redis.call('ZADD', q.queue, score, request)
  elseif action == 'done' then
    drop(request)
  else
    local attempts = redis.call('HINCRBY', q.attempts, request, 1)
    if action == 'retry' and attempts < tonumber(ARGV[2]) then
      wait(request, score, ARGV[3] * ARGV[4] ^ (attempts - 1))
    else
      drop(request)
      redis.call('HSET', q.dead_letters, request, detail)
      given_up[#given_up + 1] = request
    end
  end
end
keep_for_the_day(unpack(KEYS))
return given_up

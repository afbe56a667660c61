-- Begins the day's queue unless it is begun. An epoch is its owner, a slash and a random word.
-- ARGV: owner, a random word, and whether to empty a queue that has another owner.
-- Returns the epoch, and whether this call began it.
local q = queue_keys()
local owner = ARGV[1] .. '/'
local epoch = redis.call('GET', q.epoch)
if epoch and (ARGV[3] == '0' or string.sub(epoch, 1, #owner) == owner) then
  return {epoch, 0}
end
if epoch then
  redis.call('DEL', unpack(KEYS))
end
redis.call('SET', q.epoch, owner .. ARGV[2], 'EX', DAY_TTL)
return {owner .. ARGV[2], 1}

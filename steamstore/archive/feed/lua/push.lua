-- Appends the members that the list never had, in order, and returns how many.
-- KEYS: the list, its members, the feed's finished zips.
-- ARGV: the zip that these members finish or '', then the digest and the content of each.
local pushed = 0
for i = 2, #ARGV, 2 do
  if redis.call('SISMEMBER', KEYS[2], ARGV[i]) == 0 then
    -- The push comes first: a script that fails is not rolled back.
    redis.call('RPUSH', KEYS[1], ARGV[i + 1])
    redis.call('SADD', KEYS[2], ARGV[i])
    pushed = pushed + 1
  end
end
if ARGV[1] ~= '' then
  redis.call('SADD', KEYS[3], ARGV[1])
end
return pushed

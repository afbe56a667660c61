-- Leases the first of a feed's zips that is neither finished nor leased.
-- KEYS: the list, its members, the feed's finished zips. ARGV: lease prefix, worker, lease length, then names.
-- Returns its name or '', and the finished zips that came before it.
local finished = {}
-- Fails, before anything is downloaded, if the key is not a list.
redis.call('LLEN', KEYS[1])
for i = 4, #ARGV do
  if redis.call('SISMEMBER', KEYS[3], ARGV[i]) == 1 then
    finished[#finished + 1] = ARGV[i]
  elseif redis.call('SET', ARGV[1] .. ARGV[i], ARGV[2], 'NX', 'PX', ARGV[3]) then
    return {ARGV[i], finished}
  end
end
return {'', finished}

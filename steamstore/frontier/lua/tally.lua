-- Adds to counters in a hash that expires. ARGV: field and amount for each. Returns the last total.
local total = 0
for i = 1, #ARGV, 2 do
  total = redis.call('HINCRBY', KEYS[1], ARGV[i], ARGV[i + 1])
end
keep_for_the_day(KEYS[1])
return total

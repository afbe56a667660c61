-- Returns whether each fingerprint is in the set. Redis 5 has no SMISMEMBER. KEYS: seen. ARGV: the fingerprints.
local answers = {}
for i, fingerprint in ipairs(ARGV) do
  answers[i] = redis.call('SISMEMBER', KEYS[1], fingerprint)
end
return answers

-- Renews the lease on a zip, or ends it if the length is 0. One that another worker has taken is left alone.
-- KEYS: the lease. ARGV: worker, length.
if redis.call('GET', KEYS[1]) == ARGV[1] then
  redis.call('PEXPIRE', KEYS[1], ARGV[2])
end

-- Records that a worker is alive. KEYS: workers, the worker's report. ARGV: worker, report, its life.
redis.call('SET', KEYS[2], ARGV[2], 'PX', ARGV[3])
redis.call('SADD', KEYS[1], ARGV[1])
keep_for_the_day(KEYS[1])

#!lua flags=allow-oom
-- Erases friendships.
each_direction(ARGV[1], function(bucket, field) call('HDEL', bucket, field) end)
start_epoch()

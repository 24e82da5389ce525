#!lua
redis.call('HSETNX', BASE .. 'layout', 'format', ARGV[1])
redis.call('HSETNX', BASE .. 'layout', 'partitions', ARGV[2])

#!lua
local layout = next_key()
call('HSETNX', layout, 'format', ARGV[1])
call('HSETNX', layout, 'partitions', ARGV[2])

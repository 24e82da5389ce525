#!lua
-- Saves the offset up to which the gaps topic is audited, unless the worker's view is stale.
if (call('HGET', STATE, OFFSET) or '0') == ARGV[1] then call('HSET', STATE, 'audited_offset', ARGV[2]) end

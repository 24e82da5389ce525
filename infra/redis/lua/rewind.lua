#!lua
-- Points a partition at another offset of the by-user topic, unless the worker's view is stale.
-- The offset may be one that it has had before, so the new epoch is what refuses a late commit.
if not is_current(ARGV[1], ARGV[2]) then return end
call('HSET', STATE, OFFSET, ARGV[3], 'homes_offset', 0)
start_epoch()
call('HDEL', STATE, 'mark')

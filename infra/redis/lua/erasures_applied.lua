#!lua flags=allow-oom
-- Saves the offset up to which erasures are applied, unless a batch was committed while they ran.
if (call('HGET', STATE, OFFSET) or '0') == ARGV[1] then call('HSET', STATE, 'forgotten_offset', ARGV[2]) end

#!lua flags=allow-oom
-- Claims the method for some milliseconds. If another one is claimed, returns it and its time to live.
local key, method, milliseconds = next_key(), ARGV[1], ARGV[2]
local claimed = call('GET', key)
if claimed and claimed ~= method then return {claimed, call('PTTL', key)} end
call('SET', key, method, 'PX', milliseconds)

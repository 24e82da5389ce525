#!lua flags=allow-oom
-- Rewrites what is said of the current snapshot, if that is still the one made under this lease.
local pointer, lease, info = next_key(), ARGV[1], ARGV[2]
if cjson.decode(call('GET', pointer) or '{}').lease ~= lease then return false end
return call('SET', pointer, info)

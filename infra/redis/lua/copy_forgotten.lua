#!lua flags=allow-oom
-- A script only for its flag: a user can be forgotten while Redis is full.
local copy = next_key()
for _, request in ipairs(ARGV) do call('SADD', copy, request) end

#!lua
-- Adds a part to a snapshot's file, unless the part is there already or an earlier one is missing.
local file, index, part, seconds = next_key(), tonumber(ARGV[1]), ARGV[2], ARGV[3]
if call('LLEN', file) == index then
  call('RPUSH', file, part)
  call('EXPIRE', file, seconds)
end

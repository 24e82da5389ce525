#!lua flags=allow-oom
-- Makes an uploaded snapshot the current one, if its refit still holds the lease and each of its files
-- has the given number of parts. The last keys are the files of the snapshot before.
local pointer, lease, token, info = next_key(), next_key(), ARGV[1], ARGV[2]
if call('GET', pointer) == info then return 1 end
if call('GET', lease) ~= token then return false end

local files = {}
for index = 3, #ARGV do
  table.insert(files, next_key())
  if call('LLEN', files[#files]) ~= tonumber(ARGV[index]) then return false end
end
for _, file in ipairs(files) do call('PERSIST', file) end
for previous in next_key do call('UNLINK', previous) end
call('SET', pointer, info)
return 1

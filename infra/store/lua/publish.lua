#!lua flags=allow-oom
-- Makes an uploaded snapshot the current one, if its refit still holds the lease.
local lease, info = ARGV[1], ARGV[2]
local FILES = {'model', 'venues'}

local function file(owner, name)
  return BASE .. 'snapshot:' .. owner .. ':' .. name
end

if call('GET', BASE .. 'lease') ~= lease then return false end
local previous = call('GET', BASE .. 'snapshot')
for _, name in ipairs(FILES) do
  call('PERSIST', file(lease, name))
  if previous then call('UNLINK', file(cjson.decode(previous).lease, name)) end
end
call('SET', BASE .. 'snapshot', info)
return 1

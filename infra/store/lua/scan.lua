#!lua flags=no-writes
-- Some buckets of a table: the fields end to end, and the values as a MessagePack array.
local name, first, last = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])
local fields, values, size = {}, {}, 0
for number = first, last do
  local flat = call('HGETALL', BASE .. name .. ':' .. number)
  for at = 1, #flat, 2 do
    size = size + 1
    fields[size], values[size] = flat[at], flat[at + 1]
  end
end
return {table.concat(fields), cmsgpack.pack(values)}

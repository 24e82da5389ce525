#!lua flags=no-writes
-- Reads hashes in turn, the first one from a cursor, until it has enough. Returns the cursor in the last
-- one, the number of entries from each, the fields end to end, and the values.
local ENOUGH = 2000
local cursor, sizes, fields, values, size = ARGV[1], {}, {}, {}, 0
for hash in next_key do
  local before = size
  repeat
    local reply = call('HSCAN', hash, cursor, 'COUNT', '500')
    local flat = reply[2]
    for at = 1, #flat, 2 do
      size = size + 1
      fields[size], values[size] = flat[at], flat[at + 1]
    end
    cursor = reply[1]
  until cursor == '0' or size >= ENOUGH
  table.insert(sizes, size - before)
  if size >= ENOUGH then break end
end
return {cursor, sizes, table.concat(fields), values}

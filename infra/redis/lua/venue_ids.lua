#!lua flags=no-writes
-- The id of each venue. One that has just been erased has an empty id.
local ids = {}
for index, venue in entries(ARGV[1], 8) do
  ids[index] = sub(call('HGET', next_key(), venue) or '', 9)
end
return cmsgpack.pack(ids)

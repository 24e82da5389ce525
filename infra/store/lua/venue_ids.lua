#!lua flags=no-writes
-- The id of each venue. One that has just been erased has an empty id.
local ids = {}
for index, venue in entries(ARGV[1], 8) do
  ids[index] = call('HGET', bucket('venues', venue), venue) or ''
end
return cmsgpack.pack(ids)

#!lua flags=no-writes
-- The stored detection of each pair, given its user's gaps and its closing check-in; empty where there is none.
local detections = {}
for index, closing in entries(ARGV[1], 16) do detections[index] = call('HGET', next_key(), closing) or '' end
return detections

#!lua flags=no-writes
-- The stored verdict of each pair, given its user's gaps and its closing check-in; empty where there is none.
local verdicts = {}
for index, closing in entries(ARGV[1], 16) do verdicts[index] = call('HGET', next_key(), closing) or '' end
return verdicts

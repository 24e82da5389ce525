#!lua flags=no-writes
-- The stored verdict of each pair, given its user and closing check-in; empty where there is none.
local users, verdicts = ARGV[1], {}
for index, closing in entries(ARGV[2], 16) do
  verdicts[index] = call('HGET', user_key('gaps', sub(users, 8 * index - 7, 8 * index)), closing) or ''
end
return verdicts

#!lua flags=no-writes
-- A venue's check-ins, visitors and departures in this partition.
local venue = ARGV[1]

local function tally(name)
  local flat, sum, size = call('HGETALL', bucket(name, venue)), 0, 0
  for at = 1, #flat, 2 do
    if sub(flat[at], 1, 8) == venue then sum, size = sum + flat[at + 1], size + 1 end
  end
  return sum, size
end

local checkins, visitors = tally('visits')
return {checkins, visitors, (tally('transitions'))}

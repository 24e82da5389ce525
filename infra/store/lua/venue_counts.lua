#!lua flags=no-writes
-- A venue's check-ins and visitors in this partition.
local venue = ARGV[1]
local flat, checkins, visitors = call('HGETALL', bucket('visits', venue)), 0, 0
for at = 1, #flat, 2 do
  if sub(flat[at], 1, 8) == venue then checkins, visitors = checkins + flat[at + 1], visitors + 1 end
end
return {checkins, visitors}

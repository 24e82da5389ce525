#!lua
-- The steps from format 1 to format 2, which `migration.py` takes in order. ARGV[1] names one.
local steps = {}

-- The snapshot has no digests, so it counts as discarded, and the first refit replaces it.
function steps.begin()
  local layout, pointer, lease = next_key(), next_key(), next_key()
  if call('HGET', layout, 'format') ~= '1' then return end
  call('HSET', layout, 'format', FORMAT, 'migrating', '1')
  local info = call('GET', pointer)
  if info then call('SET', pointer, (info:gsub('"format":1', '"format":2', 1))) end
  call('DEL', lease)
end

function steps.fence()
  local offset = call('HGET', STATE, 'offset') or '0'
  if offset ~= 'migrated' then call('HSET', STATE, OFFSET, offset, 'offset', 'migrated', 'buckets_done', '0') end
  return 1
end

-- Returns the places, from 0, of the users who have pages.
function steps.move_pages()
  local paged, index = {}, 0
  for recent in next_key do
    local archive, pages = next_key(), next_key()
    if call('TYPE', archive).ok == 'hash' then call('RENAME', archive, pages) end
    if call('EXISTS', recent) == 1 then call('SETNX', archive, '0') end
    if call('EXISTS', pages) == 1 then table.insert(paged, index) end
    index = index + 1
  end
  return paged
end

function steps.count_archived()
  call('SET', next_key(), ARGV[2])
end

function steps.index_alerts()
  for _, name in entries(ARGV[2], 24) do list_alert(next_key(), name) end
end

-- ARGV[2] is the first bucket. Each later argument holds the venues of one bucket, with their totals.
-- Check-ins are counted anew, since an erasure of 0.1.0 that fails has not yet subtracted its own.
function steps.total_venues()
  if call('HGET', STATE, 'buckets_done') ~= ARGV[2] then return end
  local checkins = ARGV[2] == '0' and 0 or tonumber(call('HGET', STATE, 'checkins'))
  for index = 3, #ARGV do
    local venues, transitions = next_key(), next_key()
    for _, entry in entries(ARGV[index], 16) do
      local venue, totals = struct.unpack('c8c8', entry)
      call('HSET', venues, venue, totals .. (call('HGET', venues, venue) or ''))
      checkins = checkins + struct.unpack('<I4', totals)
    end
    call('UNLINK', transitions)
  end
  call('HSET', STATE, 'checkins', checkins, 'buckets_done', ARGV[2] + #ARGV - 2)
end

function steps.finish()
  call('UNLINK', next_key())
  call('HDEL', STATE, 'alerts', 'buckets_done')
  call('HSET', STATE, 'format', FORMAT)
end

if call('HEXISTS', STATE, 'format') == 0 then return steps[ARGV[1]]() end

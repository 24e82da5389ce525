#!lua
-- Writes one batch of one partition, or nothing. With the line above, Redis refuses the whole script
-- when it is out of memory, and never stops it half way.
local offset, epoch, next_offset, edits, visits, venue_ids, friendships, split, gaps, model, mark,
  forgotten_offset = unpack(ARGV, 1, 12)
local APPEND, SET_RECENT, PUT_PAGE, DROP_PAGE, COUNT_ARCHIVED, ADD_USER = 0, 1, 2, 3, 4, 5
local PAGE_NAME = 18

-- 1. Refuse a worker whose view is stale, and a repeat of this call.
if not is_current(offset, epoch) then return false end

-- 2. Trajectories.
local at = 1
while at <= #edits do
  local key, kind, user, data = next_key()
  kind, user, data, at = struct.unpack('<Bc8I4c0', edits, at)
  if kind == APPEND then call('APPEND', key, data)
  elseif kind == SET_RECENT then call('SET', key, data)
  elseif kind == PUT_PAGE then call('HSET', key, sub(data, 1, PAGE_NAME), sub(data, PAGE_NAME + 1))
  elseif kind == DROP_PAGE then call('HDEL', key, data)
  elseif kind == COUNT_ARCHIVED then call('INCRBY', key, data)
  elseif kind == ADD_USER then
    call('SET', key, '0')
    call('HSET', USERS, user, data)
  end
end

-- 3. Counts and friendships.
count_visits(visits, 1, cmsgpack.unpack(venue_ids))
each_direction(friendships, function(bucket, field) call('HSET', bucket, field, '') end)

-- 4. Open gaps. The audit may bring one that is here already.
for _, name in entries(split, 24) do drop_gap(next_key(), next_key(), name) end
for _, gap in entries(gaps, 33) do
  local user_gaps, user_alerts, name, detection = next_key(), next_key(), struct.unpack('c24c9', gap)
  if call('HSETNX', user_gaps, sub(name, 9), detection .. model) == 1 and detection:byte(1) == 1 then
    list_alert(user_alerts, name)
    count_alert(name, '1')
  end
end

-- 5. The batch may hold users of erasures that its worker has not seen, so those are due again.
local applied = tonumber(call('HGET', STATE, 'forgotten_offset') or 0)
if forgotten_offset ~= '' and tonumber(forgotten_offset) < applied then
  call('HSET', STATE, 'forgotten_offset', forgotten_offset)
end

-- 6. The offset, and the outputs, which wait in the outbox until Kafka has them.
call('HSET', STATE, OFFSET, next_offset)
if mark ~= '' then call('HSET', STATE, 'mark', mark) end
local entry_ids = {}
for first = 13, #ARGV, 3 do
  table.insert(entry_ids, add_to_outbox(ARGV[first], ARGV[first + 1], ARGV[first + 2]))
end
return entry_ids

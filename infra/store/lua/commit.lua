#!lua
-- Writes one batch of one partition, or nothing. With the line above, Redis refuses the whole script
-- when it is out of memory, and never stops it half way.
local offset, epoch, next_offset, edits, visits, venue_ids, joined, split,
  gaps, model, latest, friendships, mark = unpack(ARGV, 1, 13)
local APPEND, SET_RECENT, PUT_PAGE, DROP_PAGE, NAME_USER = 0, 1, 2, 3, 4
local PAGE_NAME, LATEST_KEPT = 18, 100

-- 1. Refuse a worker whose view is stale.
if not is_current(offset, epoch) then return false end

-- 2. Trajectories.
local at = 1
while at <= #edits do
  local user, kind, data
  user, kind, data, at = struct.unpack('<c8BI4c0', edits, at)
  if kind == APPEND then call('APPEND', user_key('recent', user), data)
  elseif kind == SET_RECENT then call('SET', user_key('recent', user), data)
  elseif kind == PUT_PAGE then
    call('HSET', user_key('archive', user), sub(data, 1, PAGE_NAME), sub(data, PAGE_NAME + 1))
  elseif kind == DROP_PAGE then call('HDEL', user_key('archive', user), data)
  elseif kind == NAME_USER then call('HSET', USERS, user, data)
  end
end

-- 3. Venue-user counts, transition counts and friendships.
venue_ids = cmsgpack.unpack(venue_ids)
for index, visit in entries(visits, 16) do
  if count(bucket('visits', visit), visit, '1') == 1 then
    call('HSETNX', bucket('venues', visit), sub(visit, 1, 8), venue_ids[index])
  end
end
for _, transition in entries(joined, 16) do
  count(bucket('transitions', transition), transition, '1')
end
for _, pair in entries(split, 40) do
  local transition = sub(pair, 25, 40)
  count(bucket('transitions', transition), transition, '-1')
  drop_gap(sub(pair, 1, 8), sub(pair, 9, 24))
end
for _, friendship in entries(friendships, 16) do
  local user, friend = struct.unpack('<c8c8', friendship)
  call('HSET', bucket('friends', user), user .. friend, '')
  call('HSET', bucket('friends', friend), friend .. user, '')
end

-- 4. Open gaps. The audit may bring one that is here already.
unlist_dropped_alerts()
local new_alerts = {}
for _, gap in entries(gaps, 33) do
  local user, closing, verdict = struct.unpack('c8c16c9', gap)
  if call('HSETNX', user_key('gaps', user), closing, verdict .. model) == 1 and verdict:byte(1) == 1 then
    count_alert(closing, '1')
    new_alerts[user .. closing] = true
  end
end
at = 1
while at <= #latest do
  local alert
  alert, at = struct.unpack('<I4c0', latest, at)
  if new_alerts[sub(alert, 1, 24)] then call('LPUSH', LATEST, alert) end
end
call('LTRIM', LATEST, 0, LATEST_KEPT - 1)

-- 5. The offset, and the outputs, which wait in the outbox until Kafka has them.
call('HINCRBY', STATE, 'checkins', #visits / 16)
call('HSET', STATE, OFFSET, next_offset)
if mark ~= '' then call('HSET', STATE, 'mark', mark) end
local letters = {}
for first = 14, #ARGV, 3 do
  table.insert(letters, post(ARGV[first], ARGV[first + 1], ARGV[first + 2]))
end
return letters

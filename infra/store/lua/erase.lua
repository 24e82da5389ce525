#!lua flags=allow-oom
-- Erases the check-ins of some users up to a time each, with all that was derived from them.
-- To forget a user is to erase their home and friendships as well. Returns the check-ins erased.
local erasures, forgetting, topic_seconds = ARGV[1], ARGV[2] == '1', ARGV[3]

local function fields_of(hash, key)
  local found = {}
  for _, field in ipairs(call('HKEYS', hash)) do
    if sub(field, 1, 8) == key then table.insert(found, field) end
  end
  return found
end

local function drop_visit(venue, user)
  local visits = bucket('visits', venue)
  if count(visits, venue .. user, '-1') == 0 and #fields_of(visits, venue) == 0 then
    call('HDEL', bucket('venues', venue), venue)
  end
end

-- Returns the rows that stay, and the venue of the last one that went.
local function erase_rows(user, rows, through, previous)
  for index, row in entries(rows, ROW) do
    local time, venue = struct.unpack('<i8c8', row)
    if previous then
      count(bucket('transitions', previous), previous .. venue, '-1')
      drop_gap(user, sub(row, 1, 16))
    end
    if time > through then return sub(rows, (index - 1) * ROW + 1) end
    drop_visit(venue, user)
    previous = venue
  end
  return '', previous
end

local function erase_trajectory(user, through)
  local archive, recent, bytes, rest, previous = user_key('archive', user), user_key('recent', user), 0
  for _, name in ipairs(page_names(user)) do
    local rows = call('HGET', archive, name)
    rest, previous = erase_rows(user, rows, through, previous)
    bytes = bytes + #rows - #rest
    if #rest < #rows then call('HDEL', archive, name) end
    if #rest > 0 then
      local first = sub(rest, 1, 8):reverse() .. sub(rest, 9, 16):reverse()
      call('HSET', archive, first .. struct.pack('>I2', #rest / ROW), rest)
      return bytes / ROW
    end
  end
  local rows = call('GET', recent) or ''
  rest = erase_rows(user, rows, through, previous)
  if #rest == 0 then call('DEL', recent) elseif #rest < #rows then call('SET', recent, rest) end
  return (bytes + #rows - #rest) / ROW
end

local function unfriend(user)
  local friends = bucket('friends', user)
  local fields = fields_of(friends, user)
  for _, field in ipairs(fields) do
    local friend = sub(field, 9, 16)
    call('HDEL', friends, field)
    call('HDEL', bucket('friends', friend), friend .. user)
  end
  return #fields > 0
end

local now = call('TIME')
local epoch, total, changed = string.format('%d%06d', now[1], now[2]), 0, false
for _, erasure in entries(erasures, 16) do
  local user, through = struct.unpack('<c8i8', erasure)
  local erased = erase_trajectory(user, through)
  local gone = call('EXISTS', user_key('recent', user)) == 0
  if erased > 0 and (forgetting or gone) then
    if call('HDEL', HOMES, user) == 1 then post('homes', cmsgpack.pack({call('HGET', USERS, user)}), '') end
    call('DEL', user_key('webhook', user))
    call('SET', user_key('erased', user), epoch, 'EX', topic_seconds) -- stops a refit or webhook under way
  end
  if gone then call('HDEL', USERS, user) end
  changed = (forgetting and unfriend(user)) or changed or erased > 0
  total = total + erased
end
if changed then
  unlist_dropped_alerts()
  call('HINCRBY', STATE, 'checkins', 0 - total)
  call('HSET', STATE, 'epoch', epoch) -- refuses the owner's next commit, and so empties its cache
end
return total

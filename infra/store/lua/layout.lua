-- Shared by every script. Users and venues are 8 little-endian bytes; KEYS[1] starts every key.
local BASE, BUCKETS, ROW, HOUR = KEYS[1], 4096, 29, 3600
local STATE, USERS, HOMES = BASE .. 'state', BASE .. 'users', BASE .. 'homes'
local OUTBOX, HOURS, LATEST = BASE .. 'outbox', BASE .. 'hours', BASE .. 'latest'
local OFFSET = 'offset' -- the field of STATE
local call, sub = redis.call, string.sub

-- Whether the partition is still where the caller saw it.
local function is_current(offset, epoch)
  local stored = call('HMGET', STATE, OFFSET, 'epoch')
  return (stored[1] or '0') == offset and (stored[2] or '0') == epoch
end

local function user_key(name, user)
  local low, high = struct.unpack('<I4I4', user)
  return string.format('%s%s:%08x%08x', BASE, name, high, low)
end

-- The hash of a table that holds this field, chosen by the key that the field starts with.
local function bucket(name, field)
  return string.format('%s%s:%d', BASE, name, struct.unpack('<I2', field) % BUCKETS)
end

local function count(hash, field, change)
  local total = call('HINCRBY', hash, field, change)
  if total == 0 then call('HDEL', hash, field) end
  return total
end

-- Iterates over the fixed-size entries of a packed array.
local function entries(packed, size)
  local index = 0
  return function()
    index = index + 1
    if index * size <= #packed then return index, sub(packed, (index - 1) * size + 1, index * size) end
  end
end

-- The names of a user's archived pages, oldest first. Lua's own order of strings is the locale's.
local function page_names(user)
  local names = call('HKEYS', user_key('archive', user))
  table.sort(names, function(first, second)
    local at = 1
    while at < 16 and first:byte(at) == second:byte(at) do at = at + 1 end
    return first:byte(at) < second:byte(at)
  end)
  return names
end

-- `closing` is the time and venue of the check-in that closes the gap.
local function count_alert(closing, change)
  local time = struct.unpack('<i8', closing)
  count(HOURS, time - time % HOUR, change)
  call('HINCRBY', STATE, 'alerts', change)
end

local dropped_alerts = {}

local function drop_gap(user, closing)
  local gaps = user_key('gaps', user)
  local verdict = call('HGET', gaps, closing)
  if not verdict then return end
  call('HDEL', gaps, closing)
  if verdict:byte(1) == 1 then
    count_alert(closing, '-1')
    dropped_alerts[user .. closing] = true
  end
end

local function unlist_dropped_alerts()
  if not next(dropped_alerts) then return end
  for _, alert in ipairs(call('LRANGE', LATEST, 0, -1)) do
    if dropped_alerts[sub(alert, 1, 24)] then call('LREM', LATEST, 1, alert) end
  end
end

-- `user_ids` is a MessagePack array, and `records` has a line for each. An empty line is a tombstone.
local function post(topic, user_ids, records)
  return call('XADD', OUTBOX, '*', 'topic', topic, 'user_ids', user_ids, 'records', records)
end

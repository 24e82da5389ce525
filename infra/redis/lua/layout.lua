-- Shared by every script. Users and venues are 8 little-endian bytes. No script makes up a key's name.
local FORMAT, BUCKETS, ROW, HOUR = '2', 4096, 29, 3600
local STATE, USERS, HOMES, OUTBOX, ALERTS, HOURS = unpack(KEYS, 2, 7)
local OFFSET = 'position' -- the field of STATE
local call, sub = redis.call, string.sub

local keys_taken = 7

-- The next of the keys that the caller has added to those above.
local function next_key()
  keys_taken = keys_taken + 1
  return KEYS[keys_taken]
end

-- Iterates over the fixed-size entries of a packed array.
local function entries(packed, size)
  local index = 0
  return function()
    index = index + 1
    if index * size <= #packed then return index, sub(packed, (index - 1) * size + 1, index * size) end
  end
end

-- Whether the partition is still where the caller saw it.
local function is_current(offset, epoch)
  local stored = call('HMGET', STATE, OFFSET, 'epoch')
  return (stored[1] or '0') == offset and (stored[2] or '0') == epoch
end

-- A new epoch refuses the owner's next commit, and so empties its cache.
local function start_epoch()
  local now = call('TIME')
  local epoch = string.format('%d%06d', now[1], now[2])
  call('HSET', STATE, 'epoch', epoch)
  return epoch
end

local function count(hash, field, change)
  local total = call('HINCRBY', hash, field, change)
  if total == 0 then call('HDEL', hash, field) end
  return total
end

-- Adds (+1) or removes (-1) check-ins, given as a venue and a user each, grouped by bucket and venue.
-- Takes two keys for each bucket. `venue_ids` has an id for each venue, when adding.
local function count_visits(visits, sign, venue_ids)
  local change, at_first_or_last = tostring(sign), math.max(sign, 0)
  local at, index, following, bucket, counts, venues = 1, 0, sub(visits, 1, 8)
  while following ~= '' do
    local venue, checkins, visitors = following, 0, 0
    local own_bucket = struct.unpack('<I2', venue) % BUCKETS
    if own_bucket ~= bucket then bucket, counts, venues = own_bucket, next_key(), next_key() end
    repeat
      if count(counts, sub(visits, at, at + 15), change) == at_first_or_last then visitors = visitors + sign end
      checkins, at = checkins + sign, at + 16
      following = sub(visits, at, at + 7)
    until following ~= venue
    index = index + 1
    local stored, id = call('HGET', venues, venue)
    if stored then
      local had_checkins, had_visitors = struct.unpack('<I4I4', stored)
      checkins, visitors, id = checkins + had_checkins, visitors + had_visitors, sub(stored, 9)
    end
    if checkins > 0 then
      call('HSET', venues, venue, struct.pack('<I4I4c0', checkins, visitors, id or venue_ids[index]))
    else
      call('HDEL', venues, venue)
    end
  end
  call('HINCRBY', STATE, 'checkins', 0 + sign * #visits / 16)
  call('HSET', STATE, 'format', FORMAT)
end

-- A gap's `name` is its user, then the time and venue of the check-in that closes it.
local function list_alert(user_alerts, name)
  local time = struct.unpack('<i8', name, 9)
  local score = string.format('%d', time)
  call('ZADD', ALERTS, score, name)
  call('ZADD', user_alerts, score, name)
end

local function count_alert(name, change)
  local time = struct.unpack('<i8', name, 9)
  count(HOURS, string.format('%d', time - time % HOUR), change)
end

local function drop_gap(gaps, user_alerts, name)
  if call('HDEL', gaps, sub(name, 9)) == 1 and call('ZREM', user_alerts, name) == 1 then
    call('ZREM', ALERTS, name)
    count_alert(name, '-1')
  end
end

-- Calls `action` with the bucket and the field of each friendship, in both directions. Takes those keys.
local function each_direction(friendships, action)
  for _, friendship in entries(friendships, 16) do
    action(next_key(), friendship)
    action(next_key(), sub(friendship, 9) .. sub(friendship, 1, 8))
  end
end

-- `user_ids` is a MessagePack array, and `records` has a line for each. An empty line is a tombstone.
local function add_to_outbox(topic, user_ids, records)
  return call('XADD', OUTBOX, '*', 'topic', topic, 'user_ids', user_ids, 'records', records)
end

#!lua
-- Stores the homes that changed, and adds them to the outbox. The refit read at this offset and epoch.
local offset, epoch, users, records = tonumber(ARGV[1]), tonumber(ARGV[2]), ARGV[3], ARGV[4]

-- Every refit has a new model's name, so that field alone is no change.
local function differs(record, stored)
  if not stored then return true end
  local before = cjson.decode(stored)
  for field, value in pairs(cjson.decode(record)) do
    if field ~= 'model' and value ~= before[field] then return true end
  end
  return false
end

if offset < tonumber(call('HGET', STATE, 'homes_offset') or 0) then return 0 end
call('HSET', STATE, 'homes_offset', ARGV[1])

local next_record, user_ids, changed = records:gmatch('[^\n]+'), {}, {}
for _, user in entries(users, 8) do
  local record, user_id = next_record(), call('HGET', USERS, user)
  local erased_since = tonumber(call('GET', next_key()) or 0) > epoch
  if user_id and not erased_since and differs(record, call('HGET', HOMES, user)) then
    call('HSET', HOMES, user, record)
    table.insert(user_ids, user_id)
    table.insert(changed, record)
  end
end
if #changed > 0 then add_to_outbox('homes', cmsgpack.pack(user_ids), table.concat(changed, '\n')) end
return #changed

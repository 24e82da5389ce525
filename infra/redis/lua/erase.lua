#!lua flags=allow-oom
-- Erases the oldest rows of some trajectories, with all that was derived from them. A user who is being
-- forgotten, or has no rows left, loses their home too.
local packed, visits, forgetting, marker_seconds = ARGV[1], ARGV[2], ARGV[3] == '1', ARGV[4]

-- 1. Do nothing unless each trajectory still starts as the caller saw it. So a repeat does nothing.
local cuts, at = {}, 1
while at <= #packed do
  local cut = {}
  cut.user, cut.archived, cut.page, cut.following, cut.rows, at = struct.unpack('<c8I4c18c16I4c0', packed, at)
  for _, name in ipairs({'recent', 'archive', 'pages', 'gaps', 'alerts', 'webhook', 'erased'}) do
    cut[name] = next_key()
  end
  if tonumber(call('GET', cut.archive) or 0) ~= cut.archived then return end
  local stored = cut.archived > 0 and call('HGET', cut.pages, cut.page) or call('GET', cut.recent) or ''
  if sub(stored, 1, #cut.rows) ~= cut.rows then return end
  cut.rest = sub(stored, #cut.rows + 1)
  table.insert(cuts, cut)
end

-- 2. Erase.
local function drop_rows(cut)
  local rest = cut.rest
  if cut.archived > 0 then
    call('HDEL', cut.pages, cut.page)
    call('DECRBY', cut.archive, #cut.rows / ROW)
    if rest ~= '' then
      local name = sub(rest, 1, 8):reverse() .. sub(rest, 9, 16):reverse() .. struct.pack('>I2', #rest / ROW)
      call('HSET', cut.pages, name, rest)
    end
  elseif rest ~= '' then
    call('SET', cut.recent, rest)
  else
    call('DEL', cut.recent, cut.archive)
    call('HDEL', USERS, cut.user)
  end
end

local function drop_gaps(cut)
  for _, row in entries(cut.rows, ROW) do drop_gap(cut.gaps, cut.alerts, cut.user .. sub(row, 1, 16)) end
  drop_gap(cut.gaps, cut.alerts, cut.user .. (cut.rest ~= '' and sub(cut.rest, 1, 16) or cut.following))
end

local epoch = start_epoch()
for _, cut in ipairs(cuts) do
  if forgetting or (cut.archived == 0 and cut.rest == '') then
    if call('HDEL', HOMES, cut.user) == 1 then
      add_to_outbox('homes', cmsgpack.pack({call('HGET', USERS, cut.user)}), '')
    end
    call('DEL', cut.webhook)
    call('SET', cut.erased, epoch, 'EX', marker_seconds) -- stops a refit or webhook under way
  end
  drop_gaps(cut)
  drop_rows(cut)
end
count_visits(visits, -1)

#!lua flags=no-writes
-- Each user's whole trajectory, as a list of pages in order.
local trajectories = {}
for index, user in entries(ARGV[1], 8) do
  local pages = page_names(user)
  for page, name in ipairs(pages) do pages[page] = call('HGET', user_key('archive', user), name) end
  table.insert(pages, call('GET', user_key('recent', user)) or '')
  trajectories[index] = pages
end
return trajectories

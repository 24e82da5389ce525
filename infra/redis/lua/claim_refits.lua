#!lua flags=allow-oom
-- Claims the refits for a fingerprint, for some milliseconds. Refused while a worker that started later
-- claims them for another.
local claim, fingerprint, started, milliseconds = next_key(), ARGV[1], ARGV[2], ARGV[3]
local claimed, since = unpack(call('HMGET', claim, 'fingerprint', 'started'))
if not claimed or tonumber(started) > tonumber(since) then
  call('HSET', claim, 'fingerprint', fingerprint, 'started', started)
elseif claimed ~= fingerprint then
  return false
end
return call('PEXPIRE', claim, milliseconds)

-- One Envoy's sync with the fleet. It runs on Redis's clock, so the Envoys' clocks need not agree.
-- KEYS: the fleet's members and its events, then for each limit a ledger, its members, and the queues for tokens and slots.
-- ARGV: this Envoy's ID, its lease in ms, its cursor in the events, the most events to return, the number of events that
--       it publishes, each as text and ms to live, then the twelve numbers of a limiter.ShareRequest for each limit.
-- The reply is words: the fleet's size, the new cursor, the five numbers of a limiter.Grant for each limit, then ms to
-- live and text for each event.
local time = redis.call('TIME')
---@type number
local now = time[1] * 1000 + time[2] / 1000
---@type string, number, string, number, number
local me, lease, cursor, maxEvents, published = ARGV[1], tonumber(ARGV[2]), ARGV[3], tonumber(ARGV[4]), tonumber(ARGV[5])
local DAY, KEPT_EVENTS, RESERVE = 86400000, 4096, 0.04

---@param x number
---@return string
local function text(x) return string.format('%.17g', x) end

-- Renews this Envoy's lease, and returns the number of members and those whose leases have run out.
---@param members string
---@return number, string[]
local function heartbeat(members)
  redis.call('ZADD', members, text(now + lease), me)
  redis.call('PEXPIRE', members, 2 * lease)
  local gone = redis.call('ZRANGEBYSCORE', members, '-inf', text(now))
  if #gone > 0 then redis.call('ZREMRANGEBYSCORE', members, '-inf', text(now)) end
  return redis.call('ZCARD', members), gone
end

-- Keeps this Envoy's place in a queue, or gives it up, and returns how many are ahead of it. Every queue has the oldest
-- call first, so a call that needs several limits gets them all at once.
---@param queue string
---@param since number|false
---@return number
local function enqueue(queue, since)
  if not since then
    redis.call('ZREM', queue, me)
    return redis.call('ZCARD', queue)
  end
  redis.call('ZADD', queue, text(since), me)
  redis.call('PEXPIRE', queue, 2 * lease)
  return redis.call('ZRANK', queue, me)
end

-- A ledger has an entry of these fields for each Envoy, and one of their sums.
local FIELDS = {'demand', 'part', 'blocked', 'setAside', 'needed', 'slots'}

---@param stored string|false
---@return table<string, number>
local function decode(stored)
  local entry, words = {}, string.gmatch(stored or '', '%S+')
  for _, name in ipairs(FIELDS) do entry[name] = tonumber(words() or 0) end
  return entry
end

---@param entry table<string, number>
---@return string
local function encode(entry)
  local words = {}
  for i, name in ipairs(FIELDS) do words[i] = text(entry[name]) end
  return table.concat(words, ' ')
end

---@param sums table<string, number>
---@param entry table<string, number>
---@param times number
local function add(sums, entry, times)
  for _, name in ipairs(FIELDS) do sums[name] = math.max(0, sums[name] + times * entry[name]) end
end

-- Returns the part to set aside for a call that is too large for this Envoy's usual one. Calls that cannot all have
-- theirs take turns: the others get only what the first in the queue leaves.
---@param keys table<string, string>
---@param request table<string, any>
---@param othersSetAside number
---@return number
local function setAside(keys, request, othersSetAside)
  local room = 1 - RESERVE - othersSetAside + 1e-9
  if enqueue(keys.tokenQueue, request.since) > 0 then
    local first = decode(redis.call('HGET', keys.ledger, redis.call('ZRANGE', keys.tokenQueue, 0, 0)[1]))
    room = room - (first.blocked - first.setAside)
  end
  return request.blocked <= room and request.blocked or 0
end

-- Returns how many attempts this Envoy may have in flight. Slots are whole, so those that rounding leaves over go to
-- whoever comes first, and are given up while an Envoy queues for its fair number. One whose call now waits
-- at another limit stays in the queue.
---@param queue string
---@param request table<string, any>
---@param others table<string, number>
---@param size number
---@param mayGrow boolean
---@return number
local function allotSlots(queue, request, others, size, mayGrow)
  local needed = others.needed + request.needed
  local fair = needed > request.limit and request.limit * request.needed / needed or request.needed + (request.limit - needed) / size
  local due = math.min(request.needed, math.max(1, math.floor(fair)))
  local short = request.slots < due
  local ahead = enqueue(queue, (short or request.elsewhere) and request.since)
  local want = ahead > 0 and math.floor(fair) or math.ceil(fair)
  if short or (request.elsewhere and ahead < request.limit) then want = math.max(due, math.floor(fair)) end
  local room = math.max(0, request.limit - others.slots)
  local slots = math.min(want, room, math.max(request.slots, mayGrow and room - ahead or 0))
  if short and slots >= due and not request.elsewhere then enqueue(queue, false) end
  return slots
end

-- Gives this Envoy its part of one limit. Besides its entries, the ledger holds the permits that belong to the part
-- that nobody holds. The parts never add up to more than the whole.
---@param keys table<string, string>
---@param request table<string, any>
---@return string
local function share(keys, request)
  local size, gone = heartbeat(keys.members)
  local f = redis.call('HMGET', keys.ledger, 'sums', 'at', 'calm', 'pool1', 'pool2', me)
  local sums, at, frozenUntil, before = decode(f[1]), tonumber(f[2]) or now, tonumber(f[3]) or 0, decode(f[6])
  local held = request.held
  local fresh = held == 0 and 1 or 0
  local pool = {tonumber(f[4]) or fresh, tonumber(f[5]) or fresh}
  for i = 1, 2 do
    local unheld = math.max(0, 1 - sums.part)
    pool[i] = math.min(unheld, pool[i] + unheld * request.refill[i] * math.max(0, now - at) / 1000)
  end

  for _, other in ipairs(gone) do
    add(sums, decode(redis.call('HGET', keys.ledger, other)), -1)
    redis.call('HDEL', keys.ledger, other)
    redis.call('ZREM', keys.tokenQueue, other)
    redis.call('ZREM', keys.slotQueue, other)
  end
  add(sums, before, -1)
  -- Redis has forgotten an Envoy that holds a part. Others may too, so nobody grows until all have reported.
  if held > 0 and not f[6] then frozenUntil = now + lease end

  local mine = {demand = request.demand, blocked = request.blocked, setAside = 0, needed = request.needed, slots = 0}
  local demands = sums.demand + request.demand
  local portion = request.demand / math.max(1, demands) + math.max(0, 1 - demands) / size
  ---@return number
  local function wanted()
    return RESERVE / size + mine.setAside + math.max(0, 1 - RESERVE - sums.setAside - mine.setAside) * portion
  end
  if request.blocked > wanted() then
    mine.setAside = setAside(keys, request, sums.setAside)
  elseif before.blocked > 0 then
    enqueue(keys.tokenQueue, false)
  end

  local free = now < frozenUntil and 0 or math.max(0, 1 - sums.part - held)
  local part = math.max(math.min(wanted(), held + free), RESERVE / size / 8)
  local moved = {0, 0}
  for i = 1, 2 do
    if part < held then
      moved[i] = request.permits[i] * (part - held) / held
    elseif free > 0 then
      moved[i] = math.min(pool[i], free) * math.min(1, (part - held) / free)
    end
    pool[i] = pool[i] - moved[i]
  end

  local slots = request.limit > 0 and allotSlots(keys.slotQueue, request, sums, size, now >= frozenUntil) or 0
  -- A slot is free only once its Envoy has said that it neither uses it nor may.
  mine.part, mine.slots = part, math.max(slots, request.slots)
  local attainable = 1 / (1 + sums.demand)
  add(sums, mine, 1)
  redis.call('HSET', keys.ledger, 'sums', encode(sums), 'at', text(now), 'calm', text(frozenUntil),
    'pool1', text(pool[1]), 'pool2', text(pool[2]), me, encode(mine))
  redis.call('PEXPIRE', keys.ledger, 2 * lease)
  return table.concat({text(part), text(attainable), text(moved[1]), text(moved[2]), text(slots)}, ' ')
end

---@type string[]
local reply = {text((heartbeat(KEYS[1]))), cursor}

local arg = 6
if published > 0 then
  local last = redis.call('ZRANGE', KEYS[2], -1, -1, 'WITHSCORES')
  local order = math.max(math.floor(now * 1000), tonumber(last[2]) or 0)
  for i = 1, published do
    redis.call('ZADD', KEYS[2], text(order + i), table.concat({me, text(now + ARGV[arg + 1]), ARGV[arg]}, ' '))
    arg = arg + 2
  end
  redis.call('ZREMRANGEBYRANK', KEYS[2], 0, -KEPT_EVENTS - 1)
  redis.call('PEXPIRE', KEYS[2], DAY)
end

for key = 3, #KEYS, 4 do
  ---@type number[]
  local n = {}
  for i = 1, 12 do n[i] = tonumber(ARGV[arg + i - 1]) end
  arg = arg + 12
  table.insert(reply, share(
    {ledger = KEYS[key], members = KEYS[key + 1], tokenQueue = KEYS[key + 2], slotQueue = KEYS[key + 3]},
    {held = n[1], demand = n[2], permits = {n[3], n[4]}, refill = {n[5], n[6]}, blocked = n[7],
      limit = n[8], slots = n[9], needed = math.min(n[8], n[10] + n[11]), elsewhere = n[11] > 0, since = now - n[12]}))
end

local events = redis.call('ZRANGEBYSCORE', KEYS[2], '(' .. cursor, '+inf', 'WITHSCORES', 'LIMIT', 0, maxEvents)
for i = 1, #events, 2 do
  local from, ends, what = string.match(events[i], '(%S+) (%S+) (%S+)')
  reply[2] = events[i + 1]
  if from ~= me and tonumber(ends) > now then table.insert(reply, text(ends - now) .. ' ' .. what) end
end
return table.concat(reply, ' ')

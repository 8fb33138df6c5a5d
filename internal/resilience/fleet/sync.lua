-- One Envoy's exchange with the fleet. It runs on Redis's clock, so the Envoys' clocks need not agree.
-- KEYS: the roster, the news, then for each quota a ledger, a roster, and the lines for tokens and for slots.
-- ARGV: this Envoy, its lease in ms, its place in the news, the most news to return, the number of news that it
--       brings, each as text and ms to live, then twelve numbers for each quota.
-- The reply is words: the fleet's size, the new place, five numbers for each quota, then ms to live and text for each news.
local time = redis.call('TIME')
---@type number
local now = time[1] * 1000 + time[2] / 1000
---@type string, number, string, number, number
local me, lease, place, most, brought = ARGV[1], tonumber(ARGV[2]), ARGV[3], tonumber(ARGV[4]), tonumber(ARGV[5])
local DAY, KEPT_NEWS, RESERVE = 86400000, 4096, 0.04

---@param x number
---@return string
local function text(x) return string.format('%.17g', x) end

-- Renews this Envoy's lease, and returns the roster's size and those whose leases have run out.
---@param roster string
---@return number, string[]
local function attend(roster)
  redis.call('ZADD', roster, text(now + lease), me)
  redis.call('PEXPIRE', roster, 2 * lease)
  local gone = redis.call('ZRANGEBYSCORE', roster, '-inf', text(now))
  if #gone > 0 then redis.call('ZREMRANGEBYSCORE', roster, '-inf', text(now)) end
  return redis.call('ZCARD', roster), gone
end

-- Keeps this Envoy's place in a line, or gives it up, and returns how many stand before it. Every line has the oldest
-- call first, so a call that needs several quotas gets them all at once.
---@param line string
---@param since number|false
---@return number
local function stand(line, since)
  if not since then
    redis.call('ZREM', line, me)
    return redis.call('ZCARD', line)
  end
  redis.call('ZADD', line, text(since), me)
  redis.call('PEXPIRE', line, 2 * lease)
  return redis.call('ZRANK', line, me)
end

-- A ledger has an entry of these figures for each Envoy, and one of their sums.
local FIGURES = {'demand', 'part', 'stuck', 'promise', 'needed', 'slots'}

---@param stored string|false
---@return table<string, number>
local function decode(stored)
  local entry, words = {}, string.gmatch(stored or '', '%S+')
  for _, name in ipairs(FIGURES) do entry[name] = tonumber(words() or 0) end
  return entry
end

---@param entry table<string, number>
---@return string
local function encode(entry)
  local words = {}
  for i, name in ipairs(FIGURES) do words[i] = text(entry[name]) end
  return table.concat(words, ' ')
end

---@param sums table<string, number>
---@param entry table<string, number>
---@param times number
local function add(sums, entry, times)
  for _, name in ipairs(FIGURES) do sums[name] = math.max(0, sums[name] + times * entry[name]) end
end

-- Returns the part to set aside for a call that is too large for this Envoy's usual one. Calls that cannot all have
-- theirs take turns: the others get only what the first in line leaves.
---@param keys table<string, string>
---@param ask table<string, any>
---@param promised number to the others
---@return number
local function promise(keys, ask, promised)
  local room = 1 - RESERVE - promised + 1e-9
  if stand(keys.tokenLine, ask.since) > 0 then
    local first = decode(redis.call('HGET', keys.ledger, redis.call('ZRANGE', keys.tokenLine, 0, 0)[1]))
    room = room - (first.stuck - first.promise)
  end
  return ask.stuck <= room and ask.stuck or 0
end

-- Returns how many attempts this Envoy may have in flight. Slots are whole, so those that rounding leaves over go to
-- whoever comes first, and are given up while an Envoy stands in line for its due. One whose call is away, waiting
-- at another quota, stays in line.
---@param line string
---@param ask table<string, any>
---@param others table<string, number>
---@param size number
---@param mayGrow boolean
---@return number
local function allot(line, ask, others, size, mayGrow)
  local needed = others.needed + ask.needed
  local fair = needed > ask.limit and ask.limit * ask.needed / needed or ask.needed + (ask.limit - needed) / size
  local due = math.min(ask.needed, math.max(1, math.floor(fair)))
  local short = ask.slots < due
  local ahead = stand(line, (short or ask.away) and ask.since)
  local want = ahead > 0 and math.floor(fair) or math.ceil(fair)
  if short or (ask.away and ahead < ask.limit) then want = math.max(due, math.floor(fair)) end
  local room = math.max(0, ask.limit - others.slots)
  local slots = math.min(want, room, math.max(ask.slots, mayGrow and room - ahead or 0))
  if short and slots >= due and not ask.away then stand(line, false) end
  return slots
end

-- Gives this Envoy its part of one quota. Besides its entries, the ledger holds the permits that belong to the part
-- that nobody holds. The parts never add up to more than the whole.
---@param keys table<string, string>
---@param ask table<string, any>
---@return string
local function share(keys, ask)
  local size, gone = attend(keys.roster)
  local f = redis.call('HMGET', keys.ledger, 'sums', 'at', 'calm', 'pool1', 'pool2', me)
  local sums, at, calm, before = decode(f[1]), tonumber(f[2]) or now, tonumber(f[3]) or 0, decode(f[6])
  local held = ask.held
  local fresh = held == 0 and 1 or 0
  local pool = {tonumber(f[4]) or fresh, tonumber(f[5]) or fresh}
  for i = 1, 2 do
    local unheld = math.max(0, 1 - sums.part)
    pool[i] = math.min(unheld, pool[i] + unheld * ask.refill[i] * math.max(0, now - at) / 1000)
  end

  for _, other in ipairs(gone) do
    add(sums, decode(redis.call('HGET', keys.ledger, other)), -1)
    redis.call('HDEL', keys.ledger, other)
    redis.call('ZREM', keys.tokenLine, other)
    redis.call('ZREM', keys.slotLine, other)
  end
  add(sums, before, -1)
  -- Redis has forgotten an Envoy that holds a part. Others may too, so nobody grows until all have been heard.
  if held > 0 and not f[6] then calm = now + lease end

  local mine = {demand = ask.demand, stuck = ask.stuck, promise = 0, needed = ask.needed, slots = 0}
  local demands = sums.demand + ask.demand
  local portion = ask.demand / math.max(1, demands) + math.max(0, 1 - demands) / size
  ---@return number
  local function wanted()
    return RESERVE / size + mine.promise + math.max(0, 1 - RESERVE - sums.promise - mine.promise) * portion
  end
  if ask.stuck > wanted() then
    mine.promise = promise(keys, ask, sums.promise)
  elseif before.stuck > 0 then
    stand(keys.tokenLine, false)
  end

  local free = now < calm and 0 or math.max(0, 1 - sums.part - held)
  local part = math.max(math.min(wanted(), held + free), RESERVE / size / 8)
  local moved = {0, 0}
  for i = 1, 2 do
    if part < held then
      moved[i] = ask.stock[i] * (part - held) / held
    elseif free > 0 then
      moved[i] = math.min(pool[i], free) * math.min(1, (part - held) / free)
    end
    pool[i] = pool[i] - moved[i]
  end

  local slots = ask.limit > 0 and allot(keys.slotLine, ask, sums, size, now >= calm) or 0
  -- A slot is free only once its Envoy has said that it neither uses it nor may.
  mine.part, mine.slots = part, math.max(slots, ask.slots)
  local prospect = 1 / (1 + sums.demand)
  add(sums, mine, 1)
  redis.call('HSET', keys.ledger, 'sums', encode(sums), 'at', text(now), 'calm', text(calm),
    'pool1', text(pool[1]), 'pool2', text(pool[2]), me, encode(mine))
  redis.call('PEXPIRE', keys.ledger, 2 * lease)
  return table.concat({text(part), text(prospect), text(moved[1]), text(moved[2]), text(slots)}, ' ')
end

---@type string[]
local reply = {text((attend(KEYS[1]))), place}

local arg = 6
if brought > 0 then
  local last = redis.call('ZRANGE', KEYS[2], -1, -1, 'WITHSCORES')
  local order = math.max(math.floor(now * 1000), tonumber(last[2]) or 0)
  for i = 1, brought do
    redis.call('ZADD', KEYS[2], text(order + i), table.concat({me, text(now + ARGV[arg + 1]), ARGV[arg]}, ' '))
    arg = arg + 2
  end
  redis.call('ZREMRANGEBYRANK', KEYS[2], 0, -KEPT_NEWS - 1)
  redis.call('PEXPIRE', KEYS[2], DAY)
end

for key = 3, #KEYS, 4 do
  ---@type number[]
  local n = {}
  for i = 1, 12 do n[i] = tonumber(ARGV[arg + i - 1]) end
  arg = arg + 12
  table.insert(reply, share(
    {ledger = KEYS[key], roster = KEYS[key + 1], tokenLine = KEYS[key + 2], slotLine = KEYS[key + 3]},
    {held = n[1], demand = n[2], stock = {n[3], n[4]}, refill = {n[5], n[6]}, stuck = n[7],
      limit = n[8], slots = n[9], needed = math.min(n[8], n[10] + n[11]), away = n[11] > 0, since = now - n[12]}))
end

local news = redis.call('ZRANGEBYSCORE', KEYS[2], '(' .. place, '+inf', 'WITHSCORES', 'LIMIT', 0, most)
for i = 1, #news, 2 do
  local from, ends, what = string.match(news[i], '(%S+) (%S+) (%S+)')
  reply[2] = news[i + 1]
  if from ~= me and tonumber(ends) > now then table.insert(reply, text(ends - now) .. ' ' .. what) end
end
return table.concat(reply, ' ')

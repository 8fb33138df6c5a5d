-- One Envoy's exchange with the fleet. It runs on Redis's clock, so the Envoys' clocks need not agree.
-- KEYS: the roster, the news, then a ledger and a roster for each quota.
-- ARGV: this Envoy, its lease in ms, its place in the news, the most news to return, the number of news that it
--       brings, each as text and ms to live, then six numbers for each quota.
-- The reply is words: the fleet's size, the new place, four numbers for each quota, then ms to live and text for each news.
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

-- Gives this Envoy its part of one quota. The ledger holds each Envoy's demand and part, their sums, and the
-- permits that belong to the part that nobody holds. The parts never add up to more than the whole.
---@param ledger string
---@param roster string
---@param held number
---@param demand number
---@param stock number[]
---@param refill number[]
---@return string
local function share(ledger, roster, held, demand, stock, refill)
  local size, gone = attend(roster)
  local f = redis.call('HMGET', ledger, 'demand', 'parts', 'at', 'calm', 'pool1', 'pool2', me)
  local demands, parts, at, calm = tonumber(f[1]) or 0, tonumber(f[2]) or 0, tonumber(f[3]) or now, tonumber(f[4]) or 0
  local fresh = held == 0 and 1 or 0
  local pool = {tonumber(f[5]) or fresh, tonumber(f[6]) or fresh}
  for i = 1, 2 do
    local unheld = math.max(0, 1 - parts)
    pool[i] = math.min(unheld, pool[i] + unheld * refill[i] * math.max(0, now - at) / 1000)
  end

  ---@param entry string|false
  local function strike(entry)
    if entry then
      local d, p = string.match(entry, '(%S+) (%S+)')
      demands, parts = math.max(0, demands - d), math.max(0, parts - p)
    end
  end
  for _, other in ipairs(gone) do
    strike(redis.call('HGET', ledger, other))
    redis.call('HDEL', ledger, other)
  end
  strike(f[7])
  -- Redis has forgotten an Envoy that holds a part. Others may too, so nobody grows until all have been heard.
  if held > 0 and not f[7] then calm = now + lease end

  local others = demands
  demands = demands + demand
  local want = RESERVE / size + (1 - RESERVE) * (demand / math.max(1, demands) + math.max(0, 1 - demands) / size)
  local free = now < calm and 0 or math.max(0, 1 - parts - held)
  local part = math.max(math.min(want, held + free), RESERVE / size / 8)
  local moved = {0, 0}
  for i = 1, 2 do
    if part < held then
      moved[i] = stock[i] * (part - held) / held
    elseif free > 0 then
      moved[i] = math.min(pool[i], free) * math.min(1, (part - held) / free)
    end
    pool[i] = pool[i] - moved[i]
  end

  redis.call('HSET', ledger, 'demand', text(demands), 'parts', text(parts + part), 'at', text(now), 'calm', text(calm),
    'pool1', text(pool[1]), 'pool2', text(pool[2]), me, text(demand) .. ' ' .. text(part))
  redis.call('PEXPIRE', ledger, 2 * lease)
  return table.concat({text(part), text(1 / (1 + others)), text(moved[1]), text(moved[2])}, ' ')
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

for key = 3, #KEYS, 2 do
  ---@type number[]
  local n = {}
  for i = 1, 6 do n[i] = tonumber(ARGV[arg + i - 1]) end
  arg = arg + 6
  table.insert(reply, share(KEYS[key], KEYS[key + 1], n[1], n[2], {n[3], n[4]}, {n[5], n[6]}))
end

local news = redis.call('ZRANGEBYSCORE', KEYS[2], '(' .. place, '+inf', 'WITHSCORES', 'LIMIT', 0, most)
for i = 1, #news, 2 do
  local from, ends, what = string.match(news[i], '(%S+) (%S+) (%S+)')
  reply[2] = news[i + 1]
  if from ~= me and tonumber(ends) > now then table.insert(reply, text(ends - now) .. ' ' .. what) end
end
return table.concat(reply, ' ')

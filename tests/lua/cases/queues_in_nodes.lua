-- Integer keys that come and go in the hash part land in Lua's own nodes, so `next` and `#` agree.
local function digest(t)
  local sum = #t
  for key, value in next, t do
    if math.type(key) then sum = (sum * 31 + key % 1009 + (tonumber(value) or 0)) % 1000003 end
  end
  return sum
end

local function run(name, queue, start, stride, length, disturb)
  local first, last, sum = start, start, 0
  for i = 1, 9000 do
    queue[last] = i % 701 ~= 0 and (i % 2 == 0 and i or {}) or nil
    last = last + stride
    if i > length then
      queue[first] = nil
      first = first + stride
    end
    if disturb then disturb(queue, i) end
    if i % 50 == 0 then sum = (sum * 31 + digest(queue)) % 1000003 end
  end
  print(name, sum)
end

run("plain", {}, 1, 1, 50)
run("one at a time", {}, 1, 1, 1)
run("backwards", {}, 0, -1, 20)
run("colliding", {}, 5, 31, 20)
run("huge keys", {}, math.maxinteger - 4000, 1, 30)
run("beside an array", {1, 2, 3, 4, 5}, 7, 1, 12)
run("keys that come back", {}, 1, 1, 10, function(queue, i) queue[i - 12] = i % 2 == 0 and i or nil end)
run("while collecting", {}, 1, 1, 40, function(_, i) if i % 100 == 0 then collectgarbage("step") end end)

local diverted = 0
run("a late __newindex", setmetatable({}, {}), 1, 1, 30, function(queue, i)
  if i == 8000 then getmetatable(queue).__newindex = function() diverted = diverted + 1 end end
end)
print(diverted)

-- A name that has lost its value must not be found again in the node that a number has taken.
local mixed, found = {a = 1, b = 2, c = 3, d = 4, e = 5}, 0
for i = 100, 9000 do
  mixed.c = i % 16 == 0 and i or nil
  mixed[i], mixed[i - 2] = -1, nil
  found = found + (mixed.c or 0) + mixed.a
end
print(found)

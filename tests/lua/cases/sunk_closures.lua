-- Closures that native code does not make, and every way in which one is needed after all.
local function each(values, visit)
  for i = 1, #values do visit(values[i]) end
end
local values, kept, total = {1, 2, 3}, {}, 0

-- Read and assigned variables, exits within the callee, and rare escapes.
for round = 1, 30000 do
  local own = round
  local function visit(x)
    total = total + x * round % 5
    own = own + x
    if round % 7001 == 0 then total = total + 0.5 end
  end
  each(values, visit)
  if round % 4999 == 0 then kept[#kept + 1] = visit end
  total = total + own
end
for _, visit in ipairs(kept) do
  visit(1)
  print(debug.getupvalue(visit, 2))
  print(debug.getupvalue(visit, 3))
end
print(total)

-- They outlive the scope of their variable, which two of them share.
local function counter(count)
  return function() count = count + 1 end, function() return count end
end
total = 0
for round = 1, 30000 do
  local raise, read = counter(round)
  total = total + read()
  raise()
  total = total + read()
  local _, other = counter(-round)
  raise()
  total = total + read() * 2 + other()
  if round % 9001 == 0 then print(read(), debug.upvalueid(raise, 1) == debug.upvalueid(read, 1)) end
end
print(total)

-- One that is carried to the next turn keeps the variable of its own.
local previous = function() return 0 end
total = 0
for round = 1, 30000 do
  local square = round * round
  total = (total + previous()) % 1000003
  previous = function() return square end
end
print(total, previous())

-- A closure within one that is not made, and an exit that needs both.
total = 0
for round = 1, 30000 do
  local step = round % 3
  each(values, function(x)
    each(values, function(y)
      total = total + x * y + step
      if round == 29000 then print(debug.getinfo(1, "u").nups, debug.getinfo(3, "u").nups) end
    end)
  end)
end
print(total)

-- Coroutines as generators and as tasks that talk over bounded channels.
local function permutations(items)
  local function permute(n)
    if n <= 1 then return coroutine.yield(items) end
    for i = 1, n do
      items[i], items[n] = items[n], items[i]
      permute(n - 1)
      items[i], items[n] = items[n], items[i]
    end
  end
  return coroutine.wrap(function() permute(#items) end)
end

local function channel() return {first = 1, last = 0} end

local function send(queue, value)
  while queue.last - queue.first >= 3 do coroutine.yield() end
  queue.last = queue.last + 1
  queue[queue.last % 4 + 1] = value
end

local function receive(queue)
  while queue.first > queue.last do coroutine.yield() end
  queue.first = queue.first + 1
  return queue[(queue.first - 1) % 4 + 1]
end

local function run_tasks(tasks)
  while #tasks > 0 do
    for i = #tasks, 1, -1 do
      assert(coroutine.resume(tasks[i]))
      if coroutine.status(tasks[i]) == "dead" then table.remove(tasks, i) end
    end
  end
end

local function pipeline(stages, count)
  local tasks, queues, total = {}, {channel()}, 0
  tasks[1] = coroutine.create(function()
    for i = 1, count do send(queues[1], i) end
  end)
  for stage = 1, stages do
    queues[stage + 1] = channel()
    tasks[#tasks + 1] = coroutine.create(function()
      for _ = 1, count do send(queues[stage + 1], (receive(queues[stage]) * 31 + stage) % 9973) end
    end)
  end
  tasks[#tasks + 1] = coroutine.create(function()
    for _ = 1, count do total = total + receive(queues[#queues]) end
  end)
  run_tasks(tasks)
  return total
end

for round = 1, tonumber(arg[1]) or 30 do
  local rising = 0
  for order in permutations {1, 2, 3, 4, 5, 6, 7, round} do
    if order[1] < order[4] and order[4] < order[8] then rising = rising + 1 end
  end
  print(rising, pipeline(10, 10000 + round))
end

-- An inlined pcall or xpcall must protect, report and yield as the real one, whenever its callee strays.
local function lines(text) return (tostring(text):gsub(" in [^\n]*", ""):gsub("[^\n\t]*/", "")) end
local effects = 0
local function leaf(x, how)
  effects = effects + 1
  if how == 1 then return x + {} end
  if how == 2 then error("raised at " .. x) end
  if how == 3 then return end
  if how == 4 then return x, x, x, x end
  if how == 5 then return coroutine.yield(x) end
  if how == 6 then return debug.getinfo(2, "S").what, debug.getinfo(3, "l").currentline end
  if how == 7 then error("blamed", 3) end
  if how == 8 then return x // 0 end
  if how == 9 then return (coroutine.yield(x)) + {} end
  return x * 2
end
local proxy = setmetatable({}, {__index = function(_, how) return leaf(1, how) end})
local function through_metamethod(_, how) return proxy[how] end
local function trace(problem) return lines(debug.traceback(problem)) end

local shapes = {
  [[local ok, v = pcall(leaf, i, how)]],
  [[local ok, v = xpcall(leaf, trace, i, how)]],
  [[local ok, v = select("#", pcall(leaf, i, how))]],
  [[local ok, v = tail(i, how)]],
  [[local ok, _, v = pcall(nested, i, how)]],
  [[local ok, v = pcall(through_metamethod, i, how)]],
  [[local ok, v = xpcall(function(...) return leaf(...) end, trace, i, how)]],
  [[pcall(leaf, i, how) local ok, v]],
}
local function run(shape, stray)
  local loop = load([[
    local leaf, trace, through_metamethod, lines, stray = ...
    local function tail(i, how) return pcall(leaf, i, how) end
    local function nested(i, how) local ok, v = pcall(leaf, i, how); return ok, v end
    local sum = 0
    for i = 1, 400 do
      local how = (i == 350 or i > 390) and stray or 0
      ]] .. shape .. "\n" .. [[
      if i == 350 or i == 400 then print(i, ok, lines(v)) end
      sum = sum + (math.type(v) and v or 0)
    end
    return sum]], "=shape")
  return loop(leaf, trace, through_metamethod, lines, stray)
end

for stray = 1, 9 do
  for _, shape in ipairs(shapes) do
    print(stray, run(shape, stray), effects)
    local thread = coroutine.wrap(function() return "done", run(shape, stray) end)
    local state, sum
    repeat state, sum = thread(7) until state == "done"
    print(stray, sum, effects)
  end
end

-- A debugger that stops in the callee sees no line of the return after a tail call.
local seen = {}
local function stop_if(wanted)
  if wanted then debug.sethook(function(_, line) seen[#seen + 1] = line end, "l") end
end
local function over_lines(wanted)
  return pcall(stop_if,
    wanted
  )
end
for i = 1, 400 do over_lines(i == 400) end
debug.sethook()
print(table.concat(seen, " "))

-- Each pcall is a C call, so this overflows at the same depth.
local depth = 0
local function descend(n)
  depth = n
  for i = 1, 50 do
    if not pcall(leaf, i, 0) then return end
  end
  pcall(descend, n + 1)
end
descend(1)
print(depth)

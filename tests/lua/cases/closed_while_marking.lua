-- The state closes in the middle of marking, with a marked open upvalue that native code made.
collectgarbage("incremental")
local function body(s)
  local v = s
  keep = function() return v end
  coroutine.yield()
  v = nil
end
for i = 1, 30000 do local co = coroutine.wrap(body); co(i); co() end
local ballast = {}
for i = 1, 50000 do ballast[i] = {} end
collectgarbage(); collectgarbage("stop")
collectgarbage("incremental", 200, 100, 10)
local co = coroutine.create(function() local s = coroutine.yield(); body(s) end)
coroutine.resume(co)
coroutine.resume(co, ("x"):rep(40 << 20))
for i = 1, 3 do assert(not collectgarbage("step", 0)) end
print("done")

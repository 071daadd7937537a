-- An inlined function makes a tail call that is not inlined.
local padding = ("n = n + 0 "):rep(300)
local function long(parameters, ending)
  return load(("local hop = ... return function(%s) %s %s end"):format(parameters, padding, ending))
end

local function report(name, callee)
  local run = load([[
    local callee = ...
    local function fixed(n) return callee(n, n + 1) end
    local function varying(...) return callee(...) end
    local function capturing(n) return callee(n, function() return n end) end
    local box = setmetatable({}, {__index = function(_, n) return callee(n) end})
    return function()
      local seen = {}
      for n = 1, 20000 do
        local a, b, c = fixed(n)
        local d, e = varying(n, 1, 2, 3)
        local f, g = capturing(n)
        seen[1], seen[2], seen[3], seen[4], seen[5], seen[6] = a, b, c, d, e, f
        seen[7], seen[8] = type(g) == "function" and g() or g, box[n]
      end
      return table.unpack(seen, 1, 8)
    end]], "=" .. name)(callee)
  print(name, coroutine.wrap(function() return pcall(run) end)())
end

report("fewer parameters", long("n", "return n")())
report("more parameters", long("n, a, b, c, d", "return n, a, d")())
report("varargs", long("n, ...", "return select('#', ...), ...")())
report("is a tail call", long("n", "return debug.getinfo(1, 't').istailcall")())
report("raises", long("n", "if n == 19000 then error(debug.traceback('late', 1), 2) end")())
report("yields", long("n", "if n == 19000 then coroutine.yield(n) end")())
report("moves the stack", long("n", "if n == 19000 then return #{table.unpack({}, 1, 9000)} end")())

-- It recurses until native code has used its share of the C stack.
local deep
local function hop(n) return deep(n) end
deep = long("n", "if n == 0 then return 0 end return 1 + hop(n - 1)")(hop)
for _ = 1, 2000 do deep(10) end
print(deep(150000))

-- A library function needs stack too, so it may be the call that overflows.
local names = {}
for i = 1, 150 do names[i] = "v" .. i end

for _, use in ipairs({"type(n)", "select('#', ...)", "0 for _ in next, _ENV, nil do break end"}) do
  local descend = load(([[
    local function descend(n, ...)
      if n == 0 then return 0 end
      local %s
      local used = %s
      return 1 + descend(n - 1)
    end
    return descend]]):format(table.concat(names, ", "), use), "=descend")()
  for _ = 1, 2000 do descend(10) end
  local lines = {}
  for offset = 0, 300, 10 do
    local function start(...) return 1 + descend(-1) end
    lines[#lines + 1] = select(2, pcall(start, table.unpack({}, 1, offset))):match("%d+")
  end
  print(table.concat(lines))
end

-- Generated code: loops with thousands of instructions, all of which run.
for _, lines in ipairs({100, 1500, 6000}) do
  local body = ("x = (x * 3 + i) % 1001 if x > 500 then x = x - 1 end "):rep(lines)
  print(load("local x = 0 for i = 1, 3000 do " .. body .. " end return x")())
end

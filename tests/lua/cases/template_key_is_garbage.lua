-- Native code makes a table with room for a field whose name the program has dropped, just after
-- marking has ended. The next cycle meets that key.
local lines = {} -- so that the key's page is unmapped afterwards
for i = 1, 300000 do lines[i] = "junk" .. i end
local name = {"column" .. #lines}
for i = 300001, 600000 do lines[i] = "junk" .. i end
local function row(key) local t = {id = 1} if key then t[key] = true end return t end
local function rows(n, key) local t for i = 1, n do t = row(i % 10 ~= 0 and key) end return t end
for _ = 1, 3000 do rows(20, name[1]) end
collectgarbage()
name, lines = nil, nil
local weak = setmetatable({{}}, {__mode = "v"})
local function is_sweeping() return weak[1] == nil end
collectgarbage("incremental", 200, 100, 10)
repeat collectgarbage("step") until is_sweeping()
local kept = rows(1)
for _ = 1, 4 do collectgarbage() end
print(kept.id)

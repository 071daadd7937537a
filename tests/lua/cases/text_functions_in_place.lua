-- The searches and formats that native code does with no call, beside arguments that need one.
local digest = 0
local function note(...)
  digest = (digest * 31 + select("#", ...)) % 1000000007
  for i = 1, select("#", ...) do
    local value = select(i, ...)
    local text = type(value) .. (math.type(value) and ("%a"):format(value) or value or "")
    for at = 1, #text do digest = (digest * 31 + text:byte(at)) % 1000000007 end
  end
end

local function find(...) return string.find(...) end
local function match(s, p, at) return s:match(p, at) end
local function use(s, p, at, plain)
  local first, last, a, b = s:find(p, at, plain)
  note(first, last, a, b)
  note((s:match(p)))
  note(find(s, p))
  note(match(s, p, at))
  note(s:gsub(p, "-"))
end

local subjects = {"", "a", "key = value", "x\0y", "^a.b", ("word "):rep(30) .. "=end"}
local patterns = {"", "^", "a", "^a", "%a+", "(%a+) = (%a+)", "()=()", "^(%s*)", "\0", "%d", "$", "a.b",
                  ("(.?)"):rep(11)}
local starts = {1, 0, 2, -1, -100, 12, 13, math.mininteger, math.maxinteger}
for round = 1, 30000 do
  use(subjects[round % #subjects + 1], patterns[round % #patterns + 1],
      starts[round // 7 % (#starts + 1)], round % 11 == 0 or nil)
  if round % 10000 == 0 then collectgarbage() end
end
print(digest)
for _, arguments in ipairs({{"a1", 1}, {"abc", "b", 2.0}, {"abc", "b", "2"}, {"abc", "b", 1.5},
                            {"abc", "(b"}, {"abc", "[b"}, {"abc", {}}}) do
  print(pcall(use, table.unpack(arguments)))
end
print(digest)

local function text(format, value, list, separator)
  return tostring(value), format:format(value, 7), table.concat(list, separator), table.concat(list)
end
for round = 1, 30000 do
  note(text(round % 2 == 0 and "%s:%d%%" or "<%s>", round % 3 == 0 and "v" or -round,
            {round, "b"}, ", "))
end
print(digest)
local long = ("x"):rep(600)
for _, arguments in ipairs({
  {"%d", "12", {}, ""}, {"%d", 1.5, {}, ""}, {"%s%s%s", 1, {}, ""}, {"%", 1, {}, ""},
  {"%5s", "a", {1.5, 2}, 0}, {"%s", "a\0b", {1, {}}, ""}, {"%s", "a", {"a", nil, "c"}, ""},
  {"%d", math.mininteger, {[1] = "a", [2] = "b"}, "+"}, {long .. "%s", long, {long, long}, long},
  {"%s", true, setmetatable({}, {__len = function() return 2 end, __index = {"p", "q"}}), "/"},
}) do
  print(pcall(text, table.unpack(arguments)))
end
getmetatable("").__tostring = function() return "a string" end
io.write(table.concat({text("%s", "v", {}, "")}, "|"), "\n")
getmetatable("").__tostring = nil
debug.setmetatable(0, {__tostring = function() return "a number" end})
print(text("%s %d", 5, {6}, ""))

-- Random patterns, each used often enough to be compiled, with their errors.
local seed = 7
local function pick(list)
  seed = (seed * 1103515245 + 12345) % 2147483648
  return list[seed // 256 % #list + 1]
end
local classes = {"a", "b", "c", ".", "%a", "%d", "%s", "%S", "%w", "%(", "[ab]", "[^a]", "[a-c1]",
  "[]a]", "[^]]", "[%]%d]", "[a-]", "\0", "%z", "1", " ", "\200", "[\128-\255]", "^", "$", "]"}
local suffixes = {"", "", "", "*", "+", "-", "?"}
local others = {"()", "%b()", "%baa", "%f[%w]", "%f[^a]", "%f[%z]", "%1", "%2", "$", "^"}
local broken = {"(", ")", "%", "[a", "[", "[^", "%b(", "%f", "%fa", "%0", "[%", "*", "?"}
local letters = {"a", "a", "b", "c", "1", " ", "(", ")", "\0", "\200", "]", "$", "^"}

local function sequence(depth)
  local text = ""
  for _ = 1, pick({1, 1, 2, 2, 3, 4}) do
    local kind = pick({1, 1, 1, 1, 1, 1, 1, 1, 2, 2, 2, 3, 3, 3, 4})
    if kind == 2 and depth < 2 then
      text = text .. "(" .. sequence(depth + 1) .. ")"
    else
      text = text .. (kind == 3 and pick(others) or kind == 4 and pick(broken) or pick(classes) .. pick(suffixes))
    end
  end
  return text
end

local digest = 0
local function note(...)
  for n = 1, select("#", ...) do
    local text = tostring((select(n, ...)))
    for at = 1, #text do digest = (digest * 31 + text:byte(at)) % 1000000007 end
    digest = digest + 1
  end
end
local function each(subject, pattern)
  for a, b in subject:gmatch(pattern, pick({1, 1, 3})) do note(a, b) end
end

for round = 1, 1500 do
  local pattern = pick({"", "", "", "^"}) .. sequence(0) .. pick({"", "", "", "$"})
  for _ = 1, 40 do
    local subject = ""
    for _ = 1, pick({0, 1, 3, 6, 12}) do subject = subject .. pick(letters) end
    note(pcall(string.find, subject, pattern, pick({1, 1, 2, -1, 20})))
    note(pcall(string.match, subject, pattern))
    note(pcall(string.gsub, subject, pattern, pick({"<%0>", "%1", "", note}), pick({1, 2, 100, 100})))
    note(pcall(each, subject, pattern))
  end
  if round % 100 == 0 then print(round, digest) end
end

-- A replacement that uses so many other patterns that it evicts its own.
local count = 0
print((("ab "):rep(400):gsub("(%a)b", function(letter)
  for _ = 1, 80 do
    count = count + 1
    local _ = letter:find("%d" .. count)
  end
  return count % 7
end)))

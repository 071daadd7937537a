-- Counts, sorts and wraps the words of a text: patterns, concatenation and string-keyed tables.
local SYLLABLES = {"ka", "lo", "Mi", "ren", "tu", "sha", "vo", "ne", "Dar", "ith", "ul", "e"}

local function invent_text(words, seed)
  local parts = {}
  for i = 1, words do
    local word = ""
    repeat
      seed = seed * 48271 % 2147483647
      word = word .. SYLLABLES[seed % #SYLLABLES + 1]
    until seed % 5 < 3
    parts[i] = i % 11 == 0 and word .. "." or word
  end
  return table.concat(parts, " ")
end

local function ranking(text)
  local counts, words = {}, {}
  for word in text:gmatch("%a+") do
    word = word:lower()
    counts[word] = (counts[word] or 0) + 1
  end
  for word in pairs(counts) do words[#words + 1] = word end
  table.sort(words, function(a, b)
    if counts[a] ~= counts[b] then return counts[a] > counts[b] end
    return a < b
  end)
  return words, counts
end

local function wrap(text, width)
  local lines, line = {}, ""
  for word in text:gmatch("%S+") do
    if #line + #word >= width then
      lines[#lines + 1] = string.format("%4d %s", #lines + 1, line)
      line = word
    else
      line = line == "" and word or line .. " " .. word
    end
  end
  return lines
end

local function capitalize(text)
  return (text:gsub("%. (%l)", function(letter) return ". " .. letter:upper() end))
end

for round = 1, tonumber(arg[1]) or 36 do
  local text = invent_text(50000, round)
  local words, counts = ranking(text)
  local lines = wrap(capitalize(text), 72)
  print(#words, words[1], counts[words[1]], lines[#lines])
end

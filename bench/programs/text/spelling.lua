-- Finds near matches by edit distance, and tokenizes by hand: loops over the bytes of strings.
local function split_words(text)
  local words, start = {}, nil
  for i = 1, #text + 1 do
    local char = text:sub(i, i)
    if char >= "a" and char <= "z" then
      start = start or i
    elseif start then
      words[#words + 1] = text:sub(start, i - 1)
      start = nil
    end
  end
  return words
end

local function edit_distance(a, b)
  local previous, current = {}, {}
  for j = 1, #b + 1 do previous[j] = j - 1 end
  for i = 1, #a do
    current[1] = i
    for j = 1, #b do
      local change = a:byte(i) == b:byte(j) and 0 or 1
      current[j + 1] = math.min(previous[j] + change, previous[j + 1] + 1, current[j] + 1)
    end
    previous, current = current, previous
  end
  return previous[#b + 1]
end

local function gibberish(length, seed)
  local letters, chars = "etaoinshrdlu ", {}
  for i = 1, length do
    seed = seed * 69621 % 2147483647
    chars[i] = string.char(letters:byte(seed % #letters + 1))
  end
  return table.concat(chars)
end

local dictionary = split_words(gibberish(4000, 1))
local total, longest = 0, ""
for _, word in ipairs(split_words(gibberish(tonumber(arg[1]) or 3000, 2))) do
  local best, best_distance = nil, math.huge
  for _, candidate in ipairs(dictionary) do
    local distance = edit_distance(word, candidate)
    if distance < best_distance then best, best_distance = candidate, distance end
  end
  total = total + best_distance
  if #best > #longest then longest = best end
end
print(total, longest)

-- Pancake flips over every permutation: short loops over small integer arrays.
local function count_flips(permutation, pile, n)
  for i = 1, n do pile[i] = permutation[i] end
  local flips = 0
  while pile[1] ~= 1 do
    local low, high = 1, pile[1]
    while low < high do
      pile[low], pile[high] = pile[high], pile[low]
      low, high = low + 1, high - 1
    end
    flips = flips + 1
  end
  return flips
end

local function fannkuch(n)
  local permutation, pile, swaps = {}, {}, {}
  for i = 1, n do permutation[i], swaps[i] = i, 1 end
  local most, checksum, sign = 0, 0, 1
  -- Heap's algorithm: each permutation is one swap away from the last.
  local level = 2
  while level <= n do
    if swaps[level] < level then
      local other = level % 2 == 1 and 1 or swaps[level]
      permutation[level], permutation[other] = permutation[other], permutation[level]
      swaps[level] = swaps[level] + 1
      level = 2
      local flips = count_flips(permutation, pile, n)
      if flips > most then most = flips end
      sign = -sign
      checksum = checksum + sign * flips
    else
      swaps[level] = 1
      level = level + 1
    end
  end
  return most, checksum
end

print(fannkuch(tonumber(arg[1]) or 10))

-- The sieve of Eratosthenes: strided stores to an array of booleans.
local function count_primes(is_prime, limit)
  for n = 2, limit do is_prime[n] = true end
  local count = 0
  for n = 2, limit do
    if is_prime[n] then
      count = count + 1
      for multiple = n + n, limit, n do is_prime[multiple] = false end
    end
  end
  return count
end

local is_prime, total = {false}, 0
for round = 1, tonumber(arg[1]) or 2000 do
  total = total + count_primes(is_prime, 30000 + round)
end
print(total)

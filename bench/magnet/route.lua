-- Picks one of 64 backends for a path, by rendezvous hashing.
-- luacheck: globals lighty
local function fnv1a(text, hash)
  for i = 1, #text do
    hash = (hash ~ text:byte(i)) * 0x100000001b3
  end
  return hash ~ hash >> 29
end

local request = lighty.r
local path = request.req_attr["uri.path"]
local best, best_score = 0, math.mininteger
for backend = 1, 64 do
  local score = fnv1a(path, backend * 0x9e3779b97f4a7c15)
  if score > best_score then
    best, best_score = backend, score
  end
end
request.resp_body.set({"backend ", tostring(best), "\n"})
return 200

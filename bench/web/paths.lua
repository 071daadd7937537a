-- luacheck: globals init request wrk
-- Has wrk ask for each of the paths in its arguments in turn.
local requests, turn = {}, 0

function init(paths)
  for n, path in ipairs(paths) do requests[n] = wrk.format("GET", path) end
end

function request()
  turn = turn % #requests + 1
  return requests[turn]
end

-- Next to no Lua: what a request costs in the host.
-- luacheck: globals lighty
local request = lighty.r
request.resp_body.set({"Hello from ", request.req_attr["uri.path"], "\n"})
return 200

"""Random Lua programs, and a runner that compares tierup-lua with lua5.4 on them."""

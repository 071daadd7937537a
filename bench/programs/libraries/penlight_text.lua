-- Penlight tokenizes its own source, and indexes, wraps and serializes the text of the GPL.
local List = require "pl.List"
local lexer = require "pl.lexer"
local pretty = require "pl.pretty"
local seq = require "pl.seq"
local stringx = require "pl.stringx"
local tablex = require "pl.tablex"
local utils = require "pl.utils"

local function count_tokens(module)
  local source = assert(utils.readfile(assert(package.searchpath(module, package.path))))
  local counts = seq.count_map(lexer.lua(source))
  return counts.iden, counts.keyword, counts.string
end

local function index_words(text)
  local index = {}
  for number, line in ipairs(stringx.splitlines(text)) do
    local words = stringx.split(line):map(string.lower):map(stringx.strip, '.,;:()"')
    for word in words:filter(stringx.isalpha):iter() do
      index[word] = (index[word] or List()):append(number)
    end
  end
  return index
end

local licence = assert(utils.readfile("/usr/share/common-licenses/GPL-3"))
for round = 1, tonumber(arg[1]) or 8 do
  for _, module in ipairs {"pl.List", "pl.stringx", "pl.tablex", "pl.xml"} do
    print(module, count_tokens(module))
  end
  local index = index_words(licence)
  local restored = assert(pretty.read(pretty.write(index)))
  assert(tablex.deepcompare(tablex.deepcopy(index), restored, true))
  print(tablex.size(index), List(tablex.keys(index)):sort()[round], #stringx.wrap(licence, 60))
end

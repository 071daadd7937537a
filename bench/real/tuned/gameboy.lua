-- The emulator LuaGB runs a small ROM that computes, fills video memory and scrolls.
-- luacheck: globals jit print
local driver = require("driver")
local root, add = driver.root, driver.add
local rounds = driver.rounds(60)

package.path = root .. "LuaGB/?.lua;" .. root .. "LuaGB/?/init.lua;" .. package.path
if not jit then
  package.loaded.bit = load([[return {
    band = function(a, b) return a & b end, bor = function(a, b) return a | b end,
    bxor = function(a, b) return a ~ b end, bnot = function(a) return ~a end,
    lshift = function(a, b) return a << b end,
    rshift = function(a, b) return (a & 0xffffffff) >> b end}]])()
end
local code = {
  0xF3, 0x31, 0xFE, 0xFF, 0x3E, 0x91, 0xE0, 0x40, 0x3E, 0xE4, 0xE0, 0x47, 0x11, 0x34, 0x12,
  0x21, 0x00, 0x80, -- 15f: ld hl,8000
  0xCD, 0x80, 0x01, 0x22, 0x7C, 0xFE, 0x9C, 0x20, 0xF7, -- call 180; ld (hl+),a; until h = 9c
  0xF0, 0x43, 0x3C, 0xE0, 0x43, 0xC3, 0x5F, 0x01, -- scroll; again
  0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
  0xE5, 0x06, 0x08, -- 180: push hl; ld b,8
  0xCB, 0x3A, 0xCB, 0x1B, 0x30, 0x04, 0x7A, 0xEE, 0xB4, 0x57, 0x05, 0x20, 0xF3, -- a shift register
  0x26, 0xC0, 0x6B, 0x7E, 0x82, 0x8B, 0x27, 0x77, 0xCB, 0x37, 0x2F, 0xE6, 0x7F, 0xB1,
  0x0C, 0x19, 0x93, 0xE1, 0xC9}
local rom = {}
for i = 0, 0x7FFF do rom[i + 1] = "\0" end
rom[0x102], rom[0x103], rom[0x104] = "\195", "\80", "\1"
for i, byte in ipairs(code) do rom[0x150 + i] = string.char(byte) end
local realPrint = print
print = function() end
local gameboy = require("gameboy").new({})
gameboy.cartridge.load(table.concat(rom), 0x8000)
gameboy:reset()
for _ = 1, rounds do
  gameboy:run_until_vblank()
  local r, light = gameboy.processor.registers, 0
  for y = 0, 143, 8 do
    for x = 0, 159, 4 do light = light + gameboy.graphics.game_screen[y][x][1] end
  end
  add(string.format("%d %d %d %d %d", r.pc, r.a, r.d, r.e, light))
end
print = realPrint
driver.report()

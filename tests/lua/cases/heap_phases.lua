-- Blocks of every small size are made, grown, freed and reused, in both collectors.
for _, mode in ipairs({"generational", "incremental"}) do
  collectgarbage(mode)
  local kept, wrong = {}, 0
  for phase = 1, 6 do
    for n = 1, 40000 do
      local slot = n * 7919 % 9000 + 1
      local old = kept[slot]
      if old and (#old.text ~= old.size or old.text:byte(-1) ~= old.size % 256 or old[#old] ~= #old) then
        wrong = wrong + 1
      end
      local size = n * phase % 1100 + 1
      local new = {size = size, text = string.char(size % 256):rep(size)}
      for index = 1, size % 70 + 1 do new[index] = index end
      kept[slot] = new
    end
    if phase % 2 == 0 then
      kept = {}
      collectgarbage()
      kept.large = ("y"):rep(30 << 20)
    end
    print(mode, phase, wrong, #kept)
  end
end

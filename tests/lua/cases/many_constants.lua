-- A hot loop in a function with so many constants that they need the instructions' long forms.
local filler = {}
for i = 1, 140000 do filler[i] = i .. ".5" end
local run = assert(load("local unused = {" .. table.concat(filler, ",") .. [[}
  local record, sum = {field = 1, method = function(self) return self.field end}, 0
  for i = 1, 30000 do
    record.field = i * 0.25
    late_global = record:method() + 1e100 / 1e99
    sum = sum + late_global + #"text"
  end
  return sum, #unused
]]))
print(run())

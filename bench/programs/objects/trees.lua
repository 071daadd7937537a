-- A persistent AVL tree: each insertion copies a path, so the collector works throughout.
local function height(tree) return tree and tree.height or 0 end

local function node(left, key, right)
  return {left = left, key = key, right = right, height = 1 + math.max(height(left), height(right))}
end

local function balance(left, key, right)
  local lean = height(left) - height(right)
  if lean > 1 then
    local inner = left.right
    if height(left.left) >= height(inner) then
      return node(left.left, left.key, node(inner, key, right))
    end
    return node(node(left.left, left.key, inner.left), inner.key, node(inner.right, key, right))
  elseif lean < -1 then
    local inner = right.left
    if height(right.right) >= height(inner) then
      return node(node(left, key, inner), right.key, right.right)
    end
    return node(node(left, key, inner.left), inner.key, node(inner.right, right.key, right.right))
  end
  return node(left, key, right)
end

local function insert(tree, key)
  if not tree then return node(nil, key, nil) end
  if key < tree.key then return balance(insert(tree.left, key), tree.key, tree.right) end
  if key > tree.key then return balance(tree.left, tree.key, insert(tree.right, key)) end
  return tree
end

local function contains(tree, key)
  while tree and tree.key ~= key do
    if key < tree.key then tree = tree.left else tree = tree.right end
  end
  return tree ~= nil
end

local function size(tree) return tree and size(tree.left) + 1 + size(tree.right) or 0 end

local key, nodes, found = 1, 0, 0
for _ = 1, tonumber(arg[1]) or 40 do
  local tree
  for _ = 1, 5000 do
    key = (key * 75 + 74) % 65537
    tree = insert(tree, key)
  end
  for probe = 1, 20000 do
    if contains(tree, probe) then found = found + 1 end
  end
  nodes = nodes + size(tree)
end
print(nodes, found)

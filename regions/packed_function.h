// A function's profile at rest. The processes of one program send much the same translations, but
// under other counts, and with other numbers for their symbols and callees. So those are kept apart
// from the rest, whose pieces can then be held once for all sessions.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace tierup {

struct Function;

class PackedFunction {
 public:
  using Piece = std::shared_ptr<const std::string>;
  /// Gives a piece with these bytes.
  using Keep = std::function<Piece(std::string_view)>;

  PackedFunction(const Function& function, const Keep& keep);

  [[nodiscard]] Function unpack() const;
  /// With no translations.
  [[nodiscard]] Function unpackOutline() const;

 private:
  Piece outline_;
  std::vector<Piece> translations_;
  /// The ids and counts of all the pieces, in order.
  std::string own_;
};

}  // namespace tierup

#include "regions/codec.h"

#include <bit>
#include <protozero/buffer_string.hpp>
#include <protozero/exception.hpp>
#include <protozero/varint.hpp>
#include <type_traits>
#include <utility>

#include "regions/invalid_input.h"
#include "regions/packed_body.h"

namespace tierup {
namespace {

/// Lists the fields of each part of a region once, for both directions. Those given to `note` are
/// not part of the identity.
template <typename Coder, typename Part>
void codeFields(Coder& coder, Part& part) {
  using Kind = std::remove_const_t<Part>;
  if constexpr (std::is_same_v<Kind, Point>) {
    coder.fields(part.offset, part.liveLocals, part.stackDepth);
  } else if constexpr (std::is_same_v<Kind, FunctionShape>) {
    coder.fields(part.locals, part.frameSize, part.position, part.points);
    coder.note(part.name);
  } else if constexpr (std::is_same_v<Kind, Precondition>) {
    coder.fields(part.slot, part.type, part.accepts);
  } else if constexpr (std::is_same_v<Kind, Successor>) {
    coder.fields(part.offset, part.block, part.isTranslated);
    coder.note(part.weight);
  } else if constexpr (std::is_same_v<Kind, InlinedCall>) {
    coder.fields(part.op, part.instance);
  } else if constexpr (std::is_same_v<Kind, RegionBlock>) {
    coder.fields(part.offset, part.preconditions, part.nextInChain, part.body, part.successors,
                 part.calls);
    coder.note(part.weight);
  } else if constexpr (std::is_same_v<Kind, Instance>) {
    coder.fields(part.function, part.blocks);
  } else {
    coder.fields(part.functions, part.instances, part.symbolCount);
    coder.note(part.truncated);
  }
}

class Writer {
 public:
  static std::string encode(const Region& region, bool withNotes) {
    Writer writer(withNotes);
    writer.field(region);
    return std::move(writer.bytes_);
  }

  void fields(const auto&... values) { (field(values), ...); }
  void note(const auto& value) {
    if (withNotes_) {
      field(value);
    }
  }

 private:
  explicit Writer(bool withNotes) : withNotes_(withNotes) {}

  template <typename Value>
  void field(const Value& value) {
    if constexpr (std::is_unsigned_v<Value>) {
      protozero::add_varint_to_buffer(&bytes_, value);
    } else {
      codeFields(*this, value);
    }
  }
  template <typename Item>
  void field(const std::vector<Item>& items) {
    field(items.size());
    for (const Item& item : items) {
      field(item);
    }
  }
  void field(int64_t value) { field(protozero::encode_zigzag64(value)); }
  void field(double value) { field(std::bit_cast<uint64_t>(value)); }
  void field(const std::optional<uint32_t>& value) { fields(value.has_value(), value.value_or(0)); }
  void field(const Body& body) { field(encodeBody(body)); }
  void field(const std::string& text) {
    field(text.size());
    bytes_ += text;
  }

  bool withNotes_;
  std::string bytes_;
};

class Reader {
 public:
  explicit Reader(std::string_view bytes)
      : next_(std::to_address(bytes.begin())), end_(std::to_address(bytes.end())) {}

  void fields(auto&... values) { (field(values), ...); }
  void note(auto& value) { field(value); }
  [[nodiscard]] bool atEnd() const { return next_ == end_; }

 private:
  uint64_t number() { return protozero::decode_varint(&next_, end_); }

  size_t length() {
    const uint64_t count = number();
    if (std::cmp_greater(count, end_ - next_)) {
      throw protozero::end_of_buffer_exception();
    }
    return count;
  }

  template <typename Value>
  void field(Value& value) {
    if constexpr (std::is_unsigned_v<Value>) {
      value = static_cast<Value>(number());
    } else {
      codeFields(*this, value);
    }
  }
  template <typename Item>
  void field(std::vector<Item>& items) {
    for (size_t count = length(); count > 0; --count) {
      field(items.emplace_back());
    }
  }
  void field(int64_t& value) { value = protozero::decode_zigzag64(number()); }
  void field(double& value) { value = std::bit_cast<double>(number()); }
  void field(std::optional<uint32_t>& value) {
    const bool isPresent = number() != 0;
    const auto content = static_cast<uint32_t>(number());
    value = isPresent ? std::optional(content) : std::nullopt;
  }
  void field(Body& body) {
    std::vector<int64_t> words;
    field(words);
    body = PackedBody(std::move(words), std::nullopt).unpack();
  }
  void field(std::string& text) {
    const size_t size = length();
    text.assign(next_, size);
    next_ += size;
  }

  const char* next_;
  const char* end_;
};

}  // namespace

std::string encodeRegion(const Region& region) { return Writer::encode(region, true); }

std::string regionIdentity(const Region& region) { return Writer::encode(region, false); }

Region decodeRegion(std::string_view bytes) {
  Region region;
  Reader reader(bytes);
  try {
    reader.fields(region);
  } catch (const protozero::exception&) {
    throw InvalidInput("region: the bytes are cut short or damaged");
  }
  if (!reader.atEnd()) {
    throw InvalidInput("region: bytes follow its end");
  }
  return region;
}

}  // namespace tierup

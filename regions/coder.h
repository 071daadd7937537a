// Structures as compact bytes, which only the same build reads. A function `codeFields(coder,
// part)` lists the fields of each kind of part once, for both directions. Those that it gives to
// `note` are not part of the identity: they may go to other bytes, or nowhere.
#pragma once

#include <algorithm>
#include <bit>
#include <concepts>
#include <protozero/buffer_string.hpp>
#include <protozero/exception.hpp>
#include <protozero/varint.hpp>
#include <type_traits>
#include <utility>

#include "regions/packed_body.h"
#include "regions/region.h"

namespace tierup::coding {

template <typename Part, typename Kind>
concept Is = std::same_as<std::remove_const_t<Part>, Kind>;

void codeFields(auto& coder, Is<Precondition> auto& part) {
  coder.fields(part.slot, part.type, part.accepts);
}

class Writer {
 public:
  /// Appends to `bytes`. Notes are dropped if `notes` is null.
  Writer(std::string& bytes, std::string* notes) : bytes_(bytes), notes_(notes) {}

  void fields(const auto&... values) { (field(values), ...); }
  void note(const auto& value) {
    if (notes_ != nullptr) {
      Writer(*notes_, notes_).field(value);
    }
  }

 private:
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
  template <typename Number>
  void field(const std::optional<Number>& value) {
    fields(value.has_value(), value.value_or(0));
  }
  void field(const Body& body) { field(encodeBody(body)); }
  void field(const std::string& text) {
    field(text.size());
    bytes_ += text;
  }

  std::string& bytes_;
  std::string* notes_;
};

/// Throws protozero::exception where the bytes end too soon.
class Reader {
 public:
  /// Notes are among the fields if `notes` is null.
  explicit Reader(std::string_view bytes, Reader* notes = nullptr)
      : next_(std::to_address(bytes.begin())), end_(std::to_address(bytes.end())), notes_(notes) {}

  void fields(auto&... values) { (field(values), ...); }
  void note(auto& value) { (notes_ != nullptr ? notes_ : this)->field(value); }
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
    size_t count = length();
    // A damaged length must not take much more memory than the bytes do.
    items.reserve(
        std::min(count, static_cast<size_t>(end_ - next_) * sizeof(int64_t) / sizeof(Item)));
    for (; count > 0; --count) {
      field(items.emplace_back());
    }
  }
  void field(int64_t& value) { value = protozero::decode_zigzag64(number()); }
  void field(double& value) { value = std::bit_cast<double>(number()); }
  template <typename Number>
  void field(std::optional<Number>& value) {
    const bool isPresent = number() != 0;
    const auto content = static_cast<Number>(number());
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
  Reader* notes_;
};

}  // namespace tierup::coding
